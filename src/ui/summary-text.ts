import { isGitLoss } from "../history/git-change.ts";
import type { ChangeRecord } from "../history/record.ts";
import type { BlobStore } from "../store/blob-store.ts";
import { createForwardPreview } from "./forward-preview.ts";
import { describeGitChanges } from "./git-text.ts";
import { formatFileCount } from "./restore-text.ts";
import { countChangedLines } from "./review/file-diff.ts";
import { formatCount } from "./text.ts";

/** Returns the row that follows a prompt with `records`, or undefined if they add up to nothing. */
export async function formatSummaryRow(records: ChangeRecord[], blobs: BlobStore): Promise<string | undefined> {
  const { files, losses, ambiguousCount, readContent } = await createForwardPreview(records, blobs);
  const gitChanges = records.flatMap((record) => record.gitChanges ?? []);
  const gitText = describeGitChanges(gitChanges);
  if (files.length + losses.length === 0 && !gitText) return undefined;
  const counts = await countChangedLines(files, readContent);
  const lineCounts = counts && counts.added + counts.removed > 0 ? ` +${counts.added} −${counts.removed}` : "";
  const lossCount = losses.length + gitChanges.filter(isGitLoss).length;
  const parts = [
    files.length > 0 && formatFileCount(files) + lineCounts,
    ambiguousCount > 0 && `${ambiguousCount} may be yours`,
    gitText,
    lossCount > 0 && `${formatCount(lossCount, "path")} lost`,
    "/changes",
    "/undo",
  ];
  return parts.filter(Boolean).join(" · ");
}
