// The third phase of a refresh: reads the files that the walk found, stores their content, and updates the tree.

import { isDeepStrictEqual } from "node:util";
import { isDatabase, isSameVersion } from "../history/version.ts";
import type { BlobWriter } from "../store/blob-writer.ts";
import type { HashList } from "../store/hash-list.ts";
import { allocateScratchBuffer } from "../util/bytes.ts";
import { formatError } from "../util/errors.ts";
import { shouldYield, yieldToEventLoop } from "../util/scheduler.ts";
import { isRacy, isSameSignature, lstatIfExists } from "../util/stat-signature.ts";
import { createUncapturedVersion, type PathState, readPathState } from "../workspace/path-state.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { getPath } from "./mirror-tree.ts";
import type { ReadAheadResult } from "./read-ahead.ts";
import { isOverBudget } from "./tree.ts";
import { FileEntry, TreeEntry } from "./tree-entry.ts";
import type { FileState, MirrorContext, PendingRead, RefreshMode } from "./tree-update.ts";
import type { Observation, TreeUpdater } from "./tree-updater.ts";

const SCRATCH_BUFFER_BYTES = 32 * 2 ** 20;
/** For fewer files, workers save little time, and their load on the cores lengthens the pauses of Pi's garbage collector. */
export const MIN_READ_AHEAD_COUNT = 16_000;
const PROGRESS_STEP = 16;

export class ContentIngester {
  /** Why the content of a recorded change could not be stored, if it could not. */
  storeErrorDetail: string | undefined;
  /** The former inodes of stored files that were replaced with equal content, which is no difference. */
  readonly replacedInodes: number[] = [];
  readonly #context: MirrorContext;
  readonly #mode: RefreshMode;
  readonly #updater: TreeUpdater;
  readonly #hashList: HashList;

  constructor(context: MirrorContext, mode: RefreshMode, updater: TreeUpdater, hashList: HashList) {
    this.#context = context;
    this.#mode = mode;
    this.#updater = updater;
    this.#hashList = hashList;
  }

