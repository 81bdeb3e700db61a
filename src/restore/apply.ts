// The order in which a restore writes.
import { listSelfAndAncestors } from "../history/paths.ts";
import type { Change } from "../history/record.ts";
import { ABSENT, type FileVersion, isSameVersion, type Version } from "../history/version.ts";
import type { BlobStore } from "../store/blob-store.ts";
import type { WorkspacePath } from "../util/types.ts";
import { ActionTracker } from "./action-tracker.ts";
import { findCaseCollisions } from "./ancestor-validator.ts";
import { FILE_COUNT_PER_WORKER, isOrdinaryWrite } from "./bulk-writer.ts";
import { toSkipReason } from "./errors.ts";
import type { WriteContext } from "./path-operations.ts";
import type { RestoreAction } from "./types.ts";
import { WorkspaceWriter } from "./workspace-writer.ts";

/**
 * Makes the pending actions of `tracker`. `lockedDirectories` are writable meanwhile.
 * Returns the creations of missing ancestors, which no action names.
 */
export async function applyActions(
  context: WriteContext,
  tracker: ActionTracker,
  lockedDirectories: Map<WorkspacePath, Version>,
): Promise<Change[]> {
  const { blobs } = context.view;
  using writer = new WorkspaceWriter(context);
  const directoryTargets = tracker.listPending().filter(({ target }) => target.kind === "directory");
  const unlockedPaths = [...lockedDirectories.keys()].sort().filter((path) => writer.unlockDirectory(path));
  await writePaths(writer, tracker, blobs);
  await rollBackFailedGroups(writer, tracker, blobs);

  // Modes come last and innermost first, because a directory's own can forbid changes inside it.
  for (const path of [...new Set([...unlockedPaths, ...directoryTargets.map(({ path }) => path)])].sort().reverse()) {
    const action = tracker.getAction(path);
    const current = action ? tracker.getVersion(action) : lockedDirectories.get(path);
    const version = action?.target.kind === "directory" ? action.target : current;
    if (current?.kind !== "directory" || version?.kind !== "directory") continue;
    try {
      writer.setDirectoryMode(path, version.mode);
      if (action) tracker.setVersion(path, version);
    } catch (error) {
      tracker.fail({ path }, toSkipReason(error, "writeFailed"));
    }
  }
  return writer.createdAncestors;
}

/**
 * Removals come first, which frees names and disk space. The source of a rename is the exception: unless it obstructs
 * another path, it stays until its destination exists, so that a failure or a kill leaves the file under some name.
 */
async function writePaths(writer: WorkspaceWriter, tracker: ActionTracker, blobs: BlobStore): Promise<void> {
  const runStage = (predicate: (action: RestoreAction) => boolean, write: (action: RestoreAction) => Promise<void>) =>
    tracker.runStage(tracker.listPending().filter(predicate), write);
  const removePaths = (predicate: (action: RestoreAction) => boolean): Promise<void> =>
    tracker.runStage(tracker.listPending().filter(predicate).reverse(), (action) =>
      removePath(writer, tracker, action),
    );
  const createPath = async (action: RestoreAction): Promise<void> =>
    tracker.setVersion(action.path, await writer.createPath(tracker.getRemainder(action)));

  const isObstruction = createObstructionTest(tracker.listPending());
  await removePaths(
    (action) =>
      action.present.kind !== "absent" &&
      (isObstruction(action) ||
        (action.target.kind === "absent" && !action.groupPaths && action.present.kind !== "directory")),
  );
  await runStage(
    (action) => action.target.kind === "directory" && tracker.getVersion(action).kind === "absent",
    createPath,
  );
  await runStage(
    ({ renamedFrom }) => renamedFrom !== undefined,
    (action) => renameIfPure(writer, tracker, action),
  );
  // If the store fails to read one blob, the next stage writes the remaining files one by one, and names that path.
  await writeContents(writer, tracker, blobs).catch(() => undefined);
  await runStage(
    ({ target, isInPlace }) => (target.kind === "file" || target.kind === "symlink") && !isInPlace,
    createPath,
  );
  await removePaths(({ target }) => target.kind === "absent");
  // A write in place changes every hard link, so those that are to be removed or replaced have gone first.
  await runStage(({ target }) => target.kind === "file", createPath);
}

