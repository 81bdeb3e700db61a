import { dirname, sep } from "node:path";

export function toForwardSlashes(path: string): string {
  return path.replaceAll(sep, "/");
}

/** Returns a string that is equal for paths that a case-insensitive or normalizing file system treats as one. */
export function foldPath(path: string): string {
  return path.normalize().toUpperCase().toLowerCase();
}

/** Yields `absolutePath` first, and the file system's root last. */
export function* iterateSelfAndAncestors(absolutePath: string): Generator<string> {
  for (let current = absolutePath; ; current = dirname(current)) {
    yield current;
    if (dirname(current) === current) return;
  }
}
