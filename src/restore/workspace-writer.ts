// With FileWriter and BulkWriter, the only code that changes the workspace's files.
// Each operation checks its path just beforehand.
import { chmodSync, lstatSync, mkdirSync, rmdirSync, unlinkSync } from "node:fs";
import { constants } from "node:os";
import { dirname } from "node:path";
import type { Change } from "../history/record.ts";
import { ABSENT, isDatabase, type Owner, type Version } from "../history/version.ts";
import { hasErrorCode } from "../util/errors.ts";
import { listDirectory } from "../util/files.ts";
import { retryOnBusy } from "../util/platform/busy-files.ts";
import { replacePath } from "../util/platform/replace-path.ts";
import { lstatIfExists } from "../util/stat-signature.ts";
import type { AbsolutePath, WorkspacePath } from "../util/types.ts";
import { createDirectoryVersion, getPermissionBits } from "../workspace/path-state.ts";
import { removeDatabaseSidecars } from "../workspace/sqlite-files.ts";
import type { ActionTracker } from "./action-tracker.ts";
import { findInvalidAncestorNow, toAncestorSkipReason } from "./ancestor-validator.ts";
import { BulkWriter } from "./bulk-writer.ts";
import { SkipError } from "./errors.ts";
import { FileWriter } from "./file-writer.ts";
import { HeldFiles } from "./held-files.ts";
import { OWNER_ALL } from "./locked-directories.ts";
import { needsWrite, setOwner, type WriteContext } from "./path-operations.ts";
import type { RestoreAction } from "./types.ts";
import type { WorkspaceView } from "./workspace-view.ts";

export class WorkspaceWriter implements Disposable {
  /** Directories that no action names, but that were missing above one. */
  readonly createdAncestors: Change[] = [];
  readonly #view: WorkspaceView;
  readonly #context: WriteContext;
  readonly #heldFiles: HeldFiles;
  readonly #fileWriter: FileWriter;

  constructor(context: WriteContext) {
    this.#view = context.view;
    this.#context = context;
    this.#heldFiles = new HeldFiles(context.view.isLocal);
    this.#fileWriter = new FileWriter(context, this.#heldFiles);
  }

  /** It uses the same temporary name, so no other method may run until it is disposed. */
  createBulkWriter(tracker: ActionTracker, fileCount: number): BulkWriter {
    return new BulkWriter(this.#context, this.#heldFiles, tracker, fileCount);
  }

  /** Removes a file, a symlink or an empty directory. */
  async removePath(action: RestoreAction): Promise<void> {
    await this.#heldFiles.waitForCapacity();
    const absolutePath = this.#resolvePath(action.path);
    this.#heldFiles.hold(absolutePath, action.present);
    await retryOnBusy(async () => {
      if (!(await needsWrite(this.#view, { ...action, target: ABSENT }))) return;
      if (action.present.kind === "directory") removeDirectory(absolutePath);
      else unlinkSync(absolutePath);
    });
    if (isDatabase(action.present)) removeDatabaseSidecars(absolutePath);
  }

  /**
   * Returns what the path then holds: the target, except that a directory is open to its owner until it is filled.
   * `bytes` are the target's verified content, if the caller has read that already.
   */
  async createPath(action: RestoreAction, bytes?: Buffer): Promise<Version> {
    // `isDiskFullError` does not recognize the errors of SQLite.
    if (isDatabase(action.target)) await this.#heldFiles.stopHolding();
    await this.#heldFiles.waitForCapacity();
    try {
      return await this.#writeTarget(action, bytes);
    } catch (error) {
      if (!isDiskFullError(error)) throw error;
      // The files that this restore has removed or replaced occupy their space for as long as they are held.
      await this.#heldFiles.stopHolding();
      return this.#writeTarget(action, bytes);
    }
  }

  /** Returns false if the destination has to be written as a new file instead, as on another file system. */
  async renamePath(source: RestoreAction, destination: RestoreAction): Promise<boolean> {
    // A database's log would stay behind under the old name.
    if (isDatabase(source.present) || isDatabase(destination.present)) return false;
    const sourcePath = this.#resolvePath(source.path);
    const destinationPath = this.#resolvePath(destination.path, { createsAncestors: true });
    if (!(await needsWrite(this.#view, { ...source, target: ABSENT }))) return false;
    if (!(await needsWrite(this.#view, destination))) return false;
    return Promise.try(replacePath, sourcePath, destinationPath).then(
      () => true,
      () => false,
    );
  }

  /** Returns false if that fails. The writes inside the directory then fail too, and are named. */
  unlockDirectory(path: WorkspacePath): boolean {
    try {
      this.setDirectoryMode(path, getPermissionBits(lstatSync(this.#resolvePath(path))) | OWNER_ALL);
      return true;
    } catch {
      return false;
    }
  }

  setDirectoryMode(path: WorkspacePath, mode: number): void {
    const absolutePath = this.#resolvePath(path);
    const stats = lstatIfExists(absolutePath);
    if (!stats?.isDirectory()) throw new SkipError({ code: "changedSincePlan" });
    if (getPermissionBits(stats) !== mode) chmodSync(absolutePath, mode);
  }

  [Symbol.dispose](): void {
    this.#heldFiles.release();
  }

  async #writeTarget(action: RestoreAction, bytes: Buffer | undefined): Promise<Version> {
    const { path, target } = action;
    const absolutePath = this.#resolvePath(path, { createsAncestors: true });
    if (target.kind === "directory") return createDirectory(absolutePath, target.mode | OWNER_ALL, target.owner);
    if (target.kind === "symlink") await this.#fileWriter.writeSymlink(action, target.target);
    if (target.kind === "file") await this.#fileWriter.writeFile(action, target, bytes);
    return target;
  }

  /** Returns the absolute path of `path`, once none of its ancestors is a file or a symlink. */
  #resolvePath(path: WorkspacePath, { createsAncestors = false } = {}): AbsolutePath {
    for (;;) {
      const ancestor = findInvalidAncestorNow(this.#view, path);
      const skipReason = toAncestorSkipReason(ancestor);
      if (skipReason) throw new SkipError(skipReason);
      if (!ancestor || !createsAncestors) return this.#view.toAbsolutePath(path);
      this.#createAncestor(ancestor.path);
    }
  }

  /** It has no recorded version, so it gets the default mode and the owner of its parent. */
  #createAncestor(path: WorkspacePath): void {
    const absolutePath = this.#view.toAbsolutePath(path);
    if (path === "") return void mkdirSync(absolutePath, { recursive: true });
    const after = createDirectory(absolutePath, 0o777, lstatSync(dirname(absolutePath)));
    this.createdAncestors.push({ path, before: ABSENT, after });
  }
}

function createDirectory(absolutePath: AbsolutePath, mode: number, owner: Owner | undefined): Version {
  if (!lstatIfExists(absolutePath)?.isDirectory()) {
    mkdirSync(absolutePath, mode);
    setOwner(absolutePath, owner);
  }
  return createDirectoryVersion(lstatSync(absolutePath));
}

function removeDirectory(absolutePath: AbsolutePath): void {
  try {
    rmdirSync(absolutePath);
  } catch (error) {
    if (!hasErrorCode(error, "ENOTEMPTY", "EEXIST")) throw error;
    throw new SkipError({ code: "directoryNotEmpty", entryName: listDirectory(absolutePath)[0] ?? "" });
  }
}

/** Node has no error code for an exceeded quota. */
function isDiskFullError(error: unknown): boolean {
  return hasErrorCode(error, "ENOSPC") || (error as NodeJS.ErrnoException).errno === -constants.errno.EDQUOT;
}