/** Writes the files that get new content in the store's order, so that each block of a pack is decompressed once. */
async function writeContents(writer: WorkspaceWriter, tracker: ActionTracker, blobs: BlobStore): Promise<void> {
  const listActions = (): RestoreAction[] => tracker.listPending().filter(needsNewContent);
  const ordinaryActions = listActions()
    .map((action) => tracker.getRemainder(action))
    .filter(isOrdinaryWrite);
  if (ordinaryActions.length >= FILE_COUNT_PER_WORKER) {
    await using bulkWriter = writer.createBulkWriter(tracker, ordinaryActions.length);
    for await (const [actions, bytes] of readContents(ordinaryActions, blobs))
      if (bytes) await tracker.runStage(actions, (action) => bulkWriter.addFile(action, bytes));
  }
  for await (const [actions, bytes] of readContents(listActions(), blobs)) {
    await tracker.runStage(actions, async (action) =>
      tracker.setVersion(action.path, await writer.createPath(tracker.getRemainder(action), bytes)),
    );
  }
}

function needsNewContent({ present, target, isInPlace }: RestoreAction): boolean {
  return target.kind === "file" && !isInPlace && !(present.kind === "file" && present.hash === target.hash);
}

/** Yields the content of each distinct target, with the actions that have it. */
async function* readContents(
  actions: RestoreAction[],
  blobs: BlobStore,
): AsyncGenerator<[actions: RestoreAction[], bytes: Buffer | undefined]> {
  if (actions.length === 0) return;
  const actionsByHash = Map.groupBy(actions, ({ target }) => (target as FileVersion).hash);
  for await (const [hash, bytes] of blobs.getMany(actionsByHash.keys())) yield [actionsByHash.get(hash) ?? [], bytes];
}

/** Returns a test for paths that must go before others can be created: for a change of kind, or of letter case. */
function createObstructionTest(actions: RestoreAction[]): (action: RestoreAction) => boolean {
  const caseCollisions = findCaseCollisions(actions.map(({ path }) => path));
  const isReplaced = ({ path, present, target }: RestoreAction): boolean =>
    target.kind === "absent"
      ? caseCollisions.has(path)
      : present.kind !== "absent" && (present.kind === "directory") !== (target.kind === "directory");
  const replacedPaths = new Set(actions.filter(isReplaced).map(({ path }) => path));
  return ({ path, target }) =>
    replacedPaths.has(path) ||
    (replacedPaths.size > 0 &&
      target.kind === "absent" &&
      listSelfAndAncestors(path).some((ancestor) => replacedPaths.has(ancestor)));
}

async function removePath(writer: WorkspaceWriter, tracker: ActionTracker, action: RestoreAction): Promise<void> {
  await writer.removePath(tracker.getRemainder(action));
  tracker.setVersion(action.path, ABSENT);
}

/** A real rename keeps the inode, and with it open descriptors, hard links, times and extended attributes. */
async function renameIfPure(writer: WorkspaceWriter, tracker: ActionTracker, action: RestoreAction): Promise<void> {
  const source = action.renamedFrom === undefined ? undefined : tracker.getAction(action.renamedFrom);
  if (!source || tracker.getVersion(source) !== source.present || !isSameVersion(source.present, action.target)) return;
  // In a swap, the rename would replace a file that exists nowhere else on disk, and also vacate a path that needs one.
  if (source.target.kind !== "absent" && tracker.getVersion(action).kind !== "absent") return;
  if (!(await writer.renamePath(source, tracker.getRemainder(action)))) return;
  tracker.setVersion(source.path, ABSENT);
  tracker.setVersion(action.path, action.target);
}

/** Gives the paths of each failed rename group what they held before, so that both halves are applied or neither. */
async function rollBackFailedGroups(writer: WorkspaceWriter, tracker: ActionTracker, blobs: BlobStore): Promise<void> {
  const actions = tracker.listPartlyApplied();
  if (actions.length === 0) return;
  const destinationBySource = new Map(actions.map(({ renamedFrom, path }) => [renamedFrom, path]));
  const inverseActions = actions.map(
    (action): RestoreAction => ({
      path: action.path,
      present: tracker.getVersion(action),
      target: action.present,
      renamedFrom: destinationBySource.get(action.path),
      groupPaths: action.groupPaths,
      isInPlace: action.isInPlace,
    }),
  );
  const inverseTracker = new ActionTracker(inverseActions);
  await writePaths(writer, inverseTracker, blobs);
  for (const action of inverseActions) tracker.setVersion(action.path, inverseTracker.getVersion(action));
}
