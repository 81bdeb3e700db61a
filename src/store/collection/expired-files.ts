// Removes the files around the content: journals, locks, registry entries, lists, mirrors and temporary files.
import { basename } from "node:path";
import { isDefinitelyBefore } from "../../util/file-times.ts";
import { removeDirectoryIfEmpty, removeFile } from "../../util/files.ts";
import { lstatIfExists } from "../../util/stat-signature.ts";
import type { AbsolutePath } from "../../util/types.ts";
import { getInstanceIdOfFile, listInstanceFiles } from "../instance-id.ts";
import { TEMPORARY_BLOB_NAME } from "../loose-blobs.ts";
import { WRITER_MARKER_SUFFIX } from "../packs/deduplicating-writer.ts";
import type { Store } from "../store.ts";
import { listRegistryEntries } from "./references.ts";
import { listFiles, listMirrorDirectories } from "./store-files.ts";

export const DAY_MS = 86_400_000;

export function isOlderThan(path: AbsolutePath, timeMs: number): boolean {
  const stats = lstatIfExists(path);
  return stats !== undefined && isDefinitelyBefore(stats.mtimeMs, timeMs);
}

/** Each of these files stays for at least a day, even if `expiryMs` is later. */
export function removeExpiredMetadata(store: Store, expiryMs: number): void {
  const yesterdayMs = Date.now() - DAY_MS;
  const graceExpiryMs = Math.min(expiryMs, yesterdayMs);
  const openInstanceIds = new Set<string>();
  for (const { instanceId, path, isOpen } of store.journalFiles.list()) {
    // Other instances read a closed journal to attribute the changes that they saw while its instance ran.
    const isExpired = isOlderThan(path, isOpen ? graceExpiryMs : yesterdayMs);
    if (isExpired && !(isOpen && store.isInstanceAlive(instanceId))) removeFile(path);
    else if (isOpen) openInstanceIds.add(instanceId);
  }
  for (const instanceId of store.instanceLocks.listInstanceIds()) {
    const path = store.instanceLocks.getPath(instanceId);
    if (!openInstanceIds.has(instanceId) && isOlderThan(path, yesterdayMs) && !store.isInstanceAlive(instanceId))
      removeFile(path);
  }
  // Pi creates a session's file only with its first prompt, so the file of a recent entry may yet appear.
  for (const { entryPath, sessionFile } of listRegistryEntries(store))
    if (isOlderThan(entryPath, graceExpiryMs) && !lstatIfExists(sessionFile)) removeFile(entryPath);
}

/** Removes the incomplete packs and the markers of instances that were killed while they wrote. */
export function removeAbandonedPackFiles(store: Store): void {
  const { directory } = store.blobs.packSet;
  for (const path of [".tmp", WRITER_MARKER_SUFFIX].flatMap((suffix) => listInstanceFiles(directory, suffix)))
    if (!store.isInstanceAlive(getInstanceIdOfFile(path))) removeFile(path);
}

/** `cutoffMs` is before the start of every live instance, so no writer of these files is running. */
export async function removeTemporaryBlobs(store: Store, cutoffMs: number, signal: AbortSignal): Promise<void> {
  const isTemporaryName = (name: string): boolean => TEMPORARY_BLOB_NAME.test(name);
  for await (const { path, stats } of listFiles(store.blobs.looseBlobs.directory, isTemporaryName, signal))
    if (isDefinitelyBefore(stats.mtimeMs, cutoffMs)) removeFile(path);
}

/** Returns the number of bytes that it freed. */
export function removeUnusedMirrors(store: Store, expiryMs: number): number {
  const openInstanceIds = new Set(store.journalFiles.listOpenInstanceIds());
  let freedBytes = 0;
  for (const directory of listMirrorDirectories(store)) {
    const paths = listInstanceFiles(directory);
    const instanceIds = [...new Set(paths.map(getInstanceIdOfFile))];
    if (instanceIds.some((instanceId) => store.isInstanceAlive(instanceId))) continue;
    // An open journal awaits recovery, which needs the mirror. A mirror of format 1 is never read.
    const isNeeded = !isOlderThan(directory, expiryMs) || instanceIds.some((id) => openInstanceIds.has(id));
    if (isNeeded && !basename(directory).startsWith("v1-")) continue;
    for (const path of paths) {
      freedBytes += lstatIfExists(path)?.size ?? 0;
      removeFile(path);
    }
    removeDirectoryIfEmpty(directory);
  }
  return freedBytes;
}
