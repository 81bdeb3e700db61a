import type { DebugLog } from "../store/debug-log.ts";
import type { StatSignature } from "../util/stat-signature.ts";
import type { AbsolutePath, Hash } from "../util/types.ts";
import { WorkerThread } from "../util/worker-thread.ts";
import { READ_FLAGS } from "../workspace/path-state.ts";

const SIGNATURE_LENGTH = 5;

/** A tuple, because an object's property names would be copied between threads for each file. */
export type FileResult = [
  hash: Hash,
  statTimeMs: number,
  mtimeMs: number,
  ctimeMs: number,
  birthtimeMs: number,
  ino: number,
  mode: number,
  nlink: number,
  uid: number,
  gid: number,
];

/** A thread that reads and examines files for the mirror. */
export class FileWorker extends WorkerThread {
  constructor(debugLog: DebugLog) {
    super(new URL("file-worker-thread.mjs", import.meta.url), (error) => debugLog.write("fileWorkerFailed", { error }));
  }

  /** Reads the files into `buffer`, one after the other. Only a readable regular file of the expected size has a result. */
  readFiles(
    paths: AbsolutePath[],
    sizes: number[],
    buffer: SharedArrayBuffer,
  ): Promise<(FileResult | undefined)[] | undefined> {
    return this.sendRequest({ kind: "read", paths, sizes, buffer, flags: READ_FLAGS });
  }

  /** Returns a function from the index of a path to its signature, which is all zeros if `lstat` failed. */
  async statFiles(
    directories: [prefix: string, names: string[]][],
  ): Promise<((index: number) => StatSignature) | undefined> {
    const numbers = await this.sendRequest<Float64Array>({ kind: "stat", directories });
    if (!numbers) return undefined;
    return (index) => {
      const getField = (offset: number): number => numbers[index * SIGNATURE_LENGTH + offset] ?? 0;
      return { size: getField(0), mtimeMs: getField(1), ctimeMs: getField(2), ino: getField(3), mode: getField(4) };
    };
  }
}
