// Long tasks use synchronous calls, which cost a fraction of the asynchronous ones, and yield between time slices.
import { setImmediate as waitForImmediate } from "node:timers/promises";

const SLICE_MS = 2;
let sliceStartMs = 0;
let isSliceActive = false;

function startSlice(): void {
  sliceStartMs = performance.now();
  if (isSliceActive) return;
  isSliceActive = true;
  setImmediate(() => {
    isSliceActive = false;
  });
}

/** Returns true if the time slice of this event loop iteration has expired: the caller should `yieldToEventLoop`. */
export function shouldYield(): boolean {
  if (!isSliceActive) startSlice();
  return performance.now() - sliceStartMs > SLICE_MS;
}

export async function yieldToEventLoop(): Promise<void> {
  // Otherwise a tool call that arrives during a background scan would find the slice expired, and wait for the next one.
  isSliceActive = false;
  await waitForImmediate();
  startSlice();
}

/** Runs tasks sequentially. A task's error rejects its own promise and does not cancel later tasks. */
export class TaskQueue {
  #tail: Promise<unknown> = Promise.resolve();

  run<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#tail.then(task);
    this.#tail = result.catch(() => undefined);
    return result;
  }

  async waitUntilIdle(): Promise<void> {
    await this.#tail;
  }
}
