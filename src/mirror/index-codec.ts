// The tree as a sequence of frames: a 32-bit length, then JSON compressed by zstd with a checksum. A wrong row would pass
// for a change of its path, so no frame is used unverified.
import { constants, zstdCompressSync, zstdDecompressSync } from "node:zlib";
import { getBaseName, getParentPath } from "../history/paths.ts";
import type { Version } from "../history/version.ts";
import { shouldYield, yieldToEventLoop } from "../util/scheduler.ts";
import type { WorkspacePath } from "../util/types.ts";
import type { MirrorTree } from "./mirror-tree.ts";
import { DirectoryEntry, type Entry, getOpaqueEntry, type ListingState, type OpaqueReason } from "./tree.ts";
import { FileEntry } from "./tree-entry.ts";

const ROWS_PER_FRAME = 250;
const LENGTH_BYTES = 4;
const ZSTD_OPTIONS = { params: { [constants.ZSTD_c_compressionLevel]: 1, [constants.ZSTD_c_checksumFlag]: 1 } };

type SignatureFields = [size: number, mtimeMs: number, ctimeMs: number, ino: number, mode: number];
type FileFields = [isIgnored: boolean, isRacy: boolean, hasHardLinks: boolean, databaseSignature: string];
type Row =
  | [path: WorkspacePath, kind: "absent"]
  | [path: WorkspacePath, kind: "opaque", reason: OpaqueReason, isDirectory: boolean, ino: number]
  | [path: WorkspacePath, kind: "directory", version: Version, ino: number, isIgnored: boolean, state: ListingState]
  | [path: WorkspacePath, kind: "file", version: Version, ...SignatureFields, ...FileFields];

export interface Frame {
  /** In a log's first frame: the file name of the snapshot that it continues. */
  snapshotName?: string;
  rows?: Row[];
  /** Marks a snapshot's last frame. */
  isLast?: true;
}

export function encodeFrame(frame: Frame): Buffer {
  const payload = zstdCompressSync(JSON.stringify(frame), ZSTD_OPTIONS);
  const length = Buffer.allocUnsafe(LENGTH_BYTES);
  length.writeUInt32LE(payload.length);
  return Buffer.concat([length, payload]);
}

/** Yields undefined for a corrupt frame. A truncated last frame, which a kill can leave in a log, is omitted. */
export function* decodeFrames(bytes: Buffer): Generator<Frame | undefined> {
  for (let start = LENGTH_BYTES; start <= bytes.length;) {
    const end = start + bytes.readUInt32LE(start - LENGTH_BYTES);
    if (end > bytes.length) return;
    yield decodeFrame(bytes.subarray(start, end));
    start = end + LENGTH_BYTES;
  }
}

function decodeFrame(payload: Buffer): Frame | undefined {
  try {
    return JSON.parse(zstdDecompressSync(payload).toString());
  } catch {
    return undefined;
  }
}

export function* encodeSnapshot(tree: MirrorTree): Generator<Buffer> {
  yield* encodeEntries([["", tree.root]]);
  yield* encodeEntries(tree.walk());
  yield encodeFrame({ isLast: true });
}

/** `entries` must list each directory before its children. */
export function* encodeEntries(entries: Iterable<[WorkspacePath, Entry | undefined]>): Generator<Buffer> {
  let rows: Row[] = [];
  for (const [path, entry] of entries) {
    if (rows.push(encodeRow(path, entry)) < ROWS_PER_FRAME) continue;
    yield encodeFrame({ rows });
    rows = [];
  }
  if (rows.length > 0) yield encodeFrame({ rows });
}

function encodeRow(path: WorkspacePath, entry: Entry | undefined): Row {
  if (!entry) return [path, "absent"];
  if (entry.kind === "opaque") return [path, "opaque", entry.reason, entry.isDirectory, entry.ino];
  const { version, size, mtimeMs, ctimeMs, ino, mode, isIgnored } = entry;
  if (entry.kind === "directory") return [path, "directory", version, ino, isIgnored, entry.listingState];
  const { isRacy, hasHardLinks, databaseSignature = "" } = entry;
  return [path, "file", version, size, mtimeMs, ctimeMs, ino, mode, isIgnored, isRacy, hasHardLinks, databaseSignature];
}

/** Applies the frames of a snapshot or log to `tree`. Returns the last frame, or undefined if it stopped at a corrupt one. */
export async function loadFrames(tree: MirrorTree, bytes: Buffer, signal: AbortSignal): Promise<Frame | undefined> {
  let frame: Frame | undefined;
  for (frame of decodeFrames(bytes)) {
    if (!frame) break;
    for (const row of frame.rows ?? []) {
      if (shouldYield()) await yieldToEventLoop();
      applyRow(tree, row);
    }
    signal.throwIfAborted();
  }
  return frame;
}

function applyRow(tree: MirrorTree, row: Row): void {
  const [path] = row;
  const known = row[1] === "directory" ? tree.getDirectory(path) : undefined;
  const entry = decodeRow(row, known);
  const parent = tree.getDirectory(getParentPath(path));
  if (parent && !known) tree.set({ parent, name: getBaseName(path) }, entry);
}

/** A row for `knownDirectory` updates it in place, which keeps its children. */
function decodeRow(row: Row, knownDirectory: DirectoryEntry | undefined): Entry | undefined {
  switch (row[1]) {
    case "absent":
      return undefined;
    case "opaque":
      return getOpaqueEntry(row[2], row[3], row[4]);
    case "directory": {
      const [path, , version, ino, isIgnored, listingState] = row;
      const directory = knownDirectory ?? new DirectoryEntry(path, version);
      return Object.assign(directory, { version, ino, isIgnored, listingState });
    }
    case "file": {
      const [, , version, size, mtimeMs, ctimeMs, ino, mode, isIgnored, isRacy, hasHardLinks, databaseSignature] = row;
      const entry = new FileEntry(version, { size, mtimeMs, ctimeMs, ino, mode });
      return Object.assign(entry, {
        isIgnored,
        isRacy,
        hasHardLinks,
        databaseSignature: databaseSignature || undefined,
      });
    }
  }
}
