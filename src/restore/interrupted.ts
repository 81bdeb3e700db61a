// A restore that a kill interrupted, as its journal entry and the disk describe it.
import { dirname, join } from "node:path";
import type { Change, RestoreRecord } from "../history/record.ts";
import { type Selection, selectChanges } from "../history/select.ts";
import { isSameVersion, type Version } from "../history/version.ts";
import type { Journal } from "../store/journal.ts";
import { ignoreErrorCodes, PERMISSION_CODES } from "../util/errors.ts";
import { removeFile } from "../util/files.ts";
import { shouldYield, yieldToEventLoop } from "../util/scheduler.ts";
import type { AbsolutePath } from "../util/types.ts";
import { getTemporaryNames } from "../workspace/temporary-names.ts";
import { PresentReader } from "./present-reader.ts";
import type { InterruptedRestore } from "./types.ts";
import type { WorkspaceView } from "./workspace-view.ts";
import { isPartialWrite } from "./write-in-place.ts";

/** Newest first. */
export async function listInterruptedRestores(journal: Journal): Promise<InterruptedRestore[]> {
  const entries = (await journal.listUnfinished()).flatMap(({ instanceId, entries }) =>
    entries.map((entry) => ({ instanceId, entry })),
  );
  const interruptedById = new Map<string, InterruptedRestore>();
  for (const { instanceId, entry } of entries.sort((a, b) => b.entry.timeMs - a.entry.timeMs)) {
    const plannedRecord = await journal.readRecord(entry);
    if (plannedRecord?.kind !== "restore") continue;
    const newest = { plannedRecord, instanceIds: [], timeMs: entry.timeMs };
    interruptedById.getOrInsert(entry.recordId, newest).instanceIds.push(instanceId);
  }
  return [...interruptedById.values()];
}

/**
 * Splits the planned changes into those that were made, and a selection whose reversal makes the rest.
 * It also removes the restore's temporary files, which would keep their directories from being removed.
 */
export async function computeRestoreProgress(
  view: WorkspaceView,
  { id, changes }: RestoreRecord,
): Promise<{ completedChanges: Change[]; remainingChanges: Selection }> {
  using reader = new PresentReader(
    view,
    changes.map(({ path }) => path),
  );
  const destinationBySource = new Map(changes.map(({ renamedFrom, path }) => [renamedFrom, path]));
  const directories = new Set<AbsolutePath>();
  const completedChanges: Change[] = [];
  const inverseChanges: Change[] = [];
  for (const change of changes) {
    if (shouldYield()) await yieldToEventLoop();
    const { path, before, after, isInPlace, isFromGit } = change;
    const { version: present, invalidAncestor } = await reader.readState(path);
    if (!invalidAncestor) directories.add(dirname(view.toAbsolutePath(path)));
    const isRenameSource = destinationBySource.has(path);
    const isReached = isSameVersion(present, after) || (await isIntermediate(view, change, present, isRenameSource));
    // A path that someone has edited since may have been written first, and then only this record names what it held.
    if (!isSameVersion(present, before)) completedChanges.push({ ...change, after: isReached ? present : after });
    const reached = isReached ? present : before;
    if (isSameVersion(reached, after)) continue;
    const renamedFrom = reached.kind === "absent" ? undefined : destinationBySource.get(path);
    inverseChanges.push({ path, before: after, after: reached, renamedFrom, isInPlace, isFromGit });
  }
  for (const directory of directories)
    for (const name of getTemporaryNames(id))
      ignoreErrorCodes(PERMISSION_CODES, () => removeFile(join(directory, name)));
  return { completedChanges, remainingChanges: selectChanges(inverseChanges) };
}

/** Returns true if `present` is a state that the restore itself gives a path between `before` and `after`. */
async function isIntermediate(
  view: WorkspaceView,
  { path, before, after }: Change,
  present: Version,
  isRenameSource: boolean,
): Promise<boolean> {
  // A path is absent for a moment if it changes its kind or its file is renamed away. A directory gets its mode last.
  if (present.kind === "absent") return before.kind !== after.kind || isRenameSource;
  if (present.kind === "directory") return before.kind === "directory" || after.kind === "directory";
  if (present.kind !== "file" || before.kind !== "file" || after.kind !== "file") return false;
  if (isSameVersion(present, before)) return false;
  const bytes = await view.readPresentContent(path, present);
  const [beforeBytes, afterBytes] = [await view.blobs.get(before.hash), await view.blobs.get(after.hash)];
  return !!bytes && !!beforeBytes && !!afterBytes && isPartialWrite(bytes, beforeBytes, afterBytes);
}
