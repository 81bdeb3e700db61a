import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { hashBytes } from "../util/bytes.ts";
import { hasErrorCode, UNREADABLE_CODES } from "../util/errors.ts";
import { appendPrivateFile } from "../util/files.ts";
import { shouldYield, yieldToEventLoop } from "../util/scheduler.ts";
import type { AbsolutePath, Hash } from "../util/types.ts";
import { BlobFlusher } from "./blob-flusher.ts";
import { BlobWriter } from "./blob-writer.ts";
import { HashList } from "./hash-list.ts";
import { createInstanceId, listInstanceFiles } from "./instance-id.ts";
import { LooseBlobs } from "./loose-blobs.ts";
import { LossDetector } from "./loss-detector.ts";
import { DeduplicatingWriter } from "./packs/deduplicating-writer.ts";
import { PackSet } from "./packs/pack-set.ts";
import { RetainedList } from "./packs/retained-list.ts";

const PURGE_REQUEST_SUFFIX = ".purge";
/** Among more blobs than this, most are packed. */
const MAX_LOOSE_FIRST_COUNT = 64;

interface BlobStoreInstance {
  id: string;
  /** Called before the instance creates a file that others would delete if it were not alive. */
  markAlive?: () => void;
}

/** Content by SHA-256, loose or packed. Any number of instances may use the same directory at once. */
export class BlobStore {
  readonly looseBlobs: LooseBlobs;
  readonly packSet: PackSet;
  /** Whether a mirror of this instance has released content since maintenance last reset this. */
  hasReleasedContent = false;
  /** Called after each operation that can leave work for maintenance. */
  onActivity: (() => void) | undefined;
  readonly #instance: BlobStoreInstance;
  readonly #retainedList: RetainedList;
  readonly #flusher: BlobFlusher;
  readonly #lossDetector: LossDetector;

