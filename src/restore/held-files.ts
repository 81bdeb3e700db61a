import { close, openSync } from "node:fs";
import { promisify } from "node:util";
import type { Version } from "../history/version.ts";
import { readTextFile } from "../util/cached-text-file.ts";
import type { AbsolutePath } from "../util/types.ts";
import { READ_FLAGS } from "../workspace/path-state.ts";

const OPEN_FILE_LIMIT = Number(/open files +(\d+)/.exec(readTextFile("/proc/self/limits"))?.[1] ?? 1024);
/** One batch is held while another is closing, which leaves Pi three quarters of its limit. */
const BATCH_SIZE = Math.min(2048, OPEN_FILE_LIMIT / 8);
const closeFile = promisify(close);

/**
 * Freeing a file's blocks can take longer than all the rest of replacing it, and happens in the call that drops the last
 * reference. So a restore holds each file open while it replaces or removes it, and closes it on another thread.
 */
export class HeldFiles {
  #isEnabled: boolean;
  readonly #fds: number[] = [];
  #closing: Promise<unknown> = Promise.resolve();

  /** `isEnabled` must be false where an open file cannot simply be unlinked, as on Windows or NFS. */
  constructor(isEnabled: boolean) {
    this.#isEnabled = isEnabled;
  }

  async waitForCapacity(): Promise<void> {
    if (this.#fds.length < BATCH_SIZE) return;
    await this.#closing;
    this.release();
  }

  /** A database is never held: closing it would release the locks that this process has on it. */
  hold(absolutePath: AbsolutePath, version: Version): void {
    if (!this.#isEnabled || version.kind !== "file" || version.databaseDigest) return;
    try {
      this.#fds.push(openSync(absolutePath, READ_FLAGS));
    } catch {
      // The file is then only slower to replace.
    }
  }

  /** Resolves once the disk space of every held file is free. Later files are not held. */
  async stopHolding(): Promise<void> {
    this.#isEnabled = false;
    await this.#closing;
    this.release();
    await this.#closing;
  }

  release(): void {
    this.#closing = Promise.allSettled(this.#fds.splice(0).map((fd) => closeFile(fd)));
  }
}
