import type { Stats } from "node:fs";
import type { Version } from "../history/version.ts";
import { shouldYield, TaskQueue, yieldToEventLoop } from "../util/scheduler.ts";
import type { WorkspacePath } from "../util/types.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { ContentMaintenance } from "./content-maintenance.ts";
import { type Coverage, computeCoverage } from "./coverage.ts";
import type { Difference } from "./difference.ts";
import type { ExternalChanges } from "./external-changes.ts";
import { isFileUnchanged, tryLstat } from "./file-system.ts";
import { createFilePath, getMirrorDirectory, MirrorFiles } from "./mirror-files.ts";
import type { MirrorTree } from "./mirror-tree.ts";
import { type RefreshResult, refreshTree } from "./refresh.ts";
import { StatScanner } from "./stat-scan.ts";
import { createMirrorContext, type MirrorContext, type RefreshMode } from "./tree-update.ts";
import { Watcher } from "./watcher.ts";

interface MirrorOptions extends Pick<MirrorContext, "coveredPath" | "limits" | "onProgress"> {
  shouldWatch: boolean;
  externalChanges: ExternalChanges;
}

export interface CollectedChanges {
  differences: Difference[];
  /** The `.git` entries that were deleted. No record may name them, so they are not among the differences. */
  deletedRepositoryPaths: WorkspacePath[];
  /** The former inodes of files that were replaced with equal content. */
  replacedInodes: number[];
  /** The watcher named the paths, so writes that raise no event are still to be found, by `verify`. */
  isFromWatcher: boolean;
}

/** Holds the current content of every tracked and protected file, so that a command's changes can be found and reverted. */
export class Mirror {
  readonly tree: MirrorTree;
  readonly coveredPath: WorkspacePath;
  isBuilt = false;
  /** A command has taken the workspace past the limits. The mirror is of no further use. */
  isOverLimit = false;
  readonly #context: MirrorContext;
  readonly #externalChanges: ExternalChanges;
  readonly #files: MirrorFiles;
  readonly #maintenance: ContentMaintenance;
  readonly #scanner: StatScanner;
  readonly #abortController = new AbortController();
  readonly #queue = new TaskQueue();
  /** While it is not `idle`, the log must keep the tree from before the batch, for recovery after a kill. */
  #batchState: "idle" | "running" | "collected" = "idle";
  #lastCollectionMs = 0;
  #queuedVerification: Promise<void> | undefined;

  constructor(workspace: Workspace, { shouldWatch, externalChanges, ...options }: MirrorOptions) {
    const cookiePath = createFilePath(workspace, getMirrorDirectory(workspace, options.coveredPath), "cookie");
    const watcher = shouldWatch && Watcher.isSupported(workspace) ? new Watcher(workspace, cookiePath) : undefined;
    this.#context = createMirrorContext(workspace, { ...options, watcher, signal: this.#abortController.signal });
    this.#externalChanges = externalChanges;
    this.#files = new MirrorFiles(this.#context);
    this.#maintenance = new ContentMaintenance(this.#context, this.#files);
    this.#scanner = new StatScanner(this.#context);
    this.tree = this.#context.tree;
    this.coveredPath = options.coveredPath;
  }

  get isWatching(): boolean {
    return this.#context.watcher?.isActive === true;
  }

  /** The watcher has seen changes that the tree lacks. */
  get isBehind(): boolean {
    return this.#context.watcher?.hasEvents === true;
  }

