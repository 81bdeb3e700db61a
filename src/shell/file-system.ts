import { type Dirent, lstatSync, readlinkSync, realpathSync, type Stats } from "node:fs";
import { dirname, isAbsolute, join, normalize, parse, sep } from "node:path";
import { hasErrorCode, ignoreErrorCodes, NOT_FOUND_CODES, UNREACHABLE_CODES } from "../util/errors.ts";
import { iterateDirectory } from "../util/files.ts";
import type { Analysis } from "./analysis.ts";
import { toNativePath } from "./native-path.ts";

const MAX_SYMLINK_COUNT = 40;
const MAX_PATH_LENGTH = 4096;
/** For all globs and tree walks of one command together. */
const MAX_DIRECTORY_ENTRY_COUNT = 20_000;
const MISSING_PATH_CODES = [...NOT_FOUND_CODES, "ENAMETOOLONG"];
/** Devices, and paths that mean something else in the shell's process than in this one. */
const SPECIAL_PATH_PATTERN = /^\/(?:proc\/|dev\/(?!shm(?:\/|$)))/;
const UNRESOLVABLE_CODES = [...UNREACHABLE_CODES, "ENAMETOOLONG", "EISDIR"];
const SEPARATOR_PATTERN = sep === "/" ? "/" : /[\\/]/;

/** Returns the `lstat` of `absolutePath` from before the command, or undefined if it is missing. */
export function readStats(analysis: Analysis, absolutePath: string): Stats | undefined {
  return analysis.statsByPath.getOrInsertComputed(absolutePath, () => {
    try {
      return lstatSync(absolutePath, { throwIfNoEntry: false });
    } catch (error) {
      if (!hasErrorCode(error, ...MISSING_PATH_CODES))
        analysis.markUnknown({ kind: "unresolved-path", path: absolutePath });
      return undefined;
    }
  });
}

type PathType = "missing" | "directory" | "symlink" | "file" | "uncertain";

/** Returns what `absolutePath` is at this point of the command; `uncertain` if an earlier part may change that. */
export function getPathType(analysis: Analysis, absolutePath: string): PathType {
  if (!analysis.tryAddDependency({ kind: "type", absolutePath })) return "uncertain";
  const stats = readStats(analysis, absolutePath);
  if (!stats) return "missing";
  if (stats.isSymbolicLink()) return "symlink";
  return stats.isDirectory() ? "directory" : "file";
}

export function isHardLinked(stats: Stats | undefined): boolean {
  return stats?.isFile() === true && stats.nlink > 1;
}

/**
 * Resolves `shellPath` segment by segment, as the kernel does, and records what the result depends on. Missing segments
 * are kept. A trailing `/` follows a final symlink whatever `followsSymlink` is. Returns undefined for a path that
 * cannot be resolved, including a relative one if `directory`, which must hold no symlink, is undefined.
 */
export function resolvePath(
  analysis: Analysis,
  directory: string | undefined,
  shellPath: string,
  followsSymlink: boolean,
): string | undefined {
  const nativePath = shellPath.length > MAX_PATH_LENGTH ? undefined : toNativePath(shellPath);
  if (nativePath === undefined) return undefined;
  const pendingNames: string[] = [];
  const enqueuePath = (path: string, base: string | undefined): string | undefined => {
    const root = isAbsolute(path) ? parse(path).root : "";
    pendingNames.push(...path.slice(root.length).split(SEPARATOR_PATTERN).reverse());
    return root ? normalize(root) : base;
  };

  let current = enqueuePath(nativePath, directory);
  if (current === undefined) return undefined;
  // In `cd a; mv ../a ../b/c; rm ../x`, the working directory is no longer where it was entered.
  if (current === directory) analysis.addDependency({ kind: "no-link", absolutePath: current });
  let symlinkCount = 0;
  for (let name = pendingNames.pop(); name !== undefined && current !== undefined; name = pendingNames.pop()) {
    analysis.countSteps();
    if (name === "" || name === ".") continue;
    const absolutePath: string = name === ".." ? dirname(current) : join(current, name);
    if (SPECIAL_PATH_PATTERN.test(absolutePath)) return undefined;
    if (pendingNames.length === 0 && !followsSymlink) return absolutePath;
    if (readStats(analysis, absolutePath)?.isSymbolicLink()) {
      if (++symlinkCount > MAX_SYMLINK_COUNT) return undefined;
      analysis.addDependency({ kind: "type", absolutePath });
      current = enqueuePath(readlinkSync(absolutePath), current);
    } else {
      analysis.addDependency({ kind: "no-link", absolutePath });
      current = absolutePath;
    }
  }
  // U+FFFD stands for bytes that are not UTF-8, so the string names another file.
  return current?.includes("\uFFFD") ? undefined : current;
}

/** Like `resolvePath`, but with a single call for the usual directory, which exists and is no symlink or below one. */
export function resolveDirectory(analysis: Analysis, absolutePath: string): string | undefined {
  const isPhysical = ignoreErrorCodes(UNRESOLVABLE_CODES, () => realpathSync.native(absolutePath)) === absolutePath;
  if (!isPhysical || SPECIAL_PATH_PATTERN.test(absolutePath))
    return resolvePath(analysis, undefined, absolutePath, true);
  analysis.addDependency({ kind: "no-link", absolutePath });
  return absolutePath;
}

/** Returns the entries of `absolutePath`: none if it is no directory, undefined if it is unreadable or past a limit. */
export function readDirectory(analysis: Analysis, absolutePath: string): Dirent[] | undefined {
  analysis.countSteps();
  if (!analysis.mayListDirectories) return undefined;
  const entries: Dirent[] = [];
  try {
    for (const entry of iterateDirectory(absolutePath)) {
      analysis.countSteps();
      if (++analysis.directoryEntryCount > MAX_DIRECTORY_ENTRY_COUNT || !analysis.mayListDirectories) return undefined;
      entries.push(entry);
    }
  } catch (error) {
    if (!hasErrorCode(error, ...MISSING_PATH_CODES)) return undefined;
  }
  return entries;
}

/** Returns true if a hard link, or with `includesSymlinks` also a symlink, may be below `absolutePath`. */
export function mayContainLinks(analysis: Analysis, absolutePath: string, includesSymlinks: boolean): boolean {
  if (!analysis.tryAddDependency({ kind: "no-link-below", absolutePath })) return true;
  const directories = [absolutePath];
  for (const directory of directories) {
    const entries = readDirectory(analysis, directory);
    if (!entries) return true;
    for (const entry of entries) {
      analysis.countSteps();
      if (!analysis.mayListDirectories) return true;
      const entryPath = join(directory, entry.name);
      if (entry.isDirectory()) directories.push(entryPath);
      else if (entry.isSymbolicLink() ? includesSymlinks : isHardLinked(readStats(analysis, entryPath))) return true;
    }
  }
  return false;
}
