// One declared path from before its batch, and its comparison with what the batch left.
import { getParentPath } from "../history/paths.ts";
import { ABSENT, isSameVersion } from "../history/version.ts";
import { isSameSignature } from "../util/stat-signature.ts";
import { createUncapturedVersion, type PathContent, type PathState } from "../workspace/path-state.ts";
import type { ObservedChange } from "./observed-change.ts";
import type { PathReader } from "./path-reader.ts";
import type { ListedPath } from "./scope-listing.ts";

export interface PathSnapshot extends ListedPath {
  before: PathState;
  /** A newer `before`, read after a wait in an approval dialog. */
  refreshedBefore?: Promise<PathContent | undefined>;
  /** Read as soon as the batch ended, to be hashed and stored later. */
  after?: PathContent;
}

export const ABSENT_STATE: PathState = { version: ABSENT, isRacy: true };

/** A directory that the listing could not examine is uncaptured, because its entries are not stored. */
export function createSnapshot(listed: ListedPath, before = ABSENT_STATE): PathSnapshot {
  const { version, stats } = before;
  if (!listed.isTypeUnknown || version.kind !== "directory") return { ...listed, before };
  const refusal = { code: "unlistable" } as const;
  return { ...listed, refusal, before: { version: createUncapturedVersion(refusal, stats), stats, isRacy: true } };
}

export function mayHaveChanged({ path, before }: PathSnapshot, reader: PathReader): boolean {
  if (before.isRacy || before.databaseSignature !== undefined) return true;
  return !isSameSignature(before.stats, reader.readStats(path));
}

/** Returns undefined if there is no change to record. */
export function compareSnapshot(
  { path, pathClass, refusal, before }: PathSnapshot,
  after: PathState,
  reader: PathReader,
): ObservedChange | undefined {
  const { stats } = after;
  // A generated directory changes with every build, so only its deletion is worth a record.
  if (refusal?.code === "generated" && after.version.kind !== "absent") return undefined;
  // Equal signatures prove nothing if there are none, or if they are those of a directory that was not entered.
  const isUnknown = after.version.kind === "uncaptured" && (!stats || refusal?.code === "scopeTooLarge");
  const version = isUnknown && !stats?.isFile() ? { ...after.version, signature: "unknown" } : after.version;
  if (isSameVersion(before.version, version)) return undefined;
  return {
    path,
    before: before.version,
    after: version,
    beforeStats: before.stats,
    afterStats: stats && after.originalCtimeMs ? { ...stats, ctimeMs: after.originalCtimeMs } : stats,
    observedCtimeMs: after.originalCtimeMs ?? (stats ?? reader.readStats(getParentPath(path)))?.ctimeMs ?? 0,
    birthtimeMs: stats?.birthtimeMs ?? 0,
    linkCount: stats?.isFile() ? stats.nlink : 1,
    // A new ignored path is left alone without a message, which must not happen to one whose class is unknown.
    isIgnored: pathClass !== "tracked" && refusal?.code !== "ignoreFileUnreadable",
  };
}
