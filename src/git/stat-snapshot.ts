import { type Stats, statSync } from "node:fs";
import { ignoreErrorCodes, UNREACHABLE_CODES } from "../util/errors.ts";
import { readExactStats } from "../util/platform/inodes.mjs";
import { isRacy, isSameSignature } from "../util/stat-signature.ts";
import type { AbsolutePath } from "../util/types.ts";

export function statIfReachable(absolutePath: AbsolutePath): Stats | undefined {
  return ignoreErrorCodes(UNREACHABLE_CODES, () => readExactStats(statSync, absolutePath));
}

/** The stat data of the paths that an answer of git depends on. Create it before git reads them. */
export class StatSnapshot {
  readonly #entries: [AbsolutePath, Stats | undefined][];
  /** A path was written within one timestamp tick of its stat, so a second write could keep the same signature. */
  readonly #isRacy: boolean;

  constructor(absolutePaths: AbsolutePath[]) {
    this.#entries = absolutePaths.map((absolutePath) => [absolutePath, statIfReachable(absolutePath)]);
    this.#isRacy = this.#entries.some(([, stats]) => stats && isRacy(stats));
  }

  /** Returns true if git must be asked again. */
  isStale(): boolean {
    return this.#isRacy || this.#entries.some(([path, stats]) => !isSameSignature(statIfReachable(path), stats));
  }
}
