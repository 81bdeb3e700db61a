import { readFileSync, type Stats, statSync } from "node:fs";
import { ignoreErrorCodes, NOT_FOUND_CODES } from "./errors.ts";
import { isRacy, isSameSignature } from "./stat-signature.ts";
import type { AbsolutePath } from "./types.ts";

/** The errors for which git treats a configuration file as absent. */
const GIT_ABSENT_FILE_CODES = [...NOT_FOUND_CODES, "EACCES", "ELOOP"];

/** Follows symlinks. Returns undefined unless `path` is a regular file. */
export function statFile(path: AbsolutePath, ignoredCodes = GIT_ABSENT_FILE_CODES): Stats | undefined {
  const stats = ignoreErrorCodes(ignoredCodes, () => statSync(path, { throwIfNoEntry: false }));
  return stats?.isFile() ? stats : undefined;
}

/** Returns "" unless `path` is a regular file. */
export function readTextFile(path: AbsolutePath, ignoredCodes = GIT_ABSENT_FILE_CODES): string {
  return (statFile(path, ignoredCodes) && ignoreErrorCodes(ignoredCodes, () => readFileSync(path, "utf8"))) ?? "";
}

/** The text of a configuration file, with a check for staleness that usually costs one `stat` call. */
export class CachedTextFile {
  readonly text: string;
  readonly #path: AbsolutePath;
  readonly #ignoredCodes: string[];
  #stats: Stats | undefined;
  #isRacy: boolean;

  constructor(path: AbsolutePath, ignoredCodes = GIT_ABSENT_FILE_CODES) {
    this.#path = path;
    this.#ignoredCodes = ignoredCodes;
    this.#stats = statFile(path, ignoredCodes);
    this.#isRacy = this.#stats !== undefined && isRacy(this.#stats);
    this.text = this.#stats ? readTextFile(path, ignoredCodes) : "";
  }

  isStale(): boolean {
    if (!this.#isRacy && isSameSignature(statFile(this.#path, this.#ignoredCodes), this.#stats)) return false;
    const current = new CachedTextFile(this.#path, this.#ignoredCodes);
    if (current.text !== this.text) return true;
    this.#stats = current.#stats;
    this.#isRacy = current.#isRacy;
    return false;
  }
}
