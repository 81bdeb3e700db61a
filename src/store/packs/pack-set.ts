// One instance's view of the packs in the store. It is refreshed on demand, because other instances add and remove packs.
import { lstatSync } from "node:fs";
import { basename, join } from "node:path";
import { hashBytes } from "../../util/bytes.ts";
import {
  createFileError,
  hasErrorCode,
  ignoreErrorCodes,
  NOT_FOUND_CODES,
  UNREADABLE_CODES,
} from "../../util/errors.ts";
import { listDirectory, renameFile } from "../../util/files.ts";
import { shouldYield, yieldToEventLoop } from "../../util/scheduler.ts";
import { lstatIfExists } from "../../util/stat-signature.ts";
import type { AbsolutePath, Hash } from "../../util/types.ts";
import { BlockCache } from "./block-cache.ts";
import { findCopies, PACK_NAME, Pack, type PackedObject } from "./pack.ts";
import { isChunked } from "./pack-index.ts";

/** Collection gives a pack this suffix while it checks that no instance has started to use the pack. */
export const RETIRED_SUFFIX = ".retired";

export class PackSet {
  readonly directory: AbsolutePath;
  readonly blockCache = new BlockCache();
  /** Every pack in which this instance has found a corrupt index or block. */
  readonly corruptPaths = new Set<AbsolutePath>();
  /** Called once for each path that is added to `corruptPaths`. */
  onCorruptPack: ((path: AbsolutePath) => void) | undefined;
  /** Increases whenever content that this instance could see may have disappeared. */
  lossCount = 0;
  #packs: Pack[] = [];
  #readError: Error | undefined;
  readonly #corruptIndexMtimes = new Map<AbsolutePath, number>();

  constructor(storeDirectory: AbsolutePath) {
    this.directory = join(storeDirectory, "packs");
  }

  /** The packs as of the last refresh, oldest first. */
  get packs(): readonly Pack[] {
    return this.#packs;
  }