  build(): Promise<void> {
    return this.#run("build", async () => {
      await this.#files.loadNewestSnapshot();
      await this.#maintenance.markLostContent();
      // No directory has its rules yet, so the walk examines every path.
      await this.#refresh("build", []);
      await this.#files.save();
      await this.#files.removeUnusedFiles();
      this.isBuilt = true;
      this.finishBatch();
    });
  }

  /** Starts a batch: ingests what others have changed, and saves the tree in case Pi is killed. */
  refreshBaseline(): Promise<void> {
    return this.#run("refreshBaseline", async () => {
      await this.#maintenance.markLostContent();
      await this.#ingestChanges([...(await this.#findDirtyPaths()), ...(await this.#findChangedHardLinks())]);
      await this.#files.save();
      this.#batchState = "running";
    });
  }

  /** Returns what has changed since `refreshBaseline`. The store has retained the content of both sides. */
  collectChanges(): Promise<CollectedChanges> {
    return this.#run("collectChanges", async () => {
      this.#batchState = "collected";
      this.#lastCollectionMs = Date.now();
      const watchedPaths = await this.#context.watcher?.takeDirtyPaths();
      const dirtyPaths = watchedPaths ?? (await this.#scanner.scanForDirtyPaths());
      const result = await this.#refresh("recording", [...dirtyPaths, ...(await this.#findChangedHardLinks())]);
      const { differences, deletedRepositoryPaths, replacedInodes } = result;
      return { differences, deletedRepositoryPaths, replacedInodes, isFromWatcher: watchedPaths !== undefined };
    });
  }

  /** Call it once the batch is recorded, or if no command ran after all. Superseded content is then released. */
  finishBatch(): void {
    this.#batchState = "idle";
    this.#scheduleCompaction();
  }

  /** Ingests what the watcher has seen and saves the tree, so that the next command need not wait for either. */
  catchUp(): Promise<void> {
    return this.#run("catchUp", async () => {
      if (this.#batchState !== "running" && this.isBehind) await this.#ingestChanges(await this.#findDirtyPaths());
      if (this.#batchState === "idle" && this.tree.unsavedPaths?.size) await this.#files.save();
    });
  }

  /** Ingests the writes that raised no event, as through `mmap`. A `refreshBaseline` that follows waits for it. */
  verifyBaseline(): Promise<void> {
    // Prompts that start during a long build share one scan, which starts after all of them.
    this.#queuedVerification ??= this.#run("verifyBaseline", async () => {
      this.#queuedVerification = undefined;
      if (this.#batchState === "running") return;
      const { workspace, watcher } = this.#context;
      if (watcher?.isActive) {
        const watchedPaths = (await watcher.takeDirtyPaths()) ?? [];
        await this.#ingestChanges([...watchedPaths, ...(await this.#scanner.scanForDirtyPaths())]);
      } else {
        this.#scanner.startWorkers();
        // `refreshBaseline` will scan. This applies a changed `.retraceignore` even if no command follows.
        await this.#ingestChanges([workspace.workingPath]);
      }
      this.#scheduleCompaction();
    });
    return this.#queuedVerification;
  }

  /** Returns the changes that raised no event, by a scan that starts after this call. Undefined during a batch. */
  verify(): Promise<Difference[] | undefined> {
    return this.#run("verify", async () => {
      if (this.#batchState === "running") return undefined;
      const scannedPaths = await this.#scanner.scanForDirtyPaths();
      // What the user saved during the scan raised an event, and is ingested first so that it is not returned.
      await this.#ingestChanges(await this.#findDirtyPaths());
      const { differences } = await this.#refresh("recording", scannedPaths);
      const laterDifferences = differences.filter(({ observedCtimeMs }) => observedCtimeMs > this.#lastCollectionMs);
      this.#externalChanges.noteDifferences(laterDifferences, 0);
      this.#scheduleCompaction();
      return differences;
    });
  }

  /** Returns the version of the file at `path` if `stats` prove that it is the one in the tree. */
  getKnownVersion(path: WorkspacePath, stats: Stats): Version | undefined {
    const entry = this.tree.get(path);
    const absolutePath = this.#context.workspace.toAbsolutePath(path);
    const isKnown = entry?.kind === "file" && entry.version.kind !== "uncaptured";
    return isKnown && isFileUnchanged(entry, stats, absolutePath) ? entry.version : undefined;
  }

  /** Returns every path that had the inode `ino` at the last refresh. */
  findHardLinks(ino: number): Promise<WorkspacePath[]> {
    return this.tree.findPathsByInode(new Set([ino]));
  }

  /** Returns the directories that held a `.git` at the last refresh. "" is the workspace root. */
  listRepositoryRoots(): WorkspacePath[] {
    return [...this.#context.indexRevisions.keys()].sort();
  }

  getCoverage(): Promise<Coverage> {
    return this.#run("getCoverage", async () => {
      if (this.#batchState !== "running") await this.#ingestChanges(await this.#findDirtyPaths());
      return computeCoverage(this.tree);
    });
  }

  /** Stops any operation in progress, which then rejects, and releases every watch. It never throws. */
  async close(): Promise<void> {
    this.#maintenance.cancelCompaction();
    if (this.#maintenance.needsPurge && this.isBuilt) await this.#compact();
    this.#abortController.abort();
    this.#context.watcher?.close();
    await this.#queue.run(async () => this.#files.removeLog()).catch(() => {});
    this.#scanner[Symbol.dispose]();
  }

  #run<T>(operation: string, job: () => Promise<T>): Promise<T> {
    return this.#queue.run(async () => {
      this.#context.signal.throwIfAborted();
      const startMs = performance.now();
      try {
        return await job();
      } finally {
        const durationMs = Math.round(performance.now() - startMs);
        this.#context.workspace.store.debugLog.write("mirror", { operation, durationMs, ...this.tree.trackedUsage });
      }
    });
  }

  #scheduleCompaction(): void {
    this.#maintenance.scheduleCompaction(() => this.#compact());
  }

  /** A failure is not reported: the next `refreshBaseline` or start fails in the same way, or does the work again. */
  async #compact(): Promise<void> {
    const isIdle = (): boolean => this.#batchState === "idle" && !this.isOverLimit;
    await this.#run("compact", async () => isIdle() && this.#maintenance.compact()).catch(() => {});
  }

  async #findDirtyPaths(): Promise<Iterable<WorkspacePath>> {
    return (await this.#context.watcher?.takeDirtyPaths()) ?? this.#scanner.scanForDirtyPaths();
  }

  /** A write through a hard link outside the workspace raises no event, so the watcher does not name these paths. */
  async #findChangedHardLinks(): Promise<WorkspacePath[]> {
    const changedPaths: WorkspacePath[] = [];
    for (const path of this.isWatching ? this.tree.hardLinkedPaths : []) {
      if (shouldYield()) await yieldToEventLoop();
      const result = tryLstat(this.#context.workspace.toAbsolutePath(path));
      if (result.kind === "found" && !this.getKnownVersion(path, result.stats)) changedPaths.push(path);
    }
    return changedPaths;
  }

  async #ingestChanges(paths: Iterable<WorkspacePath>): Promise<void> {
    const startMs = Date.now();
    this.#externalChanges.noteDifferences((await this.#refresh("baseline", paths)).differences, startMs);
  }

  async #refresh(mode: RefreshMode, paths: Iterable<WorkspacePath>): Promise<RefreshResult> {
    const result = await refreshTree(this.#context, mode, paths, this.#files.logHashList);
    this.isOverLimit ||= result.isOverLimit;
    this.#maintenance.needsPurge ||= result.hasNewExclusions;
    return result;
  }
}
