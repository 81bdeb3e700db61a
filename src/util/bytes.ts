// Reads, writes and hashes in slices, so that a large file does not block the event loop.
import { createHash, type Hash as Hasher, hash } from "node:crypto";
import { closeSync, fstatSync, openSync, readSync, writeSync } from "node:fs";
import { shouldYield, yieldToEventLoop } from "./scheduler.ts";
import type { AbsolutePath, Hash } from "./types.ts";

const SLICE_BYTES = 2 * 2 ** 20;

export async function hashBytes(bytes: Buffer): Promise<Hash> {
  if (bytes.length <= SLICE_BYTES) return hash("sha256", bytes);
  return finishHash(createHash("sha256"), bytes);
}

/** Adds `bytes` to what `hasher` has already received, and returns the digest. */
export async function finishHash(hasher: Hasher, bytes: Buffer): Promise<Hash> {
  for (let offset = 0; offset < bytes.length; offset += SLICE_BYTES) {
    if (shouldYield()) await yieldToEventLoop();
    hasher.update(bytes.subarray(offset, offset + SLICE_BYTES));
  }
  return hasher.digest("hex");
}

/** Returns 16 hexadecimal digits, for use as a file name or a checksum. */
export function createShortHash(text: string): string {
  return hash("sha256", text).slice(0, 16);
}

/** Returns an uninitialized buffer whose disposal frees it at once, without a wait for the garbage collector. */
export function allocateScratchBuffer(length: number): Buffer & Disposable {
  // With length 0, Node could return a buffer that it shares.
  const buffer = Buffer.allocUnsafeSlow(Math.max(1, length));
  return Object.assign(buffer, { [Symbol.dispose]: () => void buffer.buffer.transfer(0) });
}

/** Runs `action` on the open file descriptor `fd`, then closes it. */
export async function withFile<T>(fd: number, action: (fd: number) => Promise<T>): Promise<T> {
  try {
    return await action(fd);
  } finally {
    closeSync(fd);
  }
}

/** Reads into `buffer` from `position` of the file. Returns the filled part, which is shorter at the end of the file. */
export async function readInto(fd: number, buffer: Buffer, position = 0): Promise<Buffer> {
  for (let offset = 0; offset < buffer.length;) {
    if (offset > 0 && shouldYield()) await yieldToEventLoop();
    const byteCount = readSync(fd, buffer, offset, Math.min(SLICE_BYTES, buffer.length - offset), position + offset);
    if (byteCount === 0) return buffer.subarray(0, offset);
    offset += byteCount;
  }
  return buffer;
}

/** Reads `length` bytes from `position`, or the rest of the file. A failure to open the file is thrown synchronously. */
export function readBytes(path: AbsolutePath, position = 0, length?: number): Promise<Buffer> {
  return withFile(openSync(path, "r"), (fd) =>
    readInto(fd, Buffer.allocUnsafe(length ?? Math.max(0, fstatSync(fd).size - position)), position),
  );
}

/** Writes all of `bytes` at `position`. On a nearly full disk, one `write` call can succeed with only a part. */
export async function writeAll(fd: number, bytes: Buffer, position = 0): Promise<void> {
  for (let offset = 0; offset < bytes.length;) {
    if (offset > 0 && shouldYield()) await yieldToEventLoop();
    offset += writeSync(fd, bytes, offset, Math.min(SLICE_BYTES, bytes.length - offset), position + offset);
  }
}
