// On a case-insensitive or normalizing file system, several spellings open one file. Records must use only one of them:
// the one that its directory lists. `realpath` does not give that on WSL's or Docker Desktop's mounts, or for a symlink.
import { readdirSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { ignoreErrorCodes, NOT_FOUND_CODES, UNREADABLE_CODES } from "../errors.ts";
import { lstatIfExists } from "../stat-signature.ts";
import type { AbsolutePath } from "../types.ts";
import { foldPath } from "./paths.ts";

/** It caches what it reads, so an instance describes one point in time. */
export class SpellingResolver {
  readonly #spellingByDirectory = new Map<AbsolutePath, AbsolutePath>();
  readonly #listingByDirectory = new Map<AbsolutePath, Map<string, string[]>>();
  readonly #caseSensitiveDirectories = new Set<AbsolutePath>();

  /** `knownDirectory` is spelled correctly, so nothing above it is read for a path in it. */
  constructor(knownDirectory?: AbsolutePath) {
    if (knownDirectory) this.#spellingByDirectory.set(knownDirectory, knownDirectory);
  }

  /** Returns `path` with each existing name as its directory lists it. Missing and inaccessible names stay as they are. */
  resolvePath(path: AbsolutePath): AbsolutePath {
    return this.#spellingByDirectory.get(path) ?? this.#resolveEntry(join(path));
  }

  #resolveEntry(path: AbsolutePath): AbsolutePath {
    const parent = dirname(path);
    if (parent === path) return path;
    const directory = this.#spellingByDirectory.getOrInsertComputed(parent, () => this.#resolveEntry(parent));
    return join(directory, this.#findListedName(directory, basename(path)));
  }

  #findListedName(directory: AbsolutePath, name: string): string {
    // Where the file system tells spellings apart, one `lstat` spares the listing of a directory that may be large.
    if (/^\p{ASCII}*$/u.test(name) && !this.#isCaseIgnored(directory, name)) return name;
    const listing = this.#listingByDirectory.getOrInsertComputed(directory, () => listByFoldedName(directory));
    const candidates = listing.get(foldPath(name)) ?? [];
    if (candidates.length === 0 || candidates.includes(name)) return name;
    const inode = readInode(join(directory, name));
    if (inode === undefined) return name;
    // NTFS ignores case but not normalization, so two entries can fold to one name.
    return candidates.find((candidate) => readInode(join(directory, candidate)) === inode) ?? candidates[0] ?? name;
  }

  /** An existing name whose variant does not exist settles it for all names in `directory`. */
  #isCaseIgnored(directory: AbsolutePath, name: string): boolean {
    if (this.#caseSensitiveDirectories.has(directory)) return false;
    if (isCaseIgnored(directory, name)) return true;
    if (/[a-z]/i.test(name) && readInode(join(directory, name)) !== undefined)
      this.#caseSensitiveDirectories.add(directory);
    return false;
  }
}

/** Returns true if `directory` has an entry that `name` opens with the case of one of its letters changed. */
export function isCaseIgnored(directory: AbsolutePath, name: string): boolean {
  const variant = name.replace(/[a-z]/i, (letter) => (letter < "a" ? letter.toLowerCase() : letter.toUpperCase()));
  return variant !== name && readInode(join(directory, variant)) !== undefined;
}

function readInode(path: AbsolutePath): number | undefined {
  return ignoreErrorCodes([...UNREADABLE_CODES, "EINVAL"], () => lstatIfExists(path))?.ino;
}

function listByFoldedName(directory: AbsolutePath): Map<string, string[]> {
  const names = ignoreErrorCodes([...NOT_FOUND_CODES, ...UNREADABLE_CODES, "ELOOP", "ENAMETOOLONG"], () =>
    readdirSync(directory),
  );
  return Map.groupBy(names ?? [], foldPath);
}
