// The index at the end of a pack: a block table, entries sorted by hash, and a footer. docs/store.md has the layout.
// It is searched in its encoded form, so an entry costs 48 bytes of memory and no time to parse.
import { crc32 } from "node:zlib";
import { shouldYield, yieldToEventLoop } from "../../util/scheduler.ts";
import type { Hash } from "../../util/types.ts";
import { MAX_CHUNK_BYTES } from "./chunker.ts";

export const HASH_BYTES = 32;
const FOOTER_BYTES = 16;
const BLOCK_ROW_BYTES = 12;
const ENTRY_BYTES = HASH_BYTES + 16;
/** A bucket of a full pack holds 4 entries on average, so it is searched linearly. */
const BUCKET_BITS = 12;
const MAGIC = Buffer.from("RTP2").readUInt32BE(0);

export interface BlockRow {
  position: number;
  length: number;
  checksum: number;
}

export interface PackEntry {
  hash: Hash;
  blockIndex: number;
  /** Where the content starts in the decompressed block. */
  offset: number;
  size: number;
  /** When history last used the blob, in seconds since the epoch. It is 0 for a chunk and for a mirror's content. */
  usedAtSeconds: number;
}

/** Returns true if the entry's block is the list of its chunks' hashes instead of its content. */
export function isChunked(entry: { size: number }): boolean {
  return entry.size > MAX_CHUNK_BYTES;
}

export function encodeHashes(hashes: Hash[]): Buffer {
  return Buffer.from(hashes.join(""), "hex");
}

/** Ignores an incomplete last hash. */
export function* decodeHashes(bytes: Buffer): Generator<Hash> {
  for (let end = HASH_BYTES; end <= bytes.length; end += HASH_BYTES) yield bytes.toString("hex", end - HASH_BYTES, end);
}

/** Returns the index with its footer. */
export async function encodePackIndex(blocks: BlockRow[], entries: PackEntry[]): Promise<Buffer> {
  const bytes = Buffer.alloc(blocks.length * BLOCK_ROW_BYTES + entries.length * ENTRY_BYTES + FOOTER_BYTES);
  let offset = 0;
  const writeNumbers = (...values: number[]): void => {
    for (const value of values) offset = bytes.writeUInt32BE(value, offset);
  };
  for (const { position, length, checksum } of blocks) writeNumbers(position, length, checksum);
  // One sort of all entries would block the event loop for 20 ms, so each first digit is sorted separately.
  const groups = Map.groupBy(entries, ({ hash }) => hash.charCodeAt(0));
  for (const [, group] of [...groups].sort(([a], [b]) => a - b)) {
    if (shouldYield()) await yieldToEventLoop();
    for (const entry of group.sort((a, b) => (a.hash < b.hash ? -1 : 1))) {
      offset += bytes.write(entry.hash, offset, "hex");
      writeNumbers(entry.blockIndex, entry.offset, entry.size, entry.usedAtSeconds);
    }
  }
  writeNumbers(blocks.length, entries.length);
  writeNumbers(crc32(bytes.subarray(0, offset)), MAGIC);
  return bytes;
}

/** Most lookups miss in most packs. These dense arrays answer them without touching the entries. */
interface LookupTable {
  /** The first 32 bits of each entry's hash. */
  prefixes: Uint32Array;
  /** For each value of a hash's first bits, the index of the first entry with that value or a higher one. */
  bucketStarts: Uint32Array;
}

export class PackIndex {
  readonly blockCount: number;
  readonly entryCount: number;
  readonly #bytes: Buffer;
  #lookupTable: LookupTable | undefined;

  private constructor(bytes: Buffer) {
    this.#bytes = bytes;
    this.blockCount = bytes.readUInt32BE(bytes.length - FOOTER_BYTES);
    this.entryCount = bytes.readUInt32BE(bytes.length - FOOTER_BYTES + 4);
  }

  /** `readTail` returns the last `length` bytes of the pack. Returns undefined if the index is corrupt. */
  static read(packSize: number, readTail: (length: number) => Buffer): PackIndex | undefined {
    if (packSize < FOOTER_BYTES) return undefined;
    const footer = readTail(FOOTER_BYTES);
    const length = footer.readUInt32BE(0) * BLOCK_ROW_BYTES + footer.readUInt32BE(4) * ENTRY_BYTES + FOOTER_BYTES;
    if (footer.readUInt32BE(12) !== MAGIC || length > packSize) return undefined;
    const bytes = readTail(length);
    return crc32(bytes.subarray(0, -8)) === footer.readUInt32BE(8) ? new PackIndex(bytes) : undefined;
  }

  /** Returns the index of the entry for `hash`, or -1. `prefix` is the number that its first 8 digits spell. */
  findEntry(hash: Hash, prefix: number): number {
    this.#lookupTable ??= this.#createLookupTable();
    const { prefixes, bucketStarts } = this.#lookupTable;
    const bucket = prefix >>> (32 - BUCKET_BITS);
    const endIndex = bucketStarts[bucket + 1] ?? 0;
    for (let index = bucketStarts[bucket] ?? 0; index < endIndex; index++) {
      if (prefixes[index] === prefix && this.#getHash(index) === hash) return index;
    }
    return -1;
  }

  getEntry(entryIndex: number, hash = this.#getHash(entryIndex)): PackEntry {
    const start = this.#getEntryOffset(entryIndex) + HASH_BYTES;
    return {
      hash,
      blockIndex: this.#bytes.readUInt32BE(start),
      offset: this.#bytes.readUInt32BE(start + 4),
      size: this.#bytes.readUInt32BE(start + 8),
      usedAtSeconds: this.#bytes.readUInt32BE(start + 12),
    };
  }

  getBlock(blockIndex: number): BlockRow {
    const start = blockIndex * BLOCK_ROW_BYTES;
    return {
      position: this.#bytes.readUInt32BE(start),
      length: this.#bytes.readUInt32BE(start + 4),
      checksum: this.#bytes.readUInt32BE(start + 8),
    };
  }

  #createLookupTable(): LookupTable {
    const prefixes = new Uint32Array(this.entryCount);
    const bucketStarts = new Uint32Array(2 ** BUCKET_BITS + 1);
    let nextBucket = 0;
    for (let index = 0; index < this.entryCount; index++) {
      const prefix = this.#bytes.readUInt32BE(this.#getEntryOffset(index));
      prefixes[index] = prefix;
      while (nextBucket <= prefix >>> (32 - BUCKET_BITS)) bucketStarts[nextBucket++] = index;
    }
    return { prefixes, bucketStarts: bucketStarts.fill(this.entryCount, nextBucket) };
  }

  #getEntryOffset(entryIndex: number): number {
    return this.blockCount * BLOCK_ROW_BYTES + entryIndex * ENTRY_BYTES;
  }

  #getHash(entryIndex: number): Hash {
    const start = this.#getEntryOffset(entryIndex);
    return this.#bytes.toString("hex", start, start + HASH_BYTES);
  }
}
