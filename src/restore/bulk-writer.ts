// In a large restore, worker threads write the ordinary files while this one reads and verifies the content of the next.
// A file that they do not write stays pending for `WorkspaceWriter`, which handles every case and names failures.
import { availableParallelism } from "node:os";
import { type FileVersion, isDatabase } from "../history/version.ts";
import { lstatIfExists, type StatSignature } from "../util/stat-signature.ts";
import type { AbsolutePath, WorkspacePath } from "../util/types.ts";
import { WorkerThread } from "../util/worker-thread.ts";
import { getTemporaryNames } from "../workspace/temporary-names.ts";
import type { ActionTracker } from "./action-tracker.ts";
import { findInvalidAncestorNow, getDirectoryOf } from "./ancestor-validator.ts";
import type { HeldFiles } from "./held-files.ts";
import type { InPlacePolicy } from "./in-place-policy.ts";
import type { WriteContext } from "./path-operations.ts";
import type { RestoreAction } from "./types.ts";
import type { WorkspaceView } from "./workspace-view.ts";

/** Fewer files are written in less time than it takes to start a worker. */
export const FILE_COUNT_PER_WORKER = 400;
const MAX_BATCH_LENGTH = 64;
const MAX_BATCH_BYTES = 4 * 2 ** 20;

interface ValidDirectory {
  directory: AbsolutePath;
  directoryInode: number;
}

interface FileWrite extends ValidDirectory {
  path: AbsolutePath;
  size: number;
  mode: number;
  /** Undefined for a path that is absent. */
  expectedStat: StatSignature | undefined;
}

interface QueuedWrite {
  action: RestoreAction;
  write: FileWrite;
  bytes: Buffer;
}

interface WorkerSlot {
  worker: WorkerThread;
  temporaryName: string;
  /** Shared with the worker. A buffer for each batch would cause full garbage collections. */
  content: Buffer;
}

/** Returns true if `action` needs no more than a temporary file, one `lstat` and a rename. */
export function isOrdinaryWrite({ present, target, expectedStat, groupPaths }: RestoreAction): boolean {
  const isOrdinary = (version: FileVersion): boolean => !version.owner && !isDatabase(version);
  if (groupPaths || target.kind !== "file" || !isOrdinary(target)) return false;
  return present.kind === "absent" || (present.kind === "file" && isOrdinary(present) && expectedStat !== undefined);
}

/** Its disposal waits for the queued writes. */
export class BulkWriter implements AsyncDisposable {
  readonly #view: WorkspaceView;
  readonly #tracker: ActionTracker;
  readonly #heldFiles: HeldFiles;
  readonly #inPlacePolicy: InPlacePolicy;
  readonly #directories = new Map<WorkspacePath, ValidDirectory | undefined>();
  readonly #queue: QueuedWrite[] = [];
  #queuedByteCount = 0;
  /** Each resolves once its slot's batch is written. The first is the one that has run the longest. */
  readonly #pendingSlots: Promise<WorkerSlot>[];

  constructor(
    { view, recordId, inPlacePolicy }: WriteContext,
    heldFiles: HeldFiles,
    tracker: ActionTracker,
    fileCount: number,
  ) {
    this.#view = view;
    this.#tracker = tracker;
    this.#inPlacePolicy = inPlacePolicy;
    this.#heldFiles = heldFiles;
    const scriptUrl = new URL("bulk-writer-thread.mjs", import.meta.url);
    const workerCount = Math.min(Math.floor(fileCount / FILE_COUNT_PER_WORKER), availableParallelism());
    this.#pendingSlots = getTemporaryNames(recordId)
      .slice(0, workerCount)
      .map((temporaryName) => {
        const worker = new WorkerThread(scriptUrl, (error) => view.debugLog.write("bulkWriterFailed", { error }));
        const content = Buffer.from(new SharedArrayBuffer(MAX_BATCH_BYTES));
        worker.start();
        return Promise.resolve({ worker, temporaryName, content });
      });
  }

  /** Queues `action`, which `isOrdinaryWrite` has accepted. `bytes` are its target's verified content. */
  async addFile(action: RestoreAction, bytes: Buffer): Promise<void> {
    const { present, target, expectedStat } = action;
    if (target.kind !== "file" || bytes.length > MAX_BATCH_BYTES) return;
    if (this.#queue.length === MAX_BATCH_LENGTH || this.#queuedByteCount + bytes.length > MAX_BATCH_BYTES)
      await this.#sendQueue();
    const directory = this.#directories.getOrInsertComputed(getDirectoryOf(action.path), () =>
      this.#validateDirectory(action.path),
    );
    if (!directory) return;
    const path = this.#view.toAbsolutePath(action.path);
    const isReplacement = present.kind === "file" && expectedStat !== undefined;
    if (isReplacement && (await this.#inPlacePolicy.isPreferred(path, present, expectedStat.size, bytes))) return;
    const write = { ...directory, path, size: bytes.length, mode: target.mode, expectedStat };
    this.#queue.push({ action, write, bytes });
    this.#queuedByteCount += bytes.length;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#sendQueue();
    for (const { worker } of await Promise.all(this.#pendingSlots)) worker[Symbol.dispose]();
  }

  #validateDirectory(filePath: WorkspacePath): ValidDirectory | undefined {
    if (findInvalidAncestorNow(this.#view, filePath)) return undefined;
    const directory = this.#view.toAbsolutePath(getDirectoryOf(filePath));
    const stats = lstatIfExists(directory);
    return stats && { directory, directoryInode: stats.ino };
  }

  async #sendQueue(): Promise<void> {
    const slot = await (this.#pendingSlots.shift() as Promise<WorkerSlot>);
    await this.#heldFiles.waitForCapacity();
    this.#pendingSlots.push(this.#writeBatch(slot, this.#queue.splice(0)));
    this.#queuedByteCount = 0;
    // Each batch validates its directories anew.
    this.#directories.clear();
  }

  /** It never rejects. */
  async #writeBatch(slot: WorkerSlot, batch: QueuedWrite[]): Promise<WorkerSlot> {
    const { worker, temporaryName, content } = slot;
    let offset = 0;
    for (const { action, write, bytes } of batch) {
      this.#heldFiles.hold(write.path, action.present);
      offset += bytes.copy(content, offset);
    }
    const writes = batch.map(({ write }) => write);
    const results = await worker.sendRequest<boolean[]>({ writes, content, temporaryName });
    for (const [index, { action }] of batch.entries())
      if (results?.[index]) this.#tracker.setVersion(action.path, action.target);
    return slot;
  }
}
