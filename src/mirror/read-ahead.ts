// Reads and hashes many files on worker threads, ahead of their use. That overlaps the waits for the disk with each other
// and with compression. Only ordinary files take this way; `readPathState` reads all others, on the main thread.
import { yieldToEventLoop } from "../util/scheduler.ts";
import { isRacy } from "../util/stat-signature.ts";
import { createFileVersion } from "../workspace/path-state.ts";
import { getDatabaseOfSidecar, isSqliteDatabase } from "../workspace/sqlite-files.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { type FileResult, FileWorker } from "./file-worker.ts";
import type { FileState, PendingRead } from "./tree-update.ts";

const WORKER_COUNT = 3;
const BATCH_BYTES = 4 * 2 ** 20;
const MAX_BATCH_LENGTH = 256;

/** The state is undefined if the caller has to read the path itself. */
export type ReadAheadResult = [read: PendingRead, state: FileState | undefined];

/** Yields all of `reads`, in order, a batch at a time. The bytes of a batch are valid until the next is requested. */
export async function* readAhead(workspace: Workspace, reads: PendingRead[]): AsyncGenerator<ReadAheadResult[]> {
  using stack = new DisposableStack();
  const batches = splitIntoBatches(reads);
  const startNextBatch = (reader: BatchReader): void => {
    const { done, value } = batches.next();
    if (!done) runningBatches.push({ reader, results: reader.readBatch(value) });
  };
  const runningBatches: { reader: BatchReader; results: Promise<ReadAheadResult[]> }[] = [];
  for (let count = 0; count < WORKER_COUNT; count++) {
    startNextBatch(stack.use(new BatchReader(workspace)));
    await yieldToEventLoop();
  }
  for (let batch = runningBatches.shift(); batch; batch = runningBatches.shift()) {
    yield await batch.results;
    startNextBatch(batch.reader);
  }
}

/** A worker must not open a file that may belong to an open database: closing it would release this process's locks. */
function isOrdinaryFile({ name, size, isOverBudget, mayHaveSidecar }: PendingRead): boolean {
  return size > 0 && size <= BATCH_BYTES && !isOverBudget && !mayHaveSidecar && !getDatabaseOfSidecar(name);
}

function* splitIntoBatches(reads: PendingRead[]): Generator<PendingRead[]> {
  let [batch, batchBytes]: [PendingRead[], number] = [[], 0];
  for (const read of reads) {
    const size = isOrdinaryFile(read) ? read.size : 0;
    if (batchBytes + size > BATCH_BYTES || batch.length === MAX_BATCH_LENGTH) {
      yield batch;
      [batch, batchBytes] = [[], 0];
    }
    batch.push(read);
    batchBytes += size;
  }
  yield batch;
}

/** One worker and its buffer. */
class BatchReader implements Disposable {
  readonly #workspace: Workspace;
  readonly #worker: FileWorker;
  readonly #buffer = new SharedArrayBuffer(BATCH_BYTES);

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
    this.#worker = new FileWorker(workspace.store.debugLog);
  }

  async readBatch(batch: PendingRead[]): Promise<ReadAheadResult[]> {
    const reads = batch.filter(isOrdinaryFile);
    const paths = reads.map(({ parent, name }) => this.#workspace.toDirectoryPrefix(parent.path) + name);
    const sizes = reads.map(({ size }) => size);
    const results = await this.#worker.readFiles(paths, sizes, this.#buffer);
    const states = new Map<PendingRead, FileState>();
    let offset = 0;
    for (const [index, read] of reads.entries()) {
      const result = results?.[index];
      const bytes = result && Buffer.from(this.#buffer, offset, read.size);
      if (bytes && !isSqliteDatabase(bytes)) states.set(read, createState(result, bytes));
      offset += read.size;
    }
    return batch.map((read) => [read, states.get(read)]);
  }

  [Symbol.dispose](): void {
    this.#worker[Symbol.dispose]();
  }
}

function createState(result: FileResult, bytes: Buffer): FileState {
  const [hash, statTimeMs, mtimeMs, ctimeMs, birthtimeMs, ino, mode, nlink, uid, gid] = result;
  const stats = { size: bytes.length, mtimeMs, ctimeMs, birthtimeMs, ino, mode, nlink, uid, gid };
  return { version: createFileVersion(hash, stats), stats, isRacy: isRacy(stats, statTimeMs), bytes };
}
