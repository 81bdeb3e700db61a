// What a restore would do, and what it did, in words.

import { isReversible } from "../history/intents.ts";
import { MAX_MERGE_BYTES, MERGE_TIMEOUT_MS, type MergeFailure } from "../history/merge-bytes.ts";
import { listSelfAndAncestors } from "../history/paths.ts";
import type { Change, ToolCallSummary } from "../history/record.ts";
import { isDirectoryChange } from "../history/version.ts";
import type { ConflictReason, PathSkip, RestorePlan, RestoreResult, SkipReason } from "../restore/types.ts";
import type { WorkspacePath } from "../util/types.ts";
import { formatAmbiguityReason, formatUncapturedReason } from "./capture-text.ts";
import { describeGitPlan, describeGitResult, describeHeadMove } from "./git-text.ts";
import { formatPathList, formatPathSection, type ListedPath } from "./path-list.ts";
import { formatReinstallHint } from "./reinstall-hint.ts";
import type { Notice } from "./screen.ts";
import { escapeText, formatCount, formatExcerpt } from "./text.ts";

type PathChange = Pick<Change, "path" | "before" | "after" | "renamedFrom" | "mergedEditKeys">;

const PARTIAL_TEXT = "some hunks";
export const MISSING_BLOB_TEXT = "its snapshot is missing or corrupt";
const MERGE_FAILURE_TEXTS: Record<MergeFailure["cause"], string> = {
  overlap: "the changes overlap",
  binary: "it is binary",
  tooLarge: `it is too large to merge (over ${MAX_MERGE_BYTES / 2 ** 20} MB or ${MERGE_TIMEOUT_MS / 1000} s)`,
  missingBlob: MISSING_BLOB_TEXT,
  replaced: "it would be deleted or replaced",
  nameTaken: "another file has its old name",
};

/** Directories come and go with their files, so they are listed only if there is no file. */
export function omitDirectories<T extends PathChange>(changes: T[]): T[] {
  const files = changes.filter((change) => !isDirectoryChange(change));
  return files.length > 0 ? files : changes;
}

/** Returns the changes to list: a rename counts as one, under its destination. */
export function listShownChanges<T extends PathChange>(changes: T[]): T[] {
  const sourcePaths = new Set(changes.map(({ renamedFrom }) => renamedFrom));
  return omitDirectories(changes).filter(({ path, after }) => after.kind !== "absent" || !sourcePaths.has(path));
}

export function formatFileCount(changes: PathChange[]): string {
  const count = new Set(changes.map(({ path }) => path)).size;
  return changes.length > 0 && changes.every(isDirectoryChange)
    ? formatCount(count, "directory", "directories")
    : formatCount(count, "file");
}

export function formatEffect({ before, after, renamedFrom, mergedEditKeys }: PathChange): string | undefined {
  if (after.kind === "absent") return "removed";
  if (renamedFrom !== undefined) return `moved from ${renamedFrom}`;
  if (before.kind === "absent") return "brought back";
  return mergedEditKeys && "merged with your edits";
}

/** `prefix` tells how the shown diff relates to the calls. */
export function formatToolCalls(prefix: "by" | "reverts", toolCalls: ToolCallSummary[]): string | undefined {
  const formatCall = ({ toolName, argument }: ToolCallSummary): string =>
    argument === undefined || toolName === "write" || toolName === "edit" ? toolName : `${toolName}: ${argument}`;
  const texts = [...new Set(toolCalls.map((call) => formatExcerpt(formatCall(call), 80)))].slice(-3);
  return texts.length > 0 ? `${prefix} ${texts.join(", ")}` : undefined;
}

export function formatConflictReason(reason: ConflictReason): string {
  switch (reason.code) {
    case "externalEdit":
      return "edited outside this session";
    case "externalDeletion":
      return "deleted outside this session";
    case "ambiguous":
      return formatAmbiguityReason(reason.ambiguityReason);
    case "laterChange":
      return "a later change is in the way";
  }
}

