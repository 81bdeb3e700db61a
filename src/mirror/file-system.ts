// The file system calls of a walk. A failure is a result, because one inaccessible path must not stop the others.
import { chmodSync, type Dirent, readdirSync, type Stats } from "node:fs";
import { hasErrorCode, ignoreErrorCodes, NOT_FOUND_CODES, PERMISSION_CODES } from "../util/errors.ts";
import { iterateDirectory } from "../util/files.ts";
import { PLATFORM } from "../util/platform/traits.ts";
import { isSameSignature, lstatIfExists, type StatSignature } from "../util/stat-signature.ts";
import type { AbsolutePath } from "../util/types.ts";
import { getPermissionBits, isLockedByMode } from "../workspace/path-state.ts";
import { readDatabaseSignature } from "../workspace/sqlite-files.ts";
import type { FileEntry } from "./tree-entry.ts";

const READ_AND_SEARCH = 0o500;

export type DirectoryStats = StatSignature & Pick<Stats, "birthtimeMs" | "dev" | "uid" | "gid">;

/** A walk retains the stats of every directory, and a `Stats` object takes over 1 KB. */
export function copyDirectoryStats(stats: Stats): DirectoryStats {
  const { size, mtimeMs, ctimeMs, ino, mode, birthtimeMs, dev, uid, gid } = stats;
  return { size, mtimeMs, ctimeMs, ino, mode, birthtimeMs, dev, uid, gid };
}

type LstatResult = { kind: "found"; stats: Stats } | { kind: "absent" } | { kind: "failed"; error: unknown };

export function tryLstat(path: AbsolutePath): LstatResult {
  try {
    const stats = lstatIfExists(path);
    return stats ? { kind: "found", stats } : { kind: "absent" };
  } catch (error) {
    return { kind: "failed", error };
  }
}

/** Returns true if `stats`, the present stats of `path`, prove that `entry` still holds its version. */
export function isFileUnchanged(entry: FileEntry, stats: Stats, path: AbsolutePath): boolean {
  if (entry.isRacy || !isSameSignature(entry, stats)) return false;
  return entry.databaseSignature === undefined || entry.databaseSignature === readDatabaseSignature(path);
}

/** Whether the entries of the directory at `prefix` can be examined. Only a mode without a search bit costs a system call. */
export function isSearchable(prefix: string, stats: StatSignature): boolean {
  return !PLATFORM.hasPosixModes || (stats.mode & 0o111) === 0o111 || tryLstat(`${prefix}.`).kind !== "failed";
}

export type Listing =
  { kind: "complete"; dirents: Dirent[] } | { kind: "overBudget" } | { kind: "unlistable"; error?: unknown };

/** With `maxCount`, the cost is bounded by it, however large the directory is. */
export function tryListDirectory(path: AbsolutePath, maxCount?: number): Listing {
  try {
    if (maxCount === undefined) return { kind: "complete", dirents: readdirSync(path, { withFileTypes: true }) };
    const dirents: Dirent[] = [];
    for (const dirent of iterateDirectory(path)) {
      if (dirents.push(dirent) > maxCount) return { kind: "overBudget" };
    }
    return { kind: "complete", dirents };
  } catch (error) {
    return hasErrorCode(error, ...NOT_FOUND_CODES) ? { kind: "complete", dirents: [] } : { kind: "unlistable", error };
  }
}

/**
 * Grants the owner access to directories until it is disposed. After `echo x > d/f; chmod 000 d`, the change of `f` could
 * not be read otherwise, although the owner can revert it by hand.
 */
export class DirectoryUnlocker implements Disposable {
  readonly #unlocked: { path: AbsolutePath; mode: number }[] = [];

  unlock(path: AbsolutePath, stats: DirectoryStats): void {
    if (!isLockedByMode(stats, READ_AND_SEARCH)) return;
    const mode = getPermissionBits(stats);
    ignoreErrorCodes([...NOT_FOUND_CODES, ...PERMISSION_CODES], () => {
      chmodSync(path, mode | READ_AND_SEARCH);
      this.#unlocked.push({ path, mode });
    });
  }

  [Symbol.dispose](): void {
    this.relock();
  }

  relock(): void {
    for (const { path, mode } of this.#unlocked.splice(0).reverse()) {
      const result = tryLstat(path);
      // If the user has run chmod since `unlock`, that mode stays.
      if (result.kind === "found" && getPermissionBits(result.stats) === (mode | READ_AND_SEARCH))
        chmodSync(path, mode);
    }
  }
}
