// One builder for each way to choose records. Each returns undefined if there is nothing to choose.
import type { WorkspacePath } from "../util/types.ts";
import {
  type ChangeRecord,
  getAffectedPaths,
  getBatchId,
  getPathsWithStatus,
  type RestoreIntent,
  type RestoreRecord,
} from "./record.ts";
import { getUnrestoredPaths, RevertIndex } from "./revert-index.ts";

/** Chooses all of `laterRecords`, the records after some point, or only their changes within `pathPrefix`. */
export function createRewindIntent(laterRecords: ChangeRecord[], pathPrefix?: WorkspacePath): RestoreIntent {
  return { kind: "rewind", firstRecordId: laterRecords[0]?.id, lastRecordId: laterRecords.at(-1)?.id, pathPrefix };
}

/** Chooses the capture records that satisfy `predicate` and are still applied. */
export function createRevertIntent(
  history: ChangeRecord[],
  predicate: (record: ChangeRecord) => boolean,
): RestoreIntent | undefined {
  const appliedIds = new Set(findAppliedRecordIds(history, predicate));
  if (appliedIds.size === 0) return undefined;
  // A capture without changes marks a call that left a process running, which the restore offers to stop.
  const isMarker = (record: ChangeRecord): boolean =>
    record.kind === "capture" && getAffectedPaths(record).length === 0 && predicate(record);
  const records = history.filter((record) => appliedIds.has(record.id) || isMarker(record));
  return { kind: "revert", recordIds: records.map(({ id }) => id) };
}

/** Chooses the newest `batchCount` batches that are still applied. A path that an undo skipped is not offered again. */
export function createUndoIntent(history: ChangeRecord[], batchCount: number): RestoreIntent | undefined {
  const reportedLosses = findReportedLosses(history);
  const revertIndex = new RevertIndex(history, (restore) =>
    restore.intent.kind === "undo"
      ? getPathsWithStatus(restore, "failed")
      : getUnrestoredPaths(restore).filter((path) => !reportedLosses.has(path)),
  );
  const batchIds = new Set<string>();
  for (const record of history.toReversed()) {
    if (batchIds.size === batchCount) break;
    if (isAppliedCapture(record, revertIndex) && !isBackgroundActivity(record)) batchIds.add(getBatchId(record));
  }
  const recordIds = findAppliedRecordIds(history, (record) => batchIds.has(getBatchId(record)));
  return recordIds.length > 0 ? { kind: "undo", recordIds } : undefined;
}

/** Chooses the newest restore that no redo has reversed or, if there is none, the newest that a redo reversed in part. */
export function createRedoIntent(history: ChangeRecord[]): RestoreIntent | undefined {
  const remainingPaths = findPathsLeftByRedos(history);
  const restores = history.filter(isReversible);
  const restore =
    restores.findLast(({ id }) => !remainingPaths.has(id)) ??
    restores.findLast(({ id }) => remainingPaths.get(id)?.size);
  return restore && { kind: "redo", recordIds: [restore.id], includesGit: true };
}

/** Returns one record for each batch that `intent` names. */
export function listBatches(records: ChangeRecord[], intent: RestoreIntent): ChangeRecord[] {
  const recordIds = new Set("recordIds" in intent ? intent.recordIds : []);
  return [
    ...new Map(records.filter(({ id }) => recordIds.has(id)).map((record) => [getBatchId(record), record])).values(),
  ];
}

/** A redo is itself reversible only if it overwrote something, which nothing else would bring back. */
export function isReversible(record: ChangeRecord): record is RestoreRecord {
  if (record.kind !== "restore" || getAffectedPaths(record).length === 0) return false;
  return record.intent.kind !== "redo" || record.isOverwrite === true;
}

/** Maps the id of each restore that a redo has reversed to the paths that its newest redo did not restore. */
export function findPathsLeftByRedos(history: ChangeRecord[]): Map<string, Set<WorkspacePath>> {
  const pathsById = new Map<string, Set<WorkspacePath>>();
  for (const record of history) {
    if (record.kind !== "restore" || record.intent.kind !== "redo") continue;
    for (const recordId of record.intent.recordIds) pathsById.set(recordId, new Set(getUnrestoredPaths(record)));
  }
  return pathsById;
}

/**
 * Returns the paths that no restore can revert, that one has since skipped, and that have not changed again: those that
 * were not captured, and new directories that hold other files.
 */
export function findReportedLosses(records: ChangeRecord[]): Set<WorkspacePath> {
  const lostPaths = new Set<WorkspacePath>();
  const reportedPaths = new Set<WorkspacePath>();
  for (const record of records) {
    for (const { path, before, after } of record.changes) {
      reportedPaths.delete(path);
      if (before.kind === "uncaptured" || (before.kind === "absent" && after.kind === "directory")) lostPaths.add(path);
    }
    if (record.kind !== "restore") continue;
    for (const path of getPathsWithStatus(record, "skipped")) if (lostPaths.has(path)) reportedPaths.add(path);
  }
  return reportedPaths;
}

function findAppliedRecordIds(history: ChangeRecord[], predicate: (record: ChangeRecord) => boolean): string[] {
  const revertIndex = new RevertIndex(history);
  return history.filter((record) => predicate(record) && isAppliedCapture(record, revertIndex)).map(({ id }) => id);
}

function isAppliedCapture(record: ChangeRecord, revertIndex: RevertIndex): boolean {
  return record.kind === "capture" && getAffectedPaths(record).some((path) => revertIndex.isApplied(record, path));
}

/** A server's log or an autosaved file changes during every command, which does not make each of them an undo step. */
function isBackgroundActivity(record: ChangeRecord): boolean {
  const backgroundChanges = record.changes.filter(
    ({ ambiguityReason, after }) => ambiguityReason === "activeWriter" && after.kind !== "absent",
  );
  return backgroundChanges.length === getAffectedPaths(record).length;
}
