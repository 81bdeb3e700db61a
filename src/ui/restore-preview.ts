// A restore plan as the files that the review shows, and the user's selection among them as `RestoreChoices`.
import { compareByPath, listSelfAndAncestors } from "../history/paths.ts";
import type { Change } from "../history/record.ts";
import { isDirectoryChange } from "../history/version.ts";
import type {
  ConflictStrategy,
  RestoreAction,
  RestoreChoices,
  RestoreConflict,
  RestorePlan,
} from "../restore/types.ts";
import type { WorkspacePath } from "../util/types.ts";
import { isOutsideWorkspace } from "../workspace/workspace.ts";
import { formatPathSection } from "./path-list.ts";
import {
  describeWorkspaceEffects,
  formatConflictReason,
  formatSkipReason,
  formatToolCalls,
  listShownChanges,
  listSkips,
} from "./restore-text.ts";
import type { Selection } from "./review/selection.ts";
import type { ChangeSet, ReadContent, ReviewFile, ReviewNotice } from "./review/types.ts";
import { escapeText } from "./text.ts";

const MAX_NOTICE_LINES = 100;

/** One row of a restore's file list. */
export interface PlannedFile extends ReviewFile, Pick<Change, "renamedFrom"> {
  restoreConflict?: RestoreConflict;
}

export interface RestorePreview extends ChangeSet {
  files: PlannedFile[];
}

export function createRestorePreview(plan: RestorePlan, readContent: ReadContent): RestorePreview {
  const allFiles = [
    ...plan.actions.map((action) => createFile(plan, action)),
    ...plan.conflicts.flatMap((conflict) => createConflictFile(plan, conflict) ?? []),
  ];
  const fileByPath = new Map(allFiles.map((file): [WorkspacePath | undefined, PlannedFile] => [file.path, file]));
  const files = listShownChanges(allFiles).map((file) => {
    const source = fileByPath.get(file.renamedFrom);
    if (source?.after.kind !== "absent") return file;
    if (file.before.kind === "absent") return { ...file, oldPath: source.path, before: source.before };
    return { ...file, note: `replaced by ${escapeText(source.path)}` };
  });
  // What needs attention comes first: conflicts, then paths outside the project.
  const getRank = (file: PlannedFile): number => (file.conflict ? 0 : isOutsideWorkspace(file.path) ? 1 : 2);
  files.sort((a, b) => getRank(a) - getRank(b) || compareByPath(a, b));
  const lines = [
    ...describeWorkspaceEffects(plan),
    ...formatPathSection("Cannot be restored:", listSkips(plan.skips), MAX_NOTICE_LINES),
  ];
  const notices = lines.map((text): ReviewNotice => ({ color: "warning", text }));
  if (files.length === 0) notices.unshift({ color: "muted", text: "No files would change." });
  return { files, notices, readContent };
}

/** `plan` and `files` are those of the preview in which `selection` was made. */
export function toRestoreChoices(plan: RestorePlan, files: PlannedFile[], selection: Selection): RestoreChoices {
  const keptPaths = new Set<WorkspacePath>();
  const strategyByPath = new Map<WorkspacePath, ConflictStrategy>();
  const partialContentByPath = new Map<WorkspacePath, Buffer>();
  for (const file of files) {
    const choice = selection.getChoice(file);
    const partialContent = selection.getPartialContent(file, "checked");
    if (partialContent) partialContentByPath.set(file.oldPath ?? file.path, partialContent);
    else if (choice === "unchecked") keptPaths.add(file.path);
    else if (choice === "checked" && file.restoreConflict?.overwrite.kind === "apply")
      strategyByPath.set(file.path, "overwrite");
  }
  return {
    isConfirmed: true,
    keptPaths: addDirectoriesOfKeptFiles(plan, files, keptPaths),
    strategyByPath,
    partialContentByPath,
  };
}

/** The list hides a directory whose files it shows. Such a directory is kept if all of those files are. */
export function addDirectoriesOfKeptFiles(
  plan: RestorePlan,
  files: PlannedFile[],
  keptPaths: ReadonlySet<WorkspacePath>,
): Set<WorkspacePath> {
  if (keptPaths.size === 0) return new Set();
  const { kept = [], restored = [] } = Object.groupBy(files, ({ path }) => (keptPaths.has(path) ? "kept" : "restored"));
  const keptDirectories = listPathsAndAncestors(kept).difference(listPathsAndAncestors(restored));
  const directories = plan.actions.filter(
    ({ path, present, target }) => keptDirectories.has(path) && isDirectoryChange({ before: present, after: target }),
  );
  return new Set([...keptPaths, ...directories.map(({ path }) => path)]);
}

/** Includes the old path of a renamed file. */
export function listPathsAndAncestors(files: ReviewFile[]): Set<WorkspacePath> {
  return new Set(
    files.flatMap(({ path, oldPath = path }) => [...listSelfAndAncestors(path), ...listSelfAndAncestors(oldPath)]),
  );
}

function createFile(
  plan: RestorePlan,
  { path, present, target, renamedFrom, mergedEditKeys }: RestoreAction,
): PlannedFile {
  const notes = [isOutsideWorkspace(path) && "outside the project", mergedEditKeys && "keeps your edits"];
  return {
    path,
    before: present,
    after: target,
    renamedFrom,
    getOrigin: () => formatToolCalls("reverts", plan.toolCallsByPath.get(renamedFrom ?? path) ?? []),
    note: notes.filter(Boolean).join("; ") || undefined,
  };
}

function createConflictFile(plan: RestorePlan, conflict: RestoreConflict): PlannedFile | undefined {
  const { reason, merge, overwrite } = conflict;
  const applied = [overwrite, merge].find((resolution) => resolution.kind === "apply");
  if (!applied) return undefined;
  const reasonText = (merge.kind === "skip" && formatSkipReason(merge.reason)) || formatConflictReason(reason);
  return {
    ...createFile(plan, { ...applied.action, mergedEditKeys: undefined }),
    restoreConflict: conflict,
    conflict: {
      reason: escapeText(reasonText),
      applyLabel: reason.code === "ambiguous" ? "revert it too" : "overwrite",
      merged: merge.kind === "apply" ? merge.action.target : undefined,
    },
  };
}