  /** Collection keeps what the instance has used since `startMs` for as long as the instance is alive. */
  constructor(storeDirectory: AbsolutePath, startMs: number, instance?: BlobStoreInstance) {
    this.#instance = instance ?? { id: createInstanceId(startMs) };
    this.looseBlobs = new LooseBlobs(storeDirectory, this.#instance.id, startMs);
    this.packSet = new PackSet(storeDirectory);
    this.#retainedList = new RetainedList(this.packSet, this.#instance.id, startMs);
    this.#lossDetector = new LossDetector(this.looseBlobs, this.packSet);
    this.#flusher = new BlobFlusher(this.looseBlobs, this.packSet, this.#retainedList);
  }

  /** Stores `bytes` for history as a loose blob, which is faster than verifying a packed copy. Replaces a corrupt one. */
  async put(bytes: Buffer, knownHash?: Hash): Promise<Hash> {
    const hash = knownHash ?? (await hashBytes(bytes));
    if (!(await this.looseBlobs.retain(hash))) {
      this.#lossDetector.noteMissingLooseBlob(hash);
      await this.looseBlobs.write(bytes, hash);
      this.#flusher.flushInBackground(hash);
    }
    this.#lossDetector.noteLooseBlob(hash);
    this.onActivity?.();
    return hash;
  }

  /** With `mirrorList`, the blobs are added to that list and kept only while a list names them; otherwise as by `put`. */
  createWriter(mirrorList?: HashList): BlobWriter {
    const context = {
      looseBlobs: this.looseBlobs,
      packSet: this.packSet,
      retainedList: this.#retainedList,
      putLoose: (bytes: Buffer, hash: Hash) => this.put(bytes, hash),
      createPackWriter: () => this.createPackWriter(),
      onActivity: () => this.onActivity?.(),
    };
    return new BlobWriter(context, mirrorList);
  }

  createPackWriter(): DeduplicatingWriter {
    this.#instance.markAlive?.();
    return new DeduplicatingWriter(this.packSet, this.#instance.id);
  }

  /** Returns the verified content, or undefined if the blob is missing, corrupt or unreadable. */
  async get(hash: Hash): Promise<Buffer | undefined> {
    // Blobs move from loose files into packs, so searching in that order cannot miss one that is moving.
    const looseBytes = await this.looseBlobs.read(hash);
    if (looseBytes) return looseBytes;
    const bytes = await this.#readPacked(hash);
    // A view would keep its whole block in memory for as long as the caller keeps the content.
    if (bytes) return bytes.length < bytes.buffer.byteLength ? Buffer.from(bytes) : bytes;
    await this.looseBlobs.restoreFromTrash(new Set([hash]));
    return this.looseBlobs.read(hash);
  }

  /** Like `get` for each distinct hash, in an order that decompresses each block once. The bytes must not be modified. */
  async *getMany(hashes: Iterable<Hash>): AsyncGenerator<[hash: Hash, bytes: Buffer | undefined]> {
    this.packSet.refresh();
    const packedHashes = new Set<Hash>();
    const hashesByBlock = new Map<string, Hash[]>();
    for (const hash of new Set(hashes)) {
      if (shouldYield()) await yieldToEventLoop();
      const copy = this.packSet.findCopies(hash).at(-1);
      if (copy) packedHashes.add(hash);
      hashesByBlock.getOrInsertComputed(`${copy?.blockIndex}:${copy?.pack.path}`, () => []).push(hash);
    }
    for (const hash of [...hashesByBlock.values()].flat()) {
      if (shouldYield()) await yieldToEventLoop();
      // Most of many blobs are packed, so this order spares an `lstat` call for each.
      yield [hash, (packedHashes.has(hash) && (await this.#readPacked(hash))) || (await this.get(hash))];
    }
  }

  /** Returns true if the blob is intact, and then retains it for history. */
  async has(hash: Hash): Promise<boolean> {
    return (await this.retain([hash])).size === 0;
  }

  /** Retains the intact blobs among `hashes` for history, without copying them. Returns the others. */
  async retain(hashes: Iterable<Hash>): Promise<Set<Hash>> {
    const retainPacked = (candidates: Hash[]): Promise<Hash[]> => this.#retainedList.retain(candidates);
    const allHashes = [...hashes];
    // The first pass spares an `lstat` call for each packed blob.
    const candidates = allHashes.length > MAX_LOOSE_FIRST_COUNT ? await retainPacked(allHashes) : allHashes;
    return this.#findMissingWith(candidates, retainPacked);
  }

  /** Returns the hashes that the store lacks. For a mirror: it does not read sealed packs, or retain packed blobs. */
  async findMissing(hashes: Iterable<Hash>): Promise<Set<Hash>> {
    const findUnpacked = async (candidates: Iterable<Hash>): Promise<Hash[]> => {
      this.packSet.refresh();
      const unpackedHashes: Hash[] = [];
      for (const hash of candidates) {
        if (shouldYield()) await yieldToEventLoop();
        if (!(await this.packSet.findIntactObjects(hash, true))) unpackedHashes.push(hash);
      }
      return unpackedHashes;
    };
    // The first pass spares an `lstat` call for each packed blob.
    return this.#findMissingWith(await findUnpacked(hashes), findUnpacked);
  }

  /** Returns a counter that increases whenever stored content may have disappeared, as when the store was deleted. */
  detectLoss(): number {
    return this.#lossDetector.countLosses();
  }

  /** Returns 0 if the blob is missing. */
  getSize(hash: Hash): number {
    const size = this.packSet.findCopies(hash)[0]?.size ?? this.looseBlobs.stat(hash)?.size;
    if (size !== undefined) return size;
    this.packSet.refresh();
    return this.packSet.findCopies(hash)[0]?.size ?? 0;
  }

  /** Returns true if this instance has used the blob as a loose file, so that `has` is cheap. Makes no system call. */
  isVerified(hash: Hash): boolean {
    return this.looseBlobs.isVerified(hash);
  }

  /** Makes blobs that this instance has stored or retained survive a power failure. Throws if one is missing. */
  flush(hashes: Hash[]): Promise<void> {
    return this.#flusher.flush(hashes);
  }

  /** Opens a mirror's list, `mirrors/<mirror>/<instance id>.<name>.hashes`. */
  openHashList(path: AbsolutePath): HashList {
    return new HashList(path, () => this.#noteRelease());
  }

  /** Has maintenance remove all content that mirrors have released, however little that frees. It survives an exit. */
  requestPurge(): void {
    // The name is unique, so that a collector that has started already cannot take this request for one that it served.
    const name = `${this.#instance.id}.${randomBytes(4).toString("hex")}${PURGE_REQUEST_SUFFIX}`;
    appendPrivateFile(join(this.packSet.directory, name), "");
    this.#noteRelease();
  }

  /** Returns the files that `requestPurge` has created, in any instance. */
  listPurgeRequests(): AbsolutePath[] {
    return listInstanceFiles(this.packSet.directory, PURGE_REQUEST_SUFFIX);
  }

  close(): void {
    this.#flusher.close();
    this.packSet.blockCache.clear();
  }

  async #readPacked(hash: Hash): Promise<Buffer | undefined> {
    try {
      return await this.packSet.read(hash);
    } catch (error) {
      if (hasErrorCode(error, ...UNREADABLE_CODES)) return undefined;
      throw error;
    }
  }

  /** Searches in the same order as `get`. `findUnpacked` returns those of its hashes that no pack holds. */
  async #findMissingWith(
    hashes: Iterable<Hash>,
    findUnpacked: (hashes: Hash[]) => Promise<Hash[]>,
  ): Promise<Set<Hash>> {
    const notLooseHashes = await this.#retainLoose(hashes);
    const missingHashes = new Set(notLooseHashes.length > 0 ? await findUnpacked(notLooseHashes) : []);
    if (missingHashes.size === 0) return missingHashes;
    await this.looseBlobs.restoreFromTrash(missingHashes);
    return new Set(await this.#retainLoose(missingHashes));
  }

  /** Returns the hashes that are not intact loose blobs. */
  async #retainLoose(hashes: Iterable<Hash>): Promise<Hash[]> {
    const otherHashes: Hash[] = [];
    for (const hash of hashes) {
      if (shouldYield()) await yieldToEventLoop();
      if (await this.looseBlobs.retain(hash)) this.#lossDetector.noteLooseBlob(hash);
      else otherHashes.push(hash);
    }
    return otherHashes;
  }

  #noteRelease(): void {
    this.hasReleasedContent = true;
    this.onActivity?.();
  }
}