export function formatSkipReason(reason: SkipReason): string | undefined {
  switch (reason.code) {
    case "uncaptured":
      return `not stored: ${formatUncapturedReason(reason.reason)}`;
    case "missingBlob":
      return MISSING_BLOB_TEXT;
    case "invalidAncestor":
      return `${reason.ancestorPath || "the project directory"} has become a ${reason.ancestorKind}`;
    case "laterChange":
      return `a later change is in the way: ${MERGE_FAILURE_TEXTS[reason.cause]}`;
    case "notMerged":
      return [formatConflictReason(reason.conflictReason), reason.cause && MERGE_FAILURE_TEXTS[reason.cause]]
        .filter(Boolean)
        .join("; ");
    case "kept":
      return reason.conflictReason && formatConflictReason(reason.conflictReason);
    case "partial":
      return PARTIAL_TEXT;
    case "outsideWorkspace":
      return "outside the project, which needs a confirmation";
    case "renamePartner":
      return `it goes with ${reason.partnerPath}, which stays as it is`;
    case "directoryNotEmpty":
      return `it still holds ${reason.entryName}`;
    case "moveBlocked":
      return reason.cause === "destinationExists"
        ? `${reason.source} cannot be moved back, because ${reason.destination} exists`
        : `the directory that was moved to ${reason.source} is no longer there`;
    case "changedSincePlan":
      return "changed since the restore was chosen";
    case "storeFailed":
      return `the store failed: ${reason.detail}`;
    case "readFailed":
    case "writeFailed":
      return reason.detail;
  }
}

export function listSkips(skips: PathSkip[]): ListedPath[] {
  return skips.map(({ path, reason }) => ({ path, note: formatSkipReason(reason) }));
}

/** Describes what `plan` does to git and to the project directory, and how git differs if it is left alone. */
export function describeWorkspaceEffects({
  gitPlan,
  gitDirectoryPlan,
  workspaceMove,
  headMove,
  retainedCheckoutPaths = [],
}: RestorePlan): string[] {
  return [
    ...describeHeadMove(headMove),
    ...(workspaceMove
      ? [escapeText(`The project moves from ${workspaceMove.source} to ${workspaceMove.destination}.`)]
      : []),
    ...[gitDirectoryPlan, gitPlan].flatMap((plan) => (plan ? describeGitPlan(plan) : [])),
    ...describeRetainedCheckout(retainedCheckoutPaths),
  ];
}

function describeRetainedCheckout(paths: WorkspacePath[]): string[] {
  if (paths.length === 0) return [];
  const names = [...paths.slice(0, 3).map(escapeText), ...(paths.length > 3 ? ["…"] : [])].join(", ");
  return [`Restored only together with git: ${formatCount(paths.length, "checked-out file")} (${names})`];
}

/** What the user chose to keep is no warning. `plan` is the one that was executed. */
export function describeResult(plan: RestorePlan, result: RestoreResult, maxLineCount: number): Notice {
  const { record, skips, failures, gitResults } = result;
  const isChosen = ({ reason }: PathSkip): boolean => reason.code === "kept" || reason.code === "partial";
  const problems = [...failures, ...skips.filter((skip) => !isChosen(skip))];
  const shown = listShownChanges(record.changes);
  const partialPaths = new Set(skips.flatMap(({ path, reason }) => (reason.code === "partial" ? path : [])));
  const changedPaths = new Set(shown.map(({ path }) => path));
  const kept = omitAncestors(skips.filter((skip) => isChosen(skip) && !changedPaths.has(skip.path)));
  const leftGitLines = plan.gitPlan && !plan.intent.includesGit ? describeGitPlan(plan.gitPlan) : [];
  const lines = [
    formatHeading(result, shown),
    ...formatPathList(
      shown.map((change) => ({
        path: change.path,
        note: partialPaths.has(change.path) ? PARTIAL_TEXT : formatEffect(change),
      })),
      maxLineCount,
    ),
    ...gitResults.flatMap(describeGitResult),
    ...formatPathSection("Kept:", listSkips(kept), maxLineCount),
    ...formatPathSection("Not restored:", listSkips(problems), maxLineCount),
    ...(leftGitLines.length > 0 ? [...leftGitLines, "Git was left as it is."] : []),
    ...(result.detachedDatabasePaths ?? []).map(
      (path) => `Restart the process that has ${escapeText(path)} open: it still uses the deleted file.`,
    ),
    ...describeHeadMove(plan.headMove),
    formatReinstallHint(record.changes.map(({ path }) => path)),
  ];
  const hasGitSkips = gitResults.some(({ repositories }) => repositories.some((outcome) => outcome.skips.length > 0));
  return { message: lines.filter(Boolean).join("\n"), level: problems.length > 0 || hasGitSkips ? "warning" : "info" };
}

function formatHeading({ record }: RestoreResult, shown: PathChange[]): string {
  const parts = [
    shown.length > 0 && formatFileCount(shown),
    record.workspaceMove && "the project directory's location",
    record.gitChanges?.length && "git",
  ].filter(Boolean);
  if (parts.length === 0) return "No files were restored.";
  return `Restored ${parts.join(" and ")}.${isReversible(record) ? " /redo reverses this." : ""}`;
}

function omitAncestors(skips: PathSkip[]): PathSkip[] {
  const ancestors = new Set(skips.flatMap(({ path }) => [...listSelfAndAncestors(path).drop(1)]));
  return skips.filter(({ path }) => !ancestors.has(path));
}
