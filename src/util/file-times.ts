import { PLATFORM } from "./platform/traits.ts";

/** Returns how far a file's timestamp can lag behind the clock: a kernel tick, or 2 s where it has whole seconds. */
export function getTimestampTickMs(timestampMs: number): number {
  return (timestampMs % 1000 === 0 ? 2000 : 0) + 2 * PLATFORM.fileClockTickMs;
}

/** Returns true if the event that set a file's `timestampMs` was before `timeMs`, even if the timestamp lagged. */
export function isDefinitelyBefore(timestampMs: number, timeMs: number): boolean {
  return timestampMs + getTimestampTickMs(timestampMs) < timeMs;
}
