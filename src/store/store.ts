import { existsSync } from "node:fs";
import { join } from "node:path";
import { createShortHash } from "../util/bytes.ts";
import { writePrivateFile } from "../util/files.ts";
import type { AbsolutePath } from "../util/types.ts";
import { BlobStore } from "./blob-store.ts";
import { DebugLog } from "./debug-log.ts";
import { createInstanceId } from "./instance-id.ts";
import { InstanceLocks } from "./instance-locks.ts";
import { JournalFiles } from "./journal-files.ts";

interface StoreOptions {
  isDebugEnabled?: boolean;
}

/** One instance's handle on the store, which any number of instances use at once. docs/store.md has the layout. */
export class Store {
  readonly directory: AbsolutePath;
  readonly instanceId: string;
  readonly debugLog: DebugLog;
  readonly blobs: BlobStore;
  readonly journalFiles: JournalFiles;
  readonly instanceLocks: InstanceLocks;
  readonly mirrorsDirectory: AbsolutePath;
  /** Holds the path of every session file that has used the store. */
  readonly registryDirectory: AbsolutePath;
  readonly #closeController = new AbortController();
  #foregroundTaskCount = 0;

  /** Garbage collection keeps every blob that was used since `startMs` for as long as this instance is alive. */
  constructor(directory: AbsolutePath, startMs = Date.now(), { isDebugEnabled = false }: StoreOptions = {}) {
    this.directory = directory;
    this.instanceId = createInstanceId(startMs);
    this.debugLog = new DebugLog(directory, this.instanceId, isDebugEnabled);
    this.blobs = new BlobStore(directory, startMs, { id: this.instanceId, markAlive: () => this.markAlive() });
    this.instanceLocks = new InstanceLocks(directory);
    this.journalFiles = new JournalFiles(directory, () => this.markAlive());
    this.mirrorsDirectory = join(directory, "mirrors");
    this.registryDirectory = join(directory, "sessions");
  }

  get closeSignal(): AbortSignal {
    return this.#closeController.signal;
  }

  /** Whether the user is waiting for a task, so that maintenance should not start. */
  get hasForegroundTask(): boolean {
    return this.#foregroundTaskCount > 0;
  }

  runInForeground<T>(task: () => Promise<T>): Promise<T> {
    this.#foregroundTaskCount++;
    return Promise.try(task).finally(() => this.#foregroundTaskCount--);
  }

  /** Tells other instances that this one is alive, in which workspace, and which file holds its records. */
  async register(sessionFile: AbsolutePath | undefined, workspaceRoot?: AbsolutePath): Promise<void> {
    this.journalFiles.create(this.instanceId, workspaceRoot);
    if (!sessionFile) return;
    const entryPath = join(this.registryDirectory, createShortHash(sessionFile));
    if (!existsSync(entryPath)) await writePrivateFile(entryPath, Buffer.from(sessionFile));
  }

  /** Returns false only if the instance has certainly ended: it was closed, or its process is gone. */
  isInstanceAlive(instanceId: string): boolean {
    return this.instanceLocks.isAlive(instanceId);
  }

  /** Ends the instance. A journal that is left open is listed as abandoned from then on. */
  close(leaveJournalOpen = false): void {
    this.#closeController.abort();
    this.blobs.close();
    try {
      if (!leaveJournalOpen) this.journalFiles.close(this.instanceId);
    } finally {
      this.instanceLocks.release(this.instanceId);
    }
  }

  /** Call this before creating a file that other instances would delete if this one were not alive. */
  markAlive(): void {
    if (!this.closeSignal.aborted) this.instanceLocks.acquire(this.instanceId);
  }
}