  /** Reads the directory again. `packs` becomes a new array only if a pack was added, removed or modified. */
  refresh(): void {
    const [previous, current] = [new Set(this.#packs), new Set(this.#openPacks())];
    if (previous.symmetricDifference(current).size === 0) return;
    this.#packs = [...current];
    if ([...previous.difference(current)].some((pack) => this.#hasLostContent(pack))) this.lossCount++;
  }

  /** Throws if the last refresh skipped an unreadable pack, which may name content in other packs. */
  throwIfUnreadable(): void {
    if (this.#readError) throw this.#readError;
  }

  /** Returns every entry for `hash`, intact or not, without a system call. */
  findCopies(hash: Hash): PackedObject[] {
    return findCopies(this.#packs, hash);
  }

  /** Returns an intact entry for `hash`, followed by one for each of its chunks, or undefined if any is lacking. */
  async findIntactObjects(hash: Hash, trustsSeal = false): Promise<PackedObject[] | undefined> {
    const root = this.findIntactCopy(hash, trustsSeal);
    if (!root || !isChunked(root)) return root && [root];
    const chunkHashes = ignoreErrorCodes(UNREADABLE_CODES, () => root.pack.readChunkHashes(root));
    const objects = [root];
    for (const chunkHash of chunkHashes ?? []) {
      if (shouldYield()) await yieldToEventLoop();
      const chunk = this.findIntactCopy(chunkHash, trustsSeal);
      if (!chunk) return undefined;
      objects.push(chunk);
    }
    return chunkHashes && objects;
  }

  findIntactCopy(hash: Hash, trustsSeal = false): PackedObject | undefined {
    return this.findCopies(hash).findLast(({ pack, blockIndex }) => pack.isBlockIntact(blockIndex, trustsSeal));
  }

  /**
   * Returns the verified content, which may be a view of a cached block, or undefined if it is missing or corrupt.
   * Throws if a pack cannot be read.
   */
  async read(hash: Hash): Promise<Buffer | undefined> {
    for (;;) {
      const packs = this.#packs;
      const bytes = await this.#assemble(hash);
      if (bytes && (await hashBytes(bytes)) === hash) return bytes;
      this.refresh();
      if (packs === this.#packs) return undefined;
    }
  }

  async #assemble(hash: Hash): Promise<Buffer | undefined> {
    const copies = this.findCopies(hash);
    const size = copies[0]?.size;
    if (size === undefined) return undefined;
    if (!isChunked({ size })) return this.#readUnchunked(copies);
    const chunkHashes = readAnyCopy(copies, (copy) => copy.pack.readChunkHashes(copy));
    if (!chunkHashes) return undefined;
    const bytes = Buffer.allocUnsafe(size);
    let offset = 0;
    for (const chunkHash of chunkHashes) {
      if (shouldYield()) await yieldToEventLoop();
      const chunk = this.#readUnchunked(this.findCopies(chunkHash));
      if (!chunk) return undefined;
      offset += chunk.copy(bytes, offset);
    }
    return bytes;
  }

  #readUnchunked(copies: PackedObject[]): Buffer | undefined {
    return readAnyCopy(copies, (copy) => this.blockCache.read(copy));
  }

  #openPacks(): Pack[] {
    this.#readError = undefined;
    const knownPacks = new Map(this.#packs.map((pack) => [pack.path, pack]));
    const packs: Pack[] = [];
    for (const name of this.#listPackNames()) {
      const path = join(this.directory, name);
      try {
        const pack = this.#openPack(path, knownPacks.get(path));
        if (pack) packs.push(pack);
      } catch (error) {
        // Another instance merged this pack into one that our listing predates.
        if (hasErrorCode(error, "ENOENT")) return this.#openPacks();
        if (!hasErrorCode(error, ...UNREADABLE_CODES)) throw error;
        this.#readError = createFileError("cannot read the pack", path, error);
      }
    }
    return packs;
  }

  #openPack(path: AbsolutePath, knownPack: Pack | undefined): Pack | undefined {
    // For a missing pack, `lstatSync` throws the ENOENT that `#openPacks` handles.
    const stats = lstatIfExists(path) ?? lstatSync(path);
    if (knownPack?.isUnchanged(stats)) return knownPack;
    if (!stats.isFile() || this.#corruptIndexMtimes.get(path) === stats.mtimeMs) return undefined;
    const pack = Pack.open(path, stats, () => this.#noteCorruption(path));
    if (!pack) {
      this.#corruptIndexMtimes.set(path, stats.mtimeMs);
      this.#noteCorruption(path);
    } else if (knownPack && !pack.isSealed) {
      // Something wrote to the file, so any of its blocks may be corrupt.
      this.lossCount++;
    }
    return pack;
  }

  /** Also restores retired packs: this instance may need their content, and their collector may have been killed. */
  #listPackNames(): string[] {
    const names = new Set<string>();
    for (const fileName of listDirectory(this.directory)) {
      const name = basename(fileName, RETIRED_SUFFIX);
      if (!PACK_NAME.test(name)) continue;
      if (name !== fileName) restoreRetiredPack(join(this.directory, name));
      names.add(name);
    }
    return [...names].sort();
  }

  #hasLostContent(removedPack: Pack): boolean {
    const successor = this.#packs.find(({ path }) => path === removedPack.path);
    return !successor && removedPack.listObjects().some(({ hash }) => this.findCopies(hash).length === 0);
  }

  #noteCorruption(path: AbsolutePath): void {
    this.lossCount++;
    if (this.corruptPaths.has(path)) return;
    this.corruptPaths.add(path);
    this.onCorruptPack?.(path);
  }
}

/** Does nothing if the retired pack is gone: another instance has restored it, or its collector has deleted it. */
export function restoreRetiredPack(packPath: AbsolutePath): void {
  ignoreErrorCodes(NOT_FOUND_CODES, () => renameFile(packPath + RETIRED_SUFFIX, packPath));
}

/** Returns the first result of `read`, newest copy first. Throws a read error only if no copy gives a result. */
function readAnyCopy<T>(copies: PackedObject[], read: (copy: PackedObject) => T | undefined): T | undefined {
  let readError: unknown;
  for (const copy of copies.toReversed()) {
    try {
      const result = read(copy);
      if (result) return result;
    } catch (error) {
      readError = error;
    }
  }
  if (readError) throw readError;
  return undefined;
}
