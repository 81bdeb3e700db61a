import { lstatSync, type Stats } from "node:fs";
import { hasErrorCode } from "./errors.ts";
import { getTimestampTickMs } from "./file-times.ts";
import { readExactStats } from "./platform/inodes.mjs";
import type { AbsolutePath } from "./types.ts";

/** The fields of `lstat` that change when a path is modified or replaced. */
export type StatSignature = Pick<Stats, "size" | "mtimeMs" | "ctimeMs" | "ino" | "mode">;

/** Returns undefined if nothing exists, or can exist, at `path`. */
export function lstatIfExists(path: AbsolutePath): Stats | undefined {
  try {
    return readExactStats(lstatSync, path);
  } catch (error) {
    if (hasErrorCode(error, "ENOTDIR", "ENAMETOOLONG", "ELOOP")) return undefined;
    throw error;
  }
}

export function isSameSignature(a: StatSignature | undefined, b: StatSignature | undefined): boolean {
  if (!a || !b) return a === b;
  return (
    a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino && a.mode === b.mode
  );
}

export function formatSignature({ size, mtimeMs, ctimeMs }: StatSignature): string {
  return `${size}:${mtimeMs}:${ctimeMs}`;
}

/**
 * Returns true if a timestamp of the signature is within one tick of `nowMs`. Another process could then write the file
 * again within the same tick, after we have read it, and leave the signature unchanged.
 */
export function isRacy({ ctimeMs, mtimeMs }: StatSignature, nowMs = Date.now()): boolean {
  return nowMs - ctimeMs <= getTimestampTickMs(ctimeMs) || Math.abs(nowMs - mtimeMs) <= getTimestampTickMs(mtimeMs);
}
