// Finds out whether a database is open. An idle connection in rollback-journal mode has no lock and no sidecar to show it.

import { execFile } from "node:child_process";
import { closeSync, constants, existsSync, fstatSync, openSync, type Stats, statSync } from "node:fs";
import { basename } from "node:path";
import { ignoreErrorCodes, NOT_FOUND_CODES, PERMISSION_CODES } from "../util/errors.ts";
import { listDescriptors, listReadableDirectory, UNINSPECTABLE_CODES } from "../util/platform/descriptors.ts";
import { readExactStats } from "../util/platform/inodes.mjs";
import { PLATFORM } from "../util/platform/traits.ts";
import { shouldYield, yieldToEventLoop } from "../util/scheduler.ts";
import type { AbsolutePath } from "../util/types.ts";

const LSOF_TIMEOUT_MS = 2000;
/** libuv's flag for opening a file on Windows without sharing it. `fs.constants` lacks it. */
const UV_FS_O_EXLOCK = 0x10000000;
/** What Linux appends to a descriptor's target once that name is deleted, even if the file has another. */
const DELETED_SUFFIX = " (deleted)";

export interface InspectedFile {
  absolutePath: AbsolutePath;
  stats: Stats;
  /** The base name under which a process would have opened it, if that is not the one in `absolutePath`. */
  openedName?: string;
}

/** `notSeen`: no process that this user may inspect has the file open. */
type OpenState = "open" | "closed" | "notSeen";

/** Always false on Windows, where closing a handle releases only that handle's locks. */
export function isOpenInThisProcess({ dev, ino }: Stats): boolean {
  if (PLATFORM.hasSharingViolations) return false;
  return listReadableDirectory("/dev/fd").some((fd) => {
    const stats = ignoreErrorCodes(["EBADF"], () => readExactStats(fstatSync, Number(fd)));
    return stats?.ino === ino && stats.dev === dev;
  });
}

/** `absolutePath` must hold no symlink. Where the check itself fails, the answer is "open". */
export async function detectOpenState(absolutePath: AbsolutePath, stats: Stats): Promise<OpenState> {
  if ((await findOpenFiles([{ absolutePath, stats }])).size > 0) return "open";
  return PLATFORM.hasSharingViolations || process.getuid?.() === 0 ? "closed" : "notSeen";
}

/** Returns those of `files` that a process has open, from one inspection of the processes. If that fails, it returns all. */
export async function findOpenFiles(files: InspectedFile[]): Promise<Set<InspectedFile>> {
  if (files.length === 0) return new Set();
  if (PLATFORM.hasSharingViolations)
    return new Set(files.filter(({ absolutePath }) => !canOpenExclusively(absolutePath)));
  return new Set(await (PLATFORM.hasLinuxKernel ? findInProc(files) : findByLsof(files)));
}

/** Returns true if a process has a deleted file open that had the name `absolutePath`. Only Linux can tell. */
export async function isDeletedFileOpen(absolutePath: AbsolutePath): Promise<boolean> {
  const descriptorStats = await statDescriptors((target) => target === absolutePath + DELETED_SUFFIX);
  return descriptorStats.some(({ nlink }) => nlink === 0);
}

/**
 * On Windows, a connection in TRUNCATE or PERSIST mode keeps its journal open. The commit of a backup deletes that file,
 * so it would fail and leave a hot journal.
 */
export function isJournalHeldOpen(absolutePath: AbsolutePath): boolean {
  if (!PLATFORM.hasSharingViolations) return false;
  return ignoreErrorCodes(NOT_FOUND_CODES, () => !canOpenExclusively(`${absolutePath}-journal`)) === true;
}

function canOpenExclusively(absolutePath: AbsolutePath): boolean {
  const fd = ignoreErrorCodes(["EBUSY", ...PERMISSION_CODES], () =>
    openSync(absolutePath, constants.O_RDONLY | UV_FS_O_EXLOCK),
  );
  if (fd !== undefined) closeSync(fd);
  return fd !== undefined;
}

async function findInProc(files: InspectedFile[]): Promise<InspectedFile[]> {
  if (!existsSync("/proc/self/fd")) return files;
  // The name selects the descriptors worth a stat. The directory differs in a container, and a suffix can follow.
  const names = [...new Set(files.map((file) => `/${file.openedName ?? basename(file.absolutePath)}`))];
  const descriptorStats = await statDescriptors(
    (target) => target.endsWith(DELETED_SUFFIX) || names.some((name) => target.includes(name)),
  );
  const openIds = new Set(descriptorStats.map(({ dev, ino }) => `${dev}:${ino}`));
  return files.filter(({ stats }) => openIds.has(`${stats.dev}:${stats.ino}`));
}

/** Returns the stats of every process's descriptors whose symlink in `/proc` has a target that `isSelected` accepts. */
async function statDescriptors(isSelected: (target: string) => boolean): Promise<Stats[]> {
  const descriptorStats: Stats[] = [];
  for (const { linkPath } of (await listDescriptors()).filter(({ target }) => isSelected(target))) {
    if (shouldYield()) await yieldToEventLoop();
    const stats = ignoreErrorCodes(UNINSPECTABLE_CODES, () => readExactStats(statSync, linkPath));
    if (stats) descriptorStats.push(stats);
  }
  return descriptorStats;
}

function findByLsof(files: InspectedFile[]): Promise<InspectedFile[]> {
  const { promise, resolve } = Promise.withResolvers<InspectedFile[]>();
  // -Fi prints a line "i<inode>" for each open file. lsof exits with 1 if any of the paths is not open.
  const args = ["-w", "-Fi", "--", ...files.map(({ absolutePath }) => absolutePath)];
  execFile("lsof", args, { timeout: LSOF_TIMEOUT_MS }, (error, stdout) => {
    const lines = new Set(stdout.split("\n"));
    resolve(error && error.code !== 1 ? files : files.filter(({ stats }) => lines.has(`i${stats.ino}`)));
  });
  return promise;
}
