// File operations for private files: mode 0600, in a directory of mode 0700 that is created again if it was deleted.
import {
  appendFileSync,
  type Dirent,
  fsync,
  mkdirSync,
  opendirSync,
  openSync,
  readdirSync,
  renameSync,
  rmdirSync,
  unlinkSync,
} from "node:fs";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { withFile, writeAll } from "./bytes.ts";
import { hasErrorCode, ignoreErrorCodes, NOT_FOUND_CODES } from "./errors.ts";
import { retryOnBusy, retryOnBusySync } from "./platform/busy-files.ts";
import { PLATFORM } from "./platform/traits.ts";
import type { AbsolutePath } from "./types.ts";

/** Runs `create`. If it fails with ENOENT, creates the parent directory of `path` and runs it again. */
export function withParentDirectory<T>(path: AbsolutePath, create: () => T): T {
  try {
    return create();
  } catch (error) {
    if (!hasErrorCode(error, "ENOENT")) throw error;
    createPrivateDirectory(dirname(path));
    return create();
  }
}

function createPrivateDirectory(directory: AbsolutePath): void {
  mkdirSync(directory, { recursive: true, mode: 0o700 });
}

/** Returns a file descriptor that is open for writing. */
export function createPrivateFile(path: AbsolutePath): number {
  return withParentDirectory(path, () => openSync(path, "w", 0o600));
}

export function appendPrivateFile(path: AbsolutePath, content: string | Buffer): void {
  withParentDirectory(path, () => appendFileSync(path, content, { mode: 0o600 }));
}

/**
 * Replaces `path` atomically with `content`, or with what `content` writes to a file descriptor. The temporary file is
 * named `<path>.<digits>`. With `isDurable`, it is flushed before the rename. `content` can be called again
 * after a failed attempt.
 */
export async function writePrivateFile(
  path: AbsolutePath,
  content: Buffer | ((fd: number) => Promise<void>),
  { isDurable = false } = {},
): Promise<void> {
  const { default: writeFileAtomic } = await import("write-file-atomic");
  const writeContent = Buffer.isBuffer(content) ? (fd: number) => writeAll(fd, content) : content;
  const writeFile = (): Promise<void> => {
    createPrivateDirectory(dirname(path));
    // write-file-atomic makes one `write` call and ignores its byte count, so on a nearly full disk it would rename a
    // truncated file into position. The content is therefore written in its `tmpfileCreated` hook, which it awaits.
    return writeFileAtomic(path, "", {
      mode: 0o600,
      fsync: isDurable,
      tmpfileCreated: (temporaryPath) => withFile(openSync(temporaryPath, "r+"), writeContent),
    });
  };
  // Another instance's collection can remove the directory, which is empty until the temporary file is created.
  await retryOnBusy(() =>
    writeFile().catch((error: unknown) => (hasErrorCode(error, "ENOENT") ? writeFile() : Promise.reject(error))),
  );
}

/** Makes the content of a file survive a power failure, where the file system supports that. */
export async function flushFile(path: AbsolutePath): Promise<void> {
  // Windows flushes only a file that is open for writing.
  const fd = openSync(path, PLATFORM.canFlushReadOnly ? "r" : "r+");
  await withFile(fd, promisify(fsync)).catch((error: unknown) => {
    if (!hasErrorCode(error, "EINVAL", "ENOTSUP", "EROFS")) throw error;
  });
}

/** Makes the names in a directory survive a power failure. Windows has no such call. */
export async function flushDirectory(directory: AbsolutePath): Promise<void> {
  if (PLATFORM.canFlushReadOnly) await flushFile(directory);
}

export function renameFile(source: AbsolutePath, destination: AbsolutePath): void {
  retryOnBusySync(() => renameSync(source, destination));
}

export function removeFile(path: AbsolutePath): void {
  ignoreErrorCodes(NOT_FOUND_CODES, () => retryOnBusySync(() => unlinkSync(path)));
}

export function removeDirectoryIfEmpty(directory: AbsolutePath): void {
  ignoreErrorCodes([...NOT_FOUND_CODES, "ENOTEMPTY", "EEXIST", "EBUSY"], () => rmdirSync(directory));
}

/** Returns no names if `directory` does not exist. */
export function listDirectory(directory: AbsolutePath): string[] {
  return ignoreErrorCodes(NOT_FOUND_CODES, () => readdirSync(directory)) ?? [];
}

/** Reads the entries on demand, so a caller that stops early does not pay for the size of `directory`. */
export function* iterateDirectory(directory: AbsolutePath): Generator<Dirent> {
  using handle = opendirSync(directory, { bufferSize: 256 });
  for (let entry = handle.readSync(); entry; entry = handle.readSync()) yield entry;
}
