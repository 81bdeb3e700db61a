// What the agent did, as the files that the review shows.
import { computeForwardChanges } from "../history/forward-changes.ts";
import type { ContentAccess } from "../history/merge.ts";
import type { Change, ChangeRecord, ToolCallSummary } from "../history/record.ts";
import type { BlobStore } from "../store/blob-store.ts";
import { hashBytes } from "../util/bytes.ts";
import type { Hash } from "../util/types.ts";
import { formatAmbiguityReason, formatUncapturedReason } from "./capture-text.ts";
import { describeGitChanges } from "./git-text.ts";
import { formatPathSection, type ListedPath } from "./path-list.ts";
import { formatToolCalls, omitDirectories } from "./restore-text.ts";
import type { ChangeSet, ReadContent, ReviewFile, ReviewNotice } from "./review/types.ts";

const MAX_LOSS_LINES = 100;

export interface ForwardPreview extends ChangeSet {
  /** The paths whose earlier content was not stored. They are named in the notices, and are not among the files. */
  losses: ListedPath[];
  ambiguousCount: number;
}

export async function createForwardPreview(records: ChangeRecord[], blobs: BlobStore): Promise<ForwardPreview> {
  const mergedContent = new Map<Hash, Buffer>();
  const content: ContentAccess = {
    read: async (hash) => mergedContent.get(hash) ?? blobs.get(hash),
    add: async (bytes) => {
      const hash = await hashBytes(bytes);
      mergedContent.set(hash, bytes);
      return hash;
    },
  };
  const toolCalls = records.flatMap((record) => (record.kind === "capture" && record.toolCalls) || []);
  const toolCallById = new Map(toolCalls.map((call): [string | undefined, ToolCallSummary] => [call.id, call]));
  const changes = await computeForwardChanges(records, content);
  const shownChanges = omitDirectories(changes.filter(({ before }) => before.kind !== "uncaptured"));
  const files = shownChanges.map(({ path, oldPath, before, after, parts }): ReviewFile => {
    const ambiguityReason = parts.findLast((part) => part.ambiguityReason)?.ambiguityReason;
    const getOrigin = (): string | undefined =>
      formatToolCalls(
        "by",
        parts.flatMap(({ toolCallId }) => toolCallById.get(toolCallId) ?? []),
      );
    return { path, oldPath, before, after, getOrigin, note: ambiguityReason && formatAmbiguityReason(ambiguityReason) };
  });
  const losses = listLosses(records).map(({ path, before }) => ({
    path,
    note: before.kind === "uncaptured" ? formatUncapturedReason(before.reason) : undefined,
  }));
  const lines = [
    describeGitChanges(records.flatMap(({ gitChanges = [] }) => gitChanges)),
    ...formatPathSection("Not stored, so a rewind cannot bring these back:", losses, MAX_LOSS_LINES),
  ];
  const notices = lines.filter(Boolean).map((text): ReviewNotice => ({ color: "warning", text }));
  if (files.length + losses.length === 0) notices.unshift({ color: "muted", text: "No files changed." });
  const ambiguousCount = shownChanges.filter(({ parts }) => parts.some((part) => part.ambiguityReason)).length;
  return { files, losses, ambiguousCount, notices, readContent: createContentReader(blobs, content.read) };
}

/** Refuses a stored blob that is too large without reading it. */
export function createContentReader(blobs: BlobStore, read: (hash: Hash) => Promise<Buffer | undefined>): ReadContent {
  return async (hash, maxBytes) => {
    if (blobs.getSize(hash) > maxBytes) return "tooLarge";
    const bytes = await read(hash);
    if (!bytes) return "missing";
    return bytes.length > maxBytes ? "tooLarge" : bytes;
  };
}

function listLosses(records: ChangeRecord[]): Change[] {
  const losses = records.flatMap(({ changes }) => changes.filter(({ before }) => before.kind === "uncaptured"));
  return [...new Map(losses.map((loss) => [loss.path, loss])).values()];
}
