import type { Hash } from "../util/types.ts";
import type { LooseBlobs } from "./loose-blobs.ts";
import type { PackSet } from "./packs/pack-set.ts";

/**
 * Notices cheaply that stored content has disappeared. Every pack is checked, but of the loose blobs only the first and
 * the last that were used since the previous check: users delete the directory, not single blobs.
 */
export class LossDetector {
  readonly #looseBlobs: LooseBlobs;
  readonly #packSet: PackSet;
  #firstHash: Hash | undefined;
  #lastHash: Hash | undefined;
  #looseLossCount = 0;

  constructor(looseBlobs: LooseBlobs, packSet: PackSet) {
    this.#looseBlobs = looseBlobs;
    this.#packSet = packSet;
  }

  noteLooseBlob(hash: Hash): void {
    this.#firstHash ??= hash;
    this.#lastHash = hash;
  }

  /** Call this before a blob is written: writing a sampled blob again would hide that it had been deleted. */
  noteMissingLooseBlob(hash: Hash): void {
    if (hash === this.#firstHash) this.countLosses();
  }

  countLosses(): number {
    const sampledHashes = [this.#firstHash, this.#lastHash].filter((hash) => hash !== undefined);
    const removedHashes = sampledHashes.filter((hash) => !this.#looseBlobs.stat(hash));
    this.#packSet.refresh();
    if (removedHashes.some((hash) => this.#packSet.findCopies(hash).length === 0)) this.#looseLossCount++;
    this.#firstHash = this.#lastHash = sampledHashes.findLast((hash) => !removedHashes.includes(hash));
    return this.#looseLossCount + this.#packSet.lossCount;
  }
}
