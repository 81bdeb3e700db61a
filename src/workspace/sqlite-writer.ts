// Restores a snapshot into an existing database, so that its open connections see the rows and can still write.
import { openSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { findRepository } from "../git/repository.ts";
import { runGit } from "../git/run-git.ts";
import type { UncapturedReason } from "../history/version.ts";
import { withFile, writeAll } from "../util/bytes.ts";
import { formatError } from "../util/errors.ts";
import { isSameSignature } from "../util/stat-signature.ts";
import type { AbsolutePath } from "../util/types.ts";
import {
  classifySqliteError,
  copyDatabase,
  createTemporaryDatabasePath,
  openDatabase,
  retryWhileLocked,
} from "./sqlite-connection.ts";
import {
  HEADER_BYTES,
  JOURNAL_MODE_OFFSET,
  readFileStart,
  removeDatabaseSidecars,
  statRegularFile,
} from "./sqlite-files.ts";
import { detectOpenState, isJournalHeldOpen } from "./sqlite-open-state.ts";

const LOCK_TIMEOUT_MS = 1000;

type DatabaseRestoreOutcome =
  | { kind: "restored" }
  /** Write the snapshot as a plain file. A file that exists keeps its sidecars, which may hold its last rows, until then. */
  | { kind: "notDatabase" }
  | { kind: "skipped"; reason: UncapturedReason };

/** Replaces the content of the database at `absolutePath` with `snapshot` in one transaction. It keeps the inode and mode. */
export async function restoreDatabase(absolutePath: AbsolutePath, snapshot: Buffer): Promise<DatabaseRestoreOutcome> {
  const stats = statRegularFile(absolutePath);
  if (!stats) {
    removeDatabaseSidecars(absolutePath);
    return { kind: "notDatabase" };
  }
  try {
    if (!(await copySnapshot(snapshot, absolutePath))) return { kind: "skipped", reason: { code: "databaseLocked" } };
    await restoreHeaderIfClosed(absolutePath, snapshot);
    return { kind: "restored" };
  } catch (error) {
    const errorKind = classifySqliteError(error);
    if (errorKind === undefined) throw error;
    // SQLite also refuses a read-only file, and another page size in WAL mode. A closed file can be replaced instead.
    if (errorKind === "other" && (await detectOpenState(absolutePath, stats)) === "open")
      throw new Error(`Cannot restore the open database ${absolutePath}: ${formatError(error)}`, { cause: error });
    return { kind: "notDatabase" };
  }
}

/** Returns false, with the destination unchanged, if it stays locked for `LOCK_TIMEOUT_MS`. */
async function copySnapshot(snapshot: Buffer, destinationPath: AbsolutePath): Promise<boolean> {
  using copy = createTemporaryDatabasePath();
  await withFile(openSync(copy.path, "wx"), async (fd) => {
    await writeAll(fd, snapshot);
    // A source in WAL mode would switch the destination to it. A destination in WAL mode keeps that mode by itself.
    await writeAll(fd, Buffer.from([1, 1]), JOURNAL_MODE_OFFSET);
  });
  using source = openDatabase(copy.path, { readOnly: true });

  // While another process holds a lock on the destination, Node repeats the backup step forever and offers no way to
  // cancel. Each step checks the source's header first, so erasing that header fails the next step, which rolls the
  // destination back. A step that is already copying has the header in memory and commits.
  let isCancelled = false;
  const timer = setTimeout(() => {
    isCancelled = true;
    writeFileSync(copy.path, Buffer.alloc(HEADER_BYTES), { flag: "r+" });
  }, LOCK_TIMEOUT_MS);
  try {
    const isCopied = await retryWhileLocked(LOCK_TIMEOUT_MS, async () =>
      isJournalHeldOpen(destinationPath) ? undefined : copyDatabase(source, destinationPath).then(() => true),
    );
    return isCopied === true;
  } catch (error) {
    if (isCancelled) return false;
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

/**
 * After the backup only the header's counters differ from `snapshot`, and git would show the file as modified.
 * They may be set back only in a closed database: an idle connection that has cached pages at change counter 11 would
 * trust them again once another connection has counted from the restored 10 up to 11.
 */
async function restoreHeaderIfClosed(absolutePath: AbsolutePath, snapshot: Buffer): Promise<void> {
  const stats = statRegularFile(absolutePath);
  if (!stats || statRegularFile(`${absolutePath}-wal`)) return;
  const openState = await detectOpenState(absolutePath, stats);
  if (openState === "open") return;
  // In WAL mode, the absence of a log proves that no connection has read the database.
  const isClosed = openState === "closed" || readFileStart(absolutePath, HEADER_BYTES)[JOURNAL_MODE_OFFSET] === 2;
  if (!isClosed && !(await isTrackedByGit(absolutePath))) return;
  if (statRegularFile(`${absolutePath}-wal`) || !isSameSignature(stats, statRegularFile(absolutePath))) return;
  writeFileSync(absolutePath, snapshot.subarray(0, HEADER_BYTES), { flag: "r+" });
}

async function isTrackedByGit(absolutePath: AbsolutePath): Promise<boolean> {
  const repository = findRepository(dirname(absolutePath));
  if (!repository) return false;
  const args = ["--literal-pathspecs", "ls-files", "--error-unmatch", "--", absolutePath];
  return (await runGit(repository.worktreeRoot, args)).kind === "output";
}
