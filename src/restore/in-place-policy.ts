import { constants, lstatSync, openSync } from "node:fs";
import type { FileVersion, Owner } from "../history/version.ts";
import { hashBytes, readInto, withFile } from "../util/bytes.ts";
import { ignoreErrorCodes, UNREACHABLE_CODES } from "../util/errors.ts";
import { type Descriptor, listDescriptors, UNINSPECTABLE_CODES } from "../util/platform/descriptors.ts";
import type { AbsolutePath } from "../util/types.ts";
import { READ_FLAGS } from "../workspace/path-state.ts";

const LOG_NAME = /\.(log|out|err|jsonl|ndjson)$|[\\/]log$/i;
const PROCESS_UID = process.geteuid?.();
const PROCESS_GIDS = new Set(process.getgroups?.());

/** After a rename, a process that holds the old file open writes to an unlinked inode, and the file is ours. */
export class InPlacePolicy {
  #descriptorsByPath: Promise<Map<string, Descriptor[]>> | undefined;

  /** Inspects the processes now, so that `isPreferred` need not wait for that. */
  preload(): void {
    // `isPreferred` meets the same error.
    this.#getDescriptorsByPath().catch(() => undefined);
  }

  /** `present` and `size` are those of the file at `absolutePath`, and `bytes` are to replace its content. */
  async isPreferred(absolutePath: AbsolutePath, present: FileVersion, size: number, bytes: Buffer): Promise<boolean> {
    if (LOG_NAME.test(absolutePath) || isRenameHarmful(present.owner)) return true;
    if (await differsOnlyInLength(present, absolutePath, size, bytes)) return true;
    return (await this.#getDescriptorsByPath()).get(absolutePath)?.some(isOpenForWriting) === true;
  }

  #getDescriptorsByPath(): Promise<Map<string, Descriptor[]>> {
    this.#descriptorsByPath ??= listDescriptors().then((descriptors) =>
      Map.groupBy(descriptors, ({ target }) => target),
    );
    return this.#descriptorsByPath;
  }
}

/** Only root could give a new file another owner, or a group that the process is not in. */
function isRenameHarmful(owner: Owner | undefined): boolean {
  return owner !== undefined && PROCESS_UID !== 0 && (owner.uid !== PROCESS_UID || !PROCESS_GIDS.has(owner.gid));
}

/** Returns true if one of the file's content and `bytes` is a prefix of the other, as before and after an append. */
async function differsOnlyInLength(
  present: FileVersion,
  absolutePath: AbsolutePath,
  size: number,
  bytes: Buffer,
): Promise<boolean> {
  if (size < bytes.length) return (await hashBytes(bytes.subarray(0, size))) === present.hash;
  const fd =
    size === bytes.length ? undefined : ignoreErrorCodes(UNREACHABLE_CODES, () => openSync(absolutePath, READ_FLAGS));
  if (fd === undefined) return false;
  return bytes.equals(await withFile(fd, () => readInto(fd, Buffer.allocUnsafe(bytes.length))));
}

/** The mode of a descriptor's symlink in `/proc` shows the descriptor's access mode. */
function isOpenForWriting({ linkPath }: Descriptor): boolean {
  const mode = ignoreErrorCodes(UNINSPECTABLE_CODES, () => lstatSync(linkPath).mode) ?? 0;
  return (mode & constants.S_IWUSR) !== 0;
}
