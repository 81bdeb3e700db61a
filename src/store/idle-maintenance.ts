// Decides when maintenance runs. The code that does it is imported only then, to keep Pi's start fast.
import { TaskQueue } from "../util/scheduler.ts";
import type { AbsolutePath } from "../util/types.ts";
import type { CollectionOptions } from "./garbage-collection.ts";
import type { Store } from "./store.ts";

/** The store is idle when this instance has stored nothing for so long. */
const IDLE_DELAY_MS = 1000;
const MAX_RETRY_DELAY_MS = 60_000;
const COLLECTION_DELAY_MS = 10_000;

export type MaintenanceEvent =
  | { kind: "storeLarge"; totalBytes: number }
  | { kind: "packCorrupt"; path: AbsolutePath }
  | { kind: "failed"; error: unknown };

/** Maintains the store in the background until `options.signal` aborts or the store is closed. It keeps no process alive. */
export function startIdleMaintenance(
  store: Store,
  options: CollectionOptions,
  onEvent: (event: MaintenanceEvent) => void,
): void {
  const signal = AbortSignal.any([options.signal, store.closeSignal]);
  const tasks = new TaskQueue();
  let idleTimer: NodeJS.Timeout | undefined;
  let retryDelayMs = IDLE_DELAY_MS;

  const runTask = (task: () => Promise<void>): void => {
    tasks
      .run(async () => {
        signal.throwIfAborted();
        await task();
      })
      .catch((error: unknown) => signal.aborted || onEvent({ kind: "failed", error }));
  };
  const scheduleCompaction = (delayMs: number): void => {
    clearTimeout(idleTimer);
    idleTimer = setTimeout(runTask, delayMs, compact).unref();
  };
  const compact = async (): Promise<void> => {
    if (store.hasForegroundTask) return scheduleCompaction(IDLE_DELAY_MS);
    const { compactStore } = await import("./maintenance.ts");
    const isComplete = await compactStore(store, signal);
    store.blobs.packSet.blockCache.clear();
    if (!isComplete) scheduleCompaction(retryDelayMs);
    retryDelayMs = isComplete ? IDLE_DELAY_MS : Math.min(2 * retryDelayMs, MAX_RETRY_DELAY_MS);
  };
  const collect = async (): Promise<void> => {
    const { runMaintenance } = await import("./maintenance.ts");
    // An earlier instance may have exited before it could pack its blobs or purge what it had released.
    store.blobs.hasReleasedContent ||= store.blobs.listPurgeRequests().length > 0;
    scheduleCompaction(IDLE_DELAY_MS);
    const totalBytes = await runMaintenance(store, { ...options, signal });
    if (totalBytes) onEvent({ kind: "storeLarge", totalBytes });
  };

  store.blobs.onActivity = () => scheduleCompaction(IDLE_DELAY_MS);
  store.blobs.packSet.onCorruptPack = (path) => signal.aborted || onEvent({ kind: "packCorrupt", path });
  for (const path of store.blobs.packSet.corruptPaths) onEvent({ kind: "packCorrupt", path });
  const collectionTimer = setTimeout(runTask, COLLECTION_DELAY_MS, collect).unref();
  signal.addEventListener("abort", () => {
    store.blobs.onActivity = undefined;
    clearTimeout(idleTimer);
    clearTimeout(collectionTimer);
  });
}
