// Node reads a Windows junction as a symlink to an absolute path. Any user can create a junction, but a symlink needs a
// privilege or Developer Mode.
import { readlinkSync, statSync, symlinkSync } from "node:fs";
import { isAbsolute } from "node:path";
import { hasErrorCode, ignoreErrorCodes, UNREACHABLE_CODES } from "../errors.ts";
import type { AbsolutePath } from "../types.ts";
import { PLATFORM } from "./traits.ts";

/** Whether a junction's target ends in a backslash depends on the program that created it, so that is removed. */
export function readSymlink(path: AbsolutePath): string {
  const target = readlinkSync(path);
  return canBeJunction(target) ? target.replace(/(?<!:)\\$/, "") : target;
}

/** Creates a junction where `target` allows one. For a missing `target`, which may be a file, it tries a symlink first. */
export function createSymlink(target: string, path: AbsolutePath): void {
  const type = canBeJunction(target) ? getTargetType(target) : undefined;
  try {
    symlinkSync(target, path, type === "directory" ? "junction" : undefined);
  } catch (error) {
    if (type !== "missing" || !hasErrorCode(error, "EPERM")) throw error;
    symlinkSync(target, path, "junction");
  }
}

/** A junction cannot lead to a network share. */
function canBeJunction(target: string): boolean {
  return PLATFORM.hasJunctions && isAbsolute(target) && !target.startsWith("\\");
}

function getTargetType(target: AbsolutePath): "directory" | "file" | "missing" {
  const stats = ignoreErrorCodes(UNREACHABLE_CODES, () => statSync(target));
  if (!stats) return "missing";
  return stats.isDirectory() ? "directory" : "file";
}
