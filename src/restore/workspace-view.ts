import { join } from "node:path";
import type { FileVersion } from "../history/version.ts";
import { getContentKey } from "../history/version.ts";
import type { BlobStore } from "../store/blob-store.ts";
import type { DebugLog } from "../store/debug-log.ts";
import type { AbsolutePath, WorkspacePath } from "../util/types.ts";
import { type PathState, readPathState } from "../workspace/path-state.ts";
import { isOutsideWorkspace, type Workspace } from "../workspace/workspace.ts";

/** The workspace's files at `root`, which differs from the workspace's own root after a command has renamed that. */
export class WorkspaceView {
  readonly root: AbsolutePath;
  readonly blobs: BlobStore;
  readonly debugLog: DebugLog;
  readonly isLocal: boolean;
  readonly #workspace: Workspace;

  constructor(workspace: Workspace, root: AbsolutePath = workspace.root) {
    this.root = root;
    this.blobs = workspace.store.blobs;
    this.debugLog = workspace.store.debugLog;
    this.isLocal = workspace.isLocal;
    this.#workspace = workspace;
  }

  toAbsolutePath(path: WorkspacePath): AbsolutePath {
    const isMoved = this.root !== this.#workspace.root && !isOutsideWorkspace(path);
    return isMoved ? join(this.root, path) : this.#workspace.toAbsolutePath(path);
  }

  readPathState(path: WorkspacePath): Promise<PathState> {
    return readPathState(this.toAbsolutePath(path), this.#workspace.maxFileBytes);
  }

  /** Returns the bytes at `path` if it still has the content of `version`. */
  async readPresentContent(path: WorkspacePath, version: FileVersion): Promise<Buffer | undefined> {
    const state = await this.readPathState(path);
    const isSameContent = state.version.kind === "file" && getContentKey(state.version) === getContentKey(version);
    return isSameContent ? state.bytes : undefined;
  }
}
