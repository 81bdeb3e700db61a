// Full garbage collection: mark and sweep, with the records of all sessions as roots.
import { join } from "node:path";
import { isDefinitelyBefore } from "../util/file-times.ts";
import { flushDirectory, removeFile } from "../util/files.ts";
import { shouldYield, yieldToEventLoop } from "../util/scheduler.ts";
import type { AbsolutePath, Hash } from "../util/types.ts";
import { collectPacks } from "./collection/collect-packs.ts";
import { quarantineCorruptPacks, verifyUnsealedPacks } from "./collection/corrupt-packs.ts";
import {
  DAY_MS,
  isOlderThan,
  removeAbandonedPackFiles,
  removeExpiredMetadata,
  removeTemporaryBlobs,
  removeUnusedMirrors,
} from "./collection/expired-files.ts";
import { acquireMaintenanceLock } from "./collection/maintenance-lock.ts";
import { findReferencedHashes } from "./collection/references.ts";
import {
  type DiskUsage,
  listContentFiles,
  listFiles,
  listMirrorHashLists,
  REFERENCED_LIST_NAME,
} from "./collection/store-files.ts";
import { listLinkDirectories, removeLinkDirectory } from "./database-links.ts";
import { HASH_LIST_SUFFIX, HashList, readHashList } from "./hash-list.ts";
import { getInstanceIdOfFile, listInstanceFiles, parseInstanceId } from "./instance-id.ts";
import { BLOB_NAME } from "./loose-blobs.ts";
import type { Store } from "./store.ts";

export interface CollectionOptions {
  keepDays: number;
  /** Pi's own directory of sessions. */
  sessionsDirectory: AbsolutePath;
  signal: AbortSignal;
  /** The share of a pack that may stay garbage, to spare rewriting it. By default, none. */
  maxGarbageRatio?: number;
}

/** Removes what no session, live instance or mirror needs and nobody has used for `keepDays`. Returns what it removed. */
export async function collectGarbage(store: Store, options: CollectionOptions): Promise<DiskUsage> {
  const { keepDays, sessionsDirectory, signal, maxGarbageRatio = 0 } = options;
  using _lock = await acquireMaintenanceLock(store, signal);
  const expiryMs = Date.now() - keepDays * DAY_MS;
  // What a live instance has used may be in no file yet, but its time of last use is that instance's start or later.
  const cutoffMs = Math.min(expiryMs, findEarliestLiveStartMs(store));

  await store.blobs.looseBlobs.restoreFromTrash();
  removeExpiredMetadata(store, expiryMs);
  const referencedHashes = await findReferencedHashes(store, sessionsDirectory, signal);

  const mirrorBytes = removeUnusedMirrors(store, expiryMs);
  removeAbandonedPackFiles(store);
  await removeTemporaryBlobs(store, cutoffMs, signal);
  const loose = await removeUnusedLooseBlobs(store, referencedHashes, cutoffMs, signal);
  await verifyUnsealedPacks(store.blobs.packSet, signal);
  await quarantineCorruptPacks(store.blobs.packSet, expiryMs);
  await replaceExpiredRetainedLists(store, referencedHashes, cutoffMs);
  const packed = await collectPacks(store, { usedSinceMs: cutoffMs, referencedHashes, maxGarbageRatio, signal });

  const removed = {
    files: loose.files + (packed?.files ?? 0),
    bytes: loose.bytes + (packed?.bytes ?? 0) + mirrorBytes,
  };
  store.debugLog.write("garbageCollected", { ...removed, cutoffMs, arePacksDeferred: !packed });
  return removed;
}

