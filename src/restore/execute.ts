// The executing flow, up to the record.
import { type GitRestorePlan, type GitRestoreResult, hasRetryableSkip, isVacatingAction } from "../git/git-plan.ts";
import { createRecordId } from "../history/record.ts";
import type { Version } from "../history/version.ts";
import type { Journal } from "../store/journal.ts";
import type { WorkspacePath } from "../util/types.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { ActionTracker, createChange } from "./action-tracker.ts";
import { getDirectoryOf } from "./ancestor-validator.ts";
import { applyActions } from "./apply.ts";
import { backUpCurrentContent } from "./backup.ts";
import { restoreDirectoryOwners } from "./directory-owners.ts";
import { RestoreNotStartedError, toSkipReason } from "./errors.ts";
import { InPlacePolicy } from "./in-place-policy.ts";
import { prepareDatabaseLinks, reattachDatabases } from "./open-databases.ts";
import { createRestoreRecord } from "./restore-record.ts";
import type { ProgressListener, RestoreAction, RestoreDecision, RestorePlan, RestoreResult } from "./types.ts";
import { executeWorkspaceMove } from "./workspace-move.ts";
import { WorkspaceView } from "./workspace-view.ts";

interface ExecutionRequest {
  workspace: Workspace;
  journal: Journal;
  plan: RestorePlan;
  decision: RestoreDecision;
  onProgress?: ProgressListener;
}

/** Backs up, journals and applies. The caller appends the record to the session, and then closes it in the journal. */
export async function executeDecision(request: ExecutionRequest): Promise<Omit<RestoreResult, "isRecorded">> {
  const { workspace, journal, plan, decision } = request;
  const id = plan.recovery?.interrupted.plannedRecord.id ?? createRecordId();
  const tracker = new ActionTracker(decision.actions, request.onProgress);
  let view = new WorkspaceView(workspace, plan.currentRoot);
  await backUpCurrentContent(view, tracker, decision.newContent);

  const lockedDirectories = findLockedDirectories(plan, tracker.listPending());
  const plannedChanges = [
    ...tracker.listPending().map((action) => createChange(action, action.target)),
    // With these, a recovery puts back the mode of a directory that was unlocked at the time of a kill.
    ...lockedDirectories
      .entries()
      .flatMap(([path, version]) => (tracker.getAction(path) ? [] : [{ path, before: version, after: version }])),
  ];
  const inPlacePolicy = new InPlacePolicy();
  if (decision.hasChanges) {
    const effects = { changes: plannedChanges, failures: tracker.failures, workspaceMove: plan.workspaceMove?.move };
    const journalFlushed = journal.openRestore(createRestoreRecord(id, plan, decision, effects));
    // By the next turn of the event loop the flush has started, and this thread would be idle.
    if (plannedChanges.some(({ before, after }) => before.kind === "file" && after.kind === "file"))
      setImmediate(() => inPlacePolicy.preload());
    await journalFlushed.catch((error: unknown) => {
      journal.dismissRecord(id);
      throw new RestoreNotStartedError(error);
    });
  }

  let isMoved = plan.workspaceMove?.move.direction === "back" && moveWorkspace(plan, tracker);
  if (isMoved) view = new WorkspaceView(workspace);
  // A `.git` goes before the directory that holds it, and comes back after it.
  const gitResults = await restoreGit(view, decision.gitPlans, { isRemoval: true });
  await prepareDatabaseLinks(view, workspace.store.directory, tracker.listPending()).catch(() => undefined);
  const createdAncestors = await applyActions({ view, recordId: id, inPlacePolicy }, tracker, lockedDirectories);
  if (decision.hasChanges) restoreDirectoryOwners(view, plan.ownerByDirectory, tracker);
  const detachedDatabasePaths = await reattachDatabases(view, workspace.store.directory, tracker.listChanges());
  gitResults.push(...(await restoreGit(view, decision.gitPlans, { isRemoval: false })));
  isMoved ||= plan.workspaceMove?.move.direction === "away" && moveWorkspace(plan, tracker);

  const { failures } = tracker;
  const record = createRestoreRecord(id, plan, decision, {
    changes: [...createdAncestors, ...tracker.listChanges()],
    // Git counts as an effect on the root. A failure there keeps the records revertable, so that /undo can try again.
    failures: gitResults.some(hasRetryableSkip) ? [...failures, { path: "" }] : failures,
    gitChanges: gitResults.flatMap(({ changes }) => changes),
    workspaceMove: isMoved ? plan.workspaceMove?.move : undefined,
  });
  return { record, skips: decision.skips, failures, gitResults, detachedDatabasePaths };
}

/** Returns those of the plan's locked directories that `actions` name or lie in. */
function findLockedDirectories(plan: RestorePlan, actions: RestoreAction[]): Map<WorkspacePath, Version> {
  if (plan.lockedDirectories.size === 0) return plan.lockedDirectories;
  const paths = new Set(actions.map(({ path }) => path));
  // The iteration also visits the parents that it adds.
  for (const path of paths) paths.add(getDirectoryOf(path));
  const parentPaths = new Set(actions.map(({ path }) => getDirectoryOf(path)));
  const isNeeded = ([path, version]: [WorkspacePath, Version]): boolean =>
    parentPaths.has(path) || (paths.has(path) && version.kind === "directory" && (version.mode & 0o100) === 0);
  return new Map(plan.lockedDirectories.entries().filter(isNeeded));
}

/** Returns false if the move failed. */
function moveWorkspace({ workspaceMove }: RestorePlan, tracker: ActionTracker): boolean {
  try {
    if (workspaceMove) executeWorkspaceMove(workspaceMove);
    return true;
  } catch (error) {
    tracker.fail({ path: "" }, toSkipReason(error, "writeFailed"));
    return false;
  }
}

async function restoreGit(
  view: WorkspaceView,
  gitPlans: GitRestorePlan[],
  { isRemoval }: { isRemoval: boolean },
): Promise<GitRestoreResult[]> {
  const results: GitRestoreResult[] = [];
  for (const gitPlan of gitPlans) {
    const repositories = gitPlan.repositories.filter(({ action }) => isVacatingAction(action) === isRemoval);
    if (repositories.length === 0) continue;
    const { executeGitRestore } = await import("../git/execute-git-restore.ts");
    results.push(await executeGitRestore(view, { ...gitPlan, repositories }));
  }
  return results;
}
