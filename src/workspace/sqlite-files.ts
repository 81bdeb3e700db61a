// SQLite's files as they lie on disk: https://www.sqlite.org/fileformat2.html. Nothing here opens a connection.
import { createHash } from "node:crypto";
import { closeSync, constants, openSync, readSync, type Stats } from "node:fs";
import { finishHash } from "../util/bytes.ts";
import { ignoreErrorCodes, UNREACHABLE_CODES } from "../util/errors.ts";
import { removeFile } from "../util/files.ts";
import { formatSignature, isRacy, lstatIfExists } from "../util/stat-signature.ts";
import type { AbsolutePath, Hash } from "../util/types.ts";

export const HEADER_BYTES = 100;
/** Two bytes: 1 in rollback-journal mode, 2 in WAL mode. */
export const JOURNAL_MODE_OFFSET = 18;
const MIN_PAGE_BYTES = 512;

const DATABASE_MAGIC = Buffer.from("SQLite format 3\0");
/** In hexadecimal: the first four bytes of a write-ahead log, or of a rollback journal. */
const SIDECAR_MAGIC = /^(377f068[23]|d9d505f9)$/;
export const SIDECAR_SUFFIXES = ["-wal", "-journal", "-shm"];

/** Header bytes that a backup or a checkpoint rewrites: journal mode, change counter, page count, schema cookie, versions. */
const VOLATILE_HEADER_RANGES = [
  [18, 20],
  [24, 32],
  [40, 44],
  [92, 100],
];

/** Returns true if `bytes`, which are a file's first 16 bytes or more, start as an unencrypted database does. */
export function isSqliteDatabase(bytes: Buffer): boolean {
  return bytes.length >= DATABASE_MAGIC.length && DATABASE_MAGIC.compare(bytes, 0, DATABASE_MAGIC.length) === 0;
}

/** Returns the name of the database that a `-wal`, `-journal` or `-shm` file of this name would belong to. */
export function getDatabaseOfSidecar(name: string): string | undefined {
  const suffix = SIDECAR_SUFFIXES.find((candidate) => name.endsWith(candidate));
  return suffix && name.slice(0, -suffix.length);
}

/** Returns true for a file of SQLite's own, and false for a user's file that only has such a name, like `dev-journal`. */
export function isDatabaseSidecar(absolutePath: AbsolutePath): boolean {
  const databasePath = getDatabaseOfSidecar(absolutePath);
  const stats = databasePath ? statRegularFile(absolutePath) : undefined;
  if (!databasePath || !stats) return false;
  // A `-shm` file is never opened: closing it would release the locks that this process holds on it.
  if (absolutePath.endsWith("-shm")) return stats.size % 32768 === 0 || isDatabaseSidecar(`${databasePath}-wal`);
  const magic = readFileStart(absolutePath, 4).toString("hex");
  return SIDECAR_MAGIC.test(magic) || (/^0*$/.test(magic) && statRegularFile(databasePath) !== undefined);
}

/** Returns true if `absolutePath` has a write-ahead log or a rollback journal. Only `readDatabase` may then open it. */
export function hasDatabaseSidecar(absolutePath: AbsolutePath): boolean {
  return isDatabaseSidecar(`${absolutePath}-wal`) || isDatabaseSidecar(`${absolutePath}-journal`);
}

/** Returns true while a transaction may have overwritten pages: SQLite completes the journal's header just before that. */
export function hasActiveJournal(absolutePath: AbsolutePath): boolean {
  const journalPath = `${absolutePath}-journal`;
  return (
    statRegularFile(journalPath) !== undefined && SIDECAR_MAGIC.test(readFileStart(journalPath, 4).toString("hex"))
  );
}

/** Returns a string that every commit changes, or undefined if the last write is too recent for its timestamp to prove that. */
export function readDatabaseSignature(absolutePath: AbsolutePath): string | undefined {
  const stats = statRegularFile(absolutePath);
  if (!stats) return undefined;
  const walStats = statRegularFile(`${absolutePath}-wal`);
  // The log's ctime is left out: as root, SQLite calls fchown on the log whenever a connection opens it.
  const signatures = walStats ? [stats, { ...walStats, ctimeMs: walStats.mtimeMs }] : [stats];
  if (signatures.some((signature) => isRacy(signature))) return undefined;
  return signatures.map((signature) => `${signature.ino}:${formatSignature(signature)}`).join(" ");
}

/** Call this where a database was deleted or replaced. SQLite would apply a stale log or journal to the next file there. */
export function removeDatabaseSidecars(absolutePath: AbsolutePath): void {
  for (const sidecarPath of listSidecarPaths(absolutePath).filter(isDatabaseSidecar)) removeFile(sidecarPath);
}

function listSidecarPaths(absolutePath: AbsolutePath): AbsolutePath[] {
  return SIDECAR_SUFFIXES.map((suffix) => absolutePath + suffix);
}

/** Returns the length of the pages that the header declares, or undefined if `bytes` cannot hold a whole database. */
export function getDatabaseLength(bytes: Buffer): number | undefined {
  if (bytes.length < MIN_PAGE_BYTES || !isSqliteDatabase(bytes)) return undefined;
  const pageBytes = bytes.readUInt16BE(16) === 1 ? 65536 : bytes.readUInt16BE(16);
  if (pageBytes < MIN_PAGE_BYTES || bytes.length % pageBytes !== 0) return undefined;
  const isPageCountValid = bytes.readUInt32BE(28) > 0 && bytes.readUInt32BE(24) === bytes.readUInt32BE(92);
  const length = isPageCountValid ? bytes.readUInt32BE(28) * pageBytes : bytes.length;
  return length <= bytes.length ? length : undefined;
}

/** Returns the SHA-256 of a database's pages without the volatile header fields. */
export async function computeDatabaseDigest(pages: Buffer): Promise<Hash> {
  const header = Buffer.from(pages.subarray(0, HEADER_BYTES));
  for (const [start, end] of VOLATILE_HEADER_RANGES) header.fill(0, start, end);
  return finishHash(createHash("sha256").update(header), pages.subarray(HEADER_BYTES));
}

export function statRegularFile(absolutePath: AbsolutePath): Stats | undefined {
  const stats = lstatIfExists(absolutePath);
  return stats?.isFile() ? stats : undefined;
}

/** Returns at most `length` bytes, and none if the file is absent or unreadable. */
export function readFileStart(absolutePath: AbsolutePath, length: number): Buffer {
  const buffer = Buffer.alloc(length);
  const flags = constants.O_RDONLY | constants.O_NONBLOCK;
  const fd = ignoreErrorCodes(UNREACHABLE_CODES, () => openSync(absolutePath, flags));
  if (fd === undefined) return buffer.subarray(0, 0);
  try {
    return buffer.subarray(0, readSync(fd, buffer, 0, length, 0));
  } finally {
    closeSync(fd);
  }
}