/** Removes every blob, pack, mirror and database link. Live instances notice, and build their mirrors again. */
export async function clearStore(store: Store): Promise<void> {
  using _lock = await acquireMaintenanceLock(store);
  for await (const [part, { name, path }] of listContentFiles(store)) {
    // A live writer's incomplete pack and marker stay, so that its capture does not fail.
    const isWriterFile = part === "packs" && /\.(tmp|writer)$/.test(name);
    if (!isWriterFile || !store.isInstanceAlive(getInstanceIdOfFile(name))) removeFile(path);
  }
  for (const { instanceId, path, isOpen } of store.journalFiles.list())
    if (!isOpen || !store.isInstanceAlive(instanceId)) removeFile(path);
  for (const linkDirectory of listLinkDirectories(store.directory)) removeLinkDirectory(linkDirectory);
  store.blobs.packSet.blockCache.clear();
}

/** Measures the store's own files. Packs hold the content of both history and mirrors. */
export async function measureStore(
  store: Store,
  signal?: AbortSignal,
): Promise<{ totalBytes: number; looseBytes: number; packBytes: number; mirrorIndexBytes: number }> {
  const bytes = { blobs: 0, packs: 0, mirrors: 0 };
  for await (const [part, { stats }] of listContentFiles(store, signal)) bytes[part] += stats.size;
  const { blobs: looseBytes, packs: packBytes, mirrors: mirrorIndexBytes } = bytes;
  return { totalBytes: looseBytes + packBytes + mirrorIndexBytes, looseBytes, packBytes, mirrorIndexBytes };
}

function findEarliestLiveStartMs(store: Store): number {
  const journalInstanceIds = store.journalFiles.listOpenInstanceIds();
  const instanceIds = new Set([...journalInstanceIds, ...store.instanceLocks.listInstanceIds()]);
  const liveInstanceIds = [store.instanceId, ...instanceIds.values().filter((id) => store.isInstanceAlive(id))];
  return Math.min(...liveInstanceIds.map((instanceId) => parseInstanceId(instanceId).startMs));
}

async function removeUnusedLooseBlobs(
  store: Store,
  referencedHashes: Set<Hash>,
  cutoffMs: number,
  signal: AbortSignal,
): Promise<DiskUsage> {
  const { looseBlobs } = store.blobs;
  const candidates = new Map<Hash, { size: number; mtimeMs: number }>();
  const isUnreferencedBlob = (name: string): boolean => BLOB_NAME.test(name) && !referencedHashes.has(name);
  for await (const { name, stats } of listFiles(looseBlobs.directory, isUnreferencedBlob, signal))
    if (isDefinitelyBefore(stats.mtimeMs, cutoffMs)) candidates.set(name, { size: stats.size, mtimeMs: stats.mtimeMs });

  for (const path of candidates.size > 0 ? listMirrorHashLists(store) : []) {
    for (const hash of await readHashList(path)) {
      if (shouldYield()) await yieldToEventLoop();
      candidates.delete(hash);
    }
  }

  const removed = { files: 0, bytes: 0 };
  for (const [hash, { size, mtimeMs }] of candidates) {
    if (shouldYield()) await yieldToEventLoop();
    signal.throwIfAborted();
    if (!(await looseBlobs.removeIfUnused(hash, mtimeMs))) continue;
    removed.files++;
    removed.bytes += size;
  }
  return removed;
}

/**
 * The collection of mirror content reads no sessions, and relies on the retained lists instead. So before an instance's
 * expired list is removed, what sessions still name goes into one list for all.
 */
async function replaceExpiredRetainedLists(store: Store, referencedHashes: Set<Hash>, cutoffMs: number): Promise<void> {
  const { packSet } = store.blobs;
  packSet.refresh();
  packSet.throwIfUnreadable();
  const unprotectedHashes: Hash[] = [];
  for (const hash of referencedHashes) {
    if (shouldYield()) await yieldToEventLoop();
    const copies = packSet.findCopies(hash);
    if (copies.some(({ usedAtSeconds }) => usedAtSeconds === 0)) unprotectedHashes.push(hash);
  }
  await new HashList(join(packSet.directory, REFERENCED_LIST_NAME)).replace(unprotectedHashes);
  await flushDirectory(packSet.directory);
  for (const path of listInstanceFiles(packSet.directory, HASH_LIST_SUFFIX))
    if (isOlderThan(path, cutoffMs)) removeFile(path);
}
