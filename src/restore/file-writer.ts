// Writes a temporary file and renames it, which is atomic, unless the file's identity matters or a rename is refused.
import { chmodSync, fchmodSync, openSync, type Stats, unlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { type FileVersion, getContentKey, isDatabase, type Owner } from "../history/version.ts";
import { withFile, writeAll } from "../util/bytes.ts";
import { hasErrorCode, ignoreErrorCodes, PERMISSION_CODES } from "../util/errors.ts";
import { removeFile } from "../util/files.ts";
import { retryOnBusy } from "../util/platform/busy-files.ts";
import { replacePath } from "../util/platform/replace-path.ts";
import { createSymlink } from "../util/platform/symlinks.ts";
import { lstatIfExists } from "../util/stat-signature.ts";
import type { AbsolutePath } from "../util/types.ts";
import { removeDatabaseSidecars } from "../workspace/sqlite-files.ts";
import { getTemporaryNames } from "../workspace/temporary-names.ts";
import { SkipError } from "./errors.ts";
import type { HeldFiles } from "./held-files.ts";
import type { InPlacePolicy } from "./in-place-policy.ts";
import { needsWrite, setOwner, type WriteContext } from "./path-operations.ts";
import type { RestoreAction } from "./types.ts";
import type { WorkspaceView } from "./workspace-view.ts";
import { writeInPlace } from "./write-in-place.ts";

/** A bind mount or a sticky directory refuses a rename, and a running program refuses a write. The other may work. */
const REFUSAL_CODES = [...PERMISSION_CODES, "EBUSY", "EXDEV", "ETXTBSY"];

export class FileWriter {
  readonly #view: WorkspaceView;
  readonly #temporaryName: string;
  readonly #heldFiles: HeldFiles;
  readonly #inPlacePolicy: InPlacePolicy;

  constructor({ view, recordId, inPlacePolicy }: WriteContext, heldFiles: HeldFiles) {
    this.#view = view;
    this.#temporaryName = getTemporaryNames(recordId)[0];
    this.#heldFiles = heldFiles;
    this.#inPlacePolicy = inPlacePolicy;
  }

  writeSymlink(action: RestoreAction, symlinkTarget: string): Promise<void> {
    return this.#replacePath(action, async (temporaryPath) => {
      createSymlink(symlinkTarget, temporaryPath);
      setOwner(temporaryPath, getOwner(action));
    });
  }

  async writeFile(action: RestoreAction, target: FileVersion, knownBytes?: Buffer): Promise<void> {
    const { present, isInPlace } = action;
    const absolutePath = this.#view.toAbsolutePath(action.path);
    const stats = present.kind === "file" ? lstatIfExists(absolutePath) : undefined;
    // A write in place would also change the file's other hard links, which is right only if the agent's write did.
    const mayKeepInode =
      present.kind === "file" && stats !== undefined && stats.isFile() && (isInPlace || stats.nlink === 1);
    if (mayKeepInode && getContentKey(present) === getContentKey(target)) {
      if (await needsWrite(this.#view, action)) chmodSync(absolutePath, target.mode);
      return;
    }
    const bytes = knownBytes ?? (await this.#view.blobs.get(target.hash));
    if (!bytes) throw new SkipError({ code: "missingBlob" });
    const replaceFile = (): Promise<void> => this.#replaceFile(action, target, bytes);
    if (isDatabase(target) || isDatabase(present)) {
      if (!(await this.#restoreDatabase(action, target, bytes, mayKeepInode ? stats : undefined))) await replaceFile();
      return;
    }
    if (!mayKeepInode) return replaceFile();
    const overwriteFile = (): Promise<void> => writeInPlace(this.#view, action, bytes, target.mode);
    if (isInPlace) return overwriteFile();

    const isInPlacePreferred = await this.#inPlacePolicy.isPreferred(absolutePath, present, stats.size, bytes);
    const [write, fallBack] = isInPlacePreferred ? [overwriteFile, replaceFile] : [replaceFile, overwriteFile];
    await write().catch((error: unknown) =>
      hasErrorCode(error, ...REFUSAL_CODES) ? fallBack() : Promise.reject(error),
    );
  }

  /** Returns false if there is no database to restore into, so that `bytes` are to be written as a plain file. */
  async #restoreDatabase(action: RestoreAction, target: FileVersion, bytes: Buffer, stats?: Stats): Promise<boolean> {
    const absolutePath = this.#view.toAbsolutePath(action.path);
    if (!(await needsWrite(this.#view, action))) return true;
    if (!stats || !isDatabase(target) || !isDatabase(action.present)) {
      // SQLite would apply a stale log to the new file. A present database needs its log until it is replaced.
      if (!isDatabase(action.present)) removeDatabaseSidecars(absolutePath);
      return false;
    }
    const { restoreDatabase } = await import("../workspace/sqlite-writer.ts");
    const outcome = await restoreDatabase(absolutePath, bytes);
    if (outcome.kind === "skipped") throw new SkipError({ code: "uncaptured", reason: outcome.reason });
    if (outcome.kind === "notDatabase") return false;
    if ((stats.mode & 0o7777) !== target.mode) chmodSync(absolutePath, target.mode);
    return true;
  }

  #replaceFile(action: RestoreAction, target: FileVersion, bytes: Buffer): Promise<void> {
    return this.#replacePath(action, (temporaryPath) =>
      withFile(openSync(temporaryPath, "wx", 0o600), async (fd) => {
        await writeAll(fd, bytes);
        // `chown` clears the set-user-ID bit, so the mode comes second. Some file systems have no modes.
        setOwner(fd, getOwner(action));
        ignoreErrorCodes(["EPERM", "ENOSYS", "ENOTSUP"], () => fchmodSync(fd, target.mode));
      }),
    );
  }

  async #replacePath(action: RestoreAction, create: (temporaryPath: AbsolutePath) => Promise<void>): Promise<void> {
    const absolutePath = this.#view.toAbsolutePath(action.path);
    const temporaryPath = join(dirname(absolutePath), this.#temporaryName);
    try {
      await create(temporaryPath);
      this.#heldFiles.hold(absolutePath, action.present);
      await retryOnBusy(async () => {
        // A rename replaces a symlink at the path itself, and never follows it.
        if (await needsWrite(this.#view, action)) replacePath(temporaryPath, absolutePath);
        else unlinkSync(temporaryPath);
      });
    } catch (error) {
      ignoreErrorCodes(PERMISSION_CODES, () => removeFile(temporaryPath));
      throw error;
    }
    if (isDatabase(action.present)) removeDatabaseSidecars(absolutePath);
  }
}

function getOwner({ target, present }: RestoreAction): Owner | undefined {
  return [target, present].map((version) => ("owner" in version ? version.owner : undefined)).find(Boolean);
}
