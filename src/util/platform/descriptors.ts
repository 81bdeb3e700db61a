import { readdirSync, readlinkSync, statSync } from "node:fs";
import { hasErrorCode, ignoreErrorCodes, PERMISSION_CODES, UNREACHABLE_CODES } from "../errors.ts";
import { shouldYield, yieldToEventLoop } from "../scheduler.ts";
import type { AbsolutePath } from "../types.ts";
import { PLATFORM } from "./traits.ts";

/** A process can exit, or close a descriptor, between any two calls. Those of other users are not readable. */
export const UNINSPECTABLE_CODES = [...UNREACHABLE_CODES, "ESRCH", "ESTALE"];

export interface Descriptor {
  /** `/proc/<pid>/fd/<fd>`. */
  linkPath: AbsolutePath;
  target: string;
}

/** Returns the descriptors of each process that this user may inspect. Only Linux has any. */
export async function listDescriptors(): Promise<Descriptor[]> {
  if (!PLATFORM.hasLinuxKernel) return [];
  const descriptors: Descriptor[] = [];
  // Since Linux 6.2, the size of an `fd` directory is its number of entries. That spares listing the kernel's threads.
  const hasDescriptorCounts = readSize("/proc/self/fd") > 0;
  for (const processId of listReadableDirectory("/proc").filter((name) => /^\d+$/.test(name))) {
    if (shouldYield()) await yieldToEventLoop();
    const directory = `/proc/${processId}/fd`;
    if (!hasDescriptorCounts || readSize(directory) > 0) await addDescriptors(directory, descriptors);
  }
  return descriptors;
}

export function listReadableDirectory(directory: AbsolutePath): string[] {
  return ignoreErrorCodes(UNINSPECTABLE_CODES, () => readdirSync(directory)) ?? [];
}

async function addDescriptors(directory: AbsolutePath, descriptors: Descriptor[]): Promise<void> {
  for (const fd of listReadableDirectory(directory)) {
    if (shouldYield()) await yieldToEventLoop();
    const linkPath = `${directory}/${fd}`;
    try {
      descriptors.push({ linkPath, target: readlinkSync(linkPath) });
    } catch (error) {
      // The kernel grants or refuses access to all descriptors of a process together.
      if (hasErrorCode(error, ...PERMISSION_CODES)) return;
      if (!hasErrorCode(error, ...UNINSPECTABLE_CODES)) throw error;
    }
  }
}

function readSize(path: AbsolutePath): number {
  return ignoreErrorCodes(UNINSPECTABLE_CODES, () => statSync(path).size) ?? 0;
}
