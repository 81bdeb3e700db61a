import { availableParallelism } from "node:os";
import { joinPath } from "../history/paths.ts";
import { shouldYield, yieldToEventLoop } from "../util/scheduler.ts";
import { isSameSignature } from "../util/stat-signature.ts";
import type { AbsolutePath, WorkspacePath } from "../util/types.ts";
import { RULE_FILE_NAMES } from "../workspace/directory-rules.ts";
import { isFileUnchanged, tryLstat } from "./file-system.ts";
import { FileWorker } from "./file-worker.ts";
import type { DirectoryEntry } from "./tree.ts";
import type { MirrorContext } from "./tree-update.ts";

/** A worker is worth its memory only if it gets about this many files. */
export const FILE_COUNT_PER_THREAD = 4000;
const MAX_THREAD_COUNT = 4;
const BATCH_FILE_COUNT = 500;
/** A worker waits for its next batch until the main thread yields. */
const FILE_COUNT_PER_YIELD = 64;

interface ScannedDirectory {
  directory: DirectoryEntry;
  prefix: string;
  fileNames: string[];
}

/** Scans on the main thread and, in a large workspace, on workers too, which it keeps for the next scan. */
export class StatScanner implements Disposable {
  readonly #context: MirrorContext;
  readonly #workers: FileWorker[] = [];

  constructor(context: MirrorContext) {
    this.#context = context;
  }

  /** Starts the workers that a scan would use, so that it need not wait for that. */
  startWorkers(): void {
    const workerCount = getThreadCount(this.#context) - 1;
    while (this.#workers.length < workerCount) {
      const worker = new FileWorker(this.#context.workspace.store.debugLog);
      worker.start();
      this.#workers.push(worker);
    }
  }

  /** Returns the paths that may differ from the tree, by one `lstat` for each. A failure makes a path dirty. */
  async scanForDirtyPaths(): Promise<WorkspacePath[]> {
    const context = this.#context;
    const dirtyPaths: WorkspacePath[] = [];
    // Every thread takes its next batch from this one iterator.
    const batches = splitIntoBatches(context);
    const scanBatches = async (worker?: FileWorker): Promise<void> => {
      for (const batch of batches) await scanBatch(context, batch, worker, dirtyPaths);
    };
    this.startWorkers();
    await Promise.all([...this.#workers.map(scanBatches), scanBatches()]);
    return dirtyPaths;
  }

  [Symbol.dispose](): void {
    for (const worker of this.#workers) worker[Symbol.dispose]();
  }
}

/** With a watcher, scans run in the background, where workers would only add CPU time. */
function getThreadCount({ tree, watcher }: MirrorContext): number {
  const fileCount = watcher?.isActive ? 0 : tree.trackedUsage.fileCount + tree.ignoredFileCount;
  return Math.min(Math.floor(fileCount / FILE_COUNT_PER_THREAD), MAX_THREAD_COUNT, availableParallelism());
}

function* splitIntoBatches({ workspace, tree }: MirrorContext): Generator<ScannedDirectory[]> {
  let [batch, pathCount]: [ScannedDirectory[], number] = [[], 0];
  for (const directory of tree.walkDirectories()) {
    const fileNames = directory.children.listFileNames();
    batch.push({ directory, prefix: workspace.toDirectoryPrefix(directory.path), fileNames });
    pathCount += fileNames.length + 1;
    if (pathCount < BATCH_FILE_COUNT) continue;
    yield batch;
    [batch, pathCount] = [[], 0];
  }
  yield batch;
}

async function scanBatch(
  context: MirrorContext,
  batch: ScannedDirectory[],
  worker: FileWorker | undefined,
  dirtyPaths: WorkspacePath[],
): Promise<void> {
  const getSignature = await worker?.statFiles(batch.map(({ prefix, fileNames }) => [prefix, fileNames]));
  let fileIndex = 0;
  for (const { directory, prefix, fileNames } of batch) {
    if (isDirectoryDirty(context, directory, prefix)) dirtyPaths.push(directory.path);
    for (const name of fileNames) {
      const isUnchanged = getSignature && directory.children.hasSignature(name, getSignature(fileIndex));
      if (!isUnchanged && isFileDirty(directory, name, prefix + name)) dirtyPaths.push(joinPath(directory.path, name));
      if (++fileIndex % FILE_COUNT_PER_YIELD === 0 && (!getSignature || shouldYield())) await yieldToEventLoop();
    }
    if (shouldYield()) await yieldToEventLoop();
    context.signal.throwIfAborted();
  }
}

function isDirectoryDirty({ workspace }: MirrorContext, directory: DirectoryEntry, prefix: string): boolean {
  // An ignore file can be excluded itself, or be a symlink, and then no entry shows that it has changed.
  if (!workspace.isLocal || directory.isRacy || RULE_FILE_NAMES.some((name) => directory.children.has(name)))
    return true;
  const result = tryLstat(prefix);
  return result.kind !== "found" || !isSameSignature(result.stats, directory);
}

function isFileDirty({ children }: DirectoryEntry, name: string, path: AbsolutePath): boolean {
  const result = tryLstat(path);
  if (result.kind !== "found") return true;
  if (children.hasSignature(name, result.stats)) return false;
  const entry = children.get(name);
  return entry?.kind !== "file" || !isFileUnchanged(entry, result.stats, path);
}