  async ingest(pendingReads: PendingRead[]): Promise<void> {
    if (pendingReads.length === 0) return;
    const { workspace, tree, pendingPaths, signal, onProgress } = this.#context;
    const largestSize = pendingReads.reduce((size, read) => Math.max(size, read.size), 0);
    using scratchBuffer = allocateScratchBuffer(Math.min(largestSize, SCRATCH_BUFFER_BYTES));
    await using writer = workspace.store.blobs.createWriter(this.#hashList);
    let doneCount = 0;
    for await (const batch of await this.#startReading(pendingReads)) {
      for (const [read, state] of batch) {
        if (shouldYield()) await yieldToEventLoop();
        signal.throwIfAborted();
        await this.#ingestFile(read, state ?? (await this.#readFile(read, scratchBuffer)), writer);
        if (++doneCount % PROGRESS_STEP === 0) onProgress(doneCount, pendingReads.length);
      }
    }
    await writer.finish().catch((error: unknown) => this.#handleStoreError(error));
    for (const read of this.storeErrorDetail === undefined ? [] : pendingReads) {
      tree.markRacy(read);
      pendingPaths.add(getPath(read));
    }
  }

  async #startReading(reads: PendingRead[]): Promise<AsyncIterable<ReadAheadResult[]> | ReadAheadResult[][]> {
    if (reads.length < MIN_READ_AHEAD_COUNT) return [reads.map((read) => [read, undefined])];
    const { readAhead } = await import("./read-ahead.ts");
    return readAhead(this.#context.workspace, reads);
  }

  async #readFile(read: PendingRead, scratchBuffer: Buffer): Promise<FileState> {
    const { workspace } = this.#context;
    const before = getKnownFile(read);
    const absolutePath = workspace.toDirectoryPrefix(read.parent.path) + read.name;
    // A file that the user has made unreadable stays so. One that a command has, or that is stored already, is read.
    const mayUnlock =
      before?.version.kind === "file" || (this.#mode === "recording" && before?.ctimeMs !== read.observedCtimeMs);
    const maxBytes = read.isOverBudget ? -1 : workspace.maxFileBytes;
    const options = { scratchBuffer, mayUnlock, mayHaveSidecar: read.mayHaveSidecar };
    return adjustState(await readPathState(absolutePath, maxBytes, options), read);
  }

  async #ingestFile(read: PendingRead, state: FileState, writer: BlobWriter): Promise<void> {
    const { workspace, pendingPaths } = this.#context;
    const before = getKnownFile(read);
    const { version, bytes } = state;

    // The path can become readable without any event, as when a lock on a database is released.
    if (version.kind === "uncaptured" && state.isRacy) pendingPaths.add(getPath(read));

    const entry = version.kind === "absent" ? undefined : createFileEntry(state, read.isIgnored);
    // Such a path is read at every refresh, and must not add a row to the log each time.
    if (version.kind === "uncaptured" && isDeepStrictEqual(before, entry)) return;
    const isReported = this.#mode !== "build" && !read.isNewlyTracked && isChange(before, entry);
    // A new ignored file is not recorded, so only the mirror keeps it.
    const isForHistory = isReported && this.#mode === "recording" && (before !== undefined || !read.isIgnored);
    if (version.kind === "file" && bytes && this.storeErrorDetail === undefined)
      await writer.add(bytes, version.hash, isForHistory).catch((error: unknown) => this.#handleStoreError(error));
    if (!isReported && before?.version.kind === "file" && before.ino !== entry?.ino)
      this.replacedInodes.push(before.ino);
    const observation = isReported ? createObservation(read, state, entry, workspace) : undefined;
    this.#updater.replaceEntry(read, entry, observation);
  }

  /** A recording goes on, because the deletions that it finds can still be restored. */
  #handleStoreError(error: unknown): void {
    if (this.#mode !== "recording") throw error;
    this.storeErrorDetail ??= formatError(error);
  }
}

function getKnownFile({ parent, name }: PendingRead): FileEntry | undefined {
  const known = parent.children.get(name);
  return known?.kind === "file" ? known : undefined;
}

/** With equal stats, a change between stored and uncaptured is one of the mirror, such as an eviction, not of the file. */
function isChange(before: FileEntry | undefined, after: FileEntry | undefined): boolean {
  if (!before || !after) return true;
  if (isSameVersion(before.version, after.version)) return false;
  if (before.version.kind === after.version.kind || !isSameSignature(before, after)) return true;
  // A commit in WAL mode leaves the stats of the database file equal.
  return !isOverBudget(before) && !isOverBudget(after) && before.databaseSignature !== after.databaseSignature;
}

function adjustState(state: PathState, read: PendingRead): PathState {
  const { version, stats } = state;
  // Another process replaced the file with a directory after the walk. The next walk enters it.
  if (version.kind === "directory")
    return { version: createUncapturedVersion({ code: "changedWhileRead" }, undefined), isRacy: true };
  if (!read.isOverBudget || !stats) return state;
  return { version: createUncapturedVersion({ code: "overBudget" }, stats), stats, isRacy: isRacy(stats) };
}

function createFileEntry({ version, stats, isRacy, databaseSignature }: FileState, isIgnored: boolean): FileEntry {
  const entry = new FileEntry(version, stats);
  entry.isIgnored = isIgnored;
  entry.isRacy = isRacy;
  entry.hasHardLinks = stats !== undefined && stats.nlink > 1;
  entry.databaseSignature = databaseSignature;
  return entry;
}

function createObservation(
  read: PendingRead,
  state: FileState,
  entry: FileEntry | undefined,
  workspace: Workspace,
): Observation {
  const { version, stats, originalCtimeMs } = state;
  const after = entry && originalCtimeMs ? new TreeEntry(version, { ...entry, ctimeMs: originalCtimeMs }) : entry;
  const walMtimeMs = isDatabase(version)
    ? (lstatIfExists(`${workspace.toAbsolutePath(getPath(read))}-wal`)?.mtimeMs ?? 0)
    : 0;
  return { after, isIgnored: read.isIgnored, observedCtimeMs: Math.max(read.observedCtimeMs, walMtimeMs), stats };
}
