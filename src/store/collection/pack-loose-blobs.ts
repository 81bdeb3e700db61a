import { allocateScratchBuffer } from "../../util/bytes.ts";
import { getTimestampTickMs } from "../../util/file-times.ts";
import { shouldYield, yieldToEventLoop } from "../../util/scheduler.ts";
import type { Hash } from "../../util/types.ts";
import type { BlobStore } from "../blob-store.ts";
import { BLOB_NAME } from "../loose-blobs.ts";
import { MAX_ENTRY_COUNT, MAX_PACK_BYTES } from "../packs/pack-writer.ts";
import { flushPacks } from "./rewrite-packs.ts";
import { listFiles } from "./store-files.ts";

/** Below both limits, packing would free too little to be worth a flush. */
const MIN_BLOB_COUNT = 64;
const MIN_TOTAL_BYTES = 256 * 1024;
/** Larger than any file that is captured. */
const MAX_BLOB_BYTES = 2 ** 31 - 1;

interface LooseBlob {
  hash: Hash;
  size: number;
  mtimeMs: number;
}

/** Moves the loose blobs into packs, if there are enough. A corrupt one stays. Returns the number that it moved. */
export async function packLooseBlobs(blobs: BlobStore, signal: AbortSignal): Promise<number> {
  const looseBlobs: LooseBlob[] = [];
  let totalBytes = 0;
  for await (const { name: hash, stats } of listFiles(
    blobs.looseBlobs.directory,
    (name) => BLOB_NAME.test(name),
    signal,
  )) {
    const { size, mtimeMs } = stats;
    if (size > MAX_BLOB_BYTES) continue;
    looseBlobs.push({ hash, size, mtimeMs });
    totalBytes += size;
  }
  if (looseBlobs.length < MIN_BLOB_COUNT && totalBytes < MIN_TOTAL_BYTES) return 0;

  // Versions of one file have similar sizes, so this order puts them into one block, where they compress together.
  looseBlobs.sort((a, b) => a.size - b.size);
  let movedCount = 0;
  for (const batch of splitIntoBatches(looseBlobs)) {
    const packedBlobs = await writeBatch(blobs, batch, signal);
    await flushPacks(blobs.packSet);
    for (const { hash, mtimeMs } of packedBlobs) {
      if (shouldYield()) await yieldToEventLoop();
      signal.throwIfAborted();
      if (await blobs.looseBlobs.removeIfUnused(hash, mtimeMs)) movedCount++;
    }
  }
  return movedCount;
}

/** Each batch is completed on its own, so that an exit during a long run loses little work. */
function* splitIntoBatches(looseBlobs: LooseBlob[]): Generator<LooseBlob[]> {
  let [batch, batchBytes]: [LooseBlob[], number] = [[], 0];
  for (const blob of looseBlobs) {
    batchBytes += blob.size;
    if (batch.push(blob) < MAX_ENTRY_COUNT && batchBytes < MAX_PACK_BYTES) continue;
    yield batch;
    [batch, batchBytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

/** `batch` is sorted by size. */
async function writeBatch(blobs: BlobStore, batch: LooseBlob[], signal: AbortSignal): Promise<LooseBlob[]> {
  using writer = blobs.createPackWriter();
  using scratchBuffer = allocateScratchBuffer(batch.at(-1)?.size ?? 0);
  const packedBlobs: LooseBlob[] = [];
  for (const blob of batch) {
    if (shouldYield()) await yieldToEventLoop();
    signal.throwIfAborted();
    const bytes = await blobs.looseBlobs.read(blob.hash, scratchBuffer);
    if (!bytes) continue;
    await writer.add(bytes, blob.hash, toUsedAtSeconds(blob.mtimeMs));
    packedBlobs.push(blob);
  }
  await writer.finish();
  return packedBlobs;
}

/** Rounds up, past the lag of a file's timestamp. The result is never 0, which would mean that history has no use for it. */
function toUsedAtSeconds(mtimeMs: number): number {
  const latestUseMs = Math.min(mtimeMs + getTimestampTickMs(mtimeMs), Date.now());
  return Math.max(1, Math.ceil(latestUseMs / 1000));
}
