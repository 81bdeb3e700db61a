// Reads single paths into the blob store.

import type { Stats } from "node:fs";
import { getParentPath, listSelfAndAncestors } from "../history/paths.ts";
import { ABSENT, type UncapturedReason, type Version } from "../history/version.ts";
import { DirectoryUnlocker, tryLstat } from "../mirror/file-system.ts";
import type { MirrorManager } from "../mirror/mirror-manager.ts";
import type { BlobWriter } from "../store/blob-writer.ts";
import { formatError } from "../util/errors.ts";
import { shouldYield, yieldToEventLoop } from "../util/scheduler.ts";
import { lstatIfExists } from "../util/stat-signature.ts";
import type { WorkspacePath } from "../util/types.ts";
import {
  createUncapturedVersion,
  hashPathContent,
  type PathContent,
  type PathState,
  readPathContent,
} from "../workspace/path-state.ts";
import { isOutsideWorkspace, type Workspace } from "../workspace/workspace.ts";

export class PathReader {
  readonly #workspace: Workspace;
  readonly #mirrorManager: MirrorManager;

  constructor(workspace: Workspace, mirrorManager: MirrorManager) {
    this.#workspace = workspace;
    this.#mirrorManager = mirrorManager;
  }

  /** With a `refusal`, the path is only examined, and has an uncaptured version with that reason if it exists. */
  async readContent(path: WorkspacePath, refusal?: UncapturedReason): Promise<PathContent> {
    const absolutePath = this.#workspace.toAbsolutePath(path);
    const maxBytes = refusal ? -1 : this.#workspace.maxFileBytes;
    let content = await readPathContent(absolutePath, maxBytes);
    if (content.version?.kind === "uncaptured" && !content.stats) {
      using unlocker = new DirectoryUnlocker();
      this.#unlockAncestors(path, unlocker);
      content = await readPathContent(absolutePath, maxBytes);
    }
    const { stats } = content;
    if (!refusal || !stats) return content;
    return { version: createUncapturedVersion(refusal, stats), stats, isRacy: true };
  }

  /** Returns undefined if `path` is absent or its `lstat` fails. It never throws, so timers and listeners can call it. */
  readStats(path: WorkspacePath): Stats | undefined {
    const result = tryLstat(this.#workspace.toAbsolutePath(path));
    return result.kind === "found" ? result.stats : undefined;
  }

  /** Returns the state of a file without reading it, if the mirror knows its present version. */
  getKnownState(path: WorkspacePath): PathState | undefined {
    const { mirror } = this.#mirrorManager;
    if (!mirror || isOutsideWorkspace(path)) return undefined;
    try {
      const stats = lstatIfExists(this.#workspace.toAbsolutePath(path));
      const version = stats && mirror.getKnownVersion(path, stats);
      return version?.kind === "file" && !version.databaseDigest ? { version, stats, isRacy: false } : undefined;
    } catch {
      // `readContent` meets the same error, and makes it the reason of an uncaptured version.
      return undefined;
    }
  }

  /** Returns the state without its bytes, which are in the store or in `writer`. A failure makes the version uncaptured. */
  async storeContent(content: PathContent, writer?: BlobWriter): Promise<PathState> {
    const { bytes, ...state } = await hashPathContent(content);
    if (state.version.kind !== "file" || !bytes) return state;
    try {
      const { hash } = state.version;
      await (writer ? writer.add(bytes, hash) : this.#workspace.store.blobs.put(bytes, hash));
      return state;
    } catch (error) {
      return { ...state, version: createStoreFailure(error, state), isRacy: true };
    }
  }

  /** Reads and stores many paths. Each of the returned file versions is in the store. */
  async storePaths(
    requests: { path: WorkspacePath; refusal?: UncapturedReason }[],
  ): Promise<Map<WorkspacePath, PathState>> {
    const { blobs } = this.#workspace.store;
    const states = new Map<WorkspacePath, PathState>();
    for (const { path, refusal } of requests) {
      if (shouldYield()) await yieldToEventLoop();
      const state = refusal ? undefined : this.getKnownState(path);
      if (state) states.set(path, state);
    }
    const missingHashes = await blobs.retain(listHashes(states)).catch(() => new Set(listHashes(states)));
    const unreadRequests = requests.filter(({ path }) => {
      const version = states.get(path)?.version ?? ABSENT;
      return version.kind !== "file" || missingHashes.has(version.hash);
    });
    if (unreadRequests.length === 0) return states;

    await using writer = blobs.createWriter();
    for (const { path, refusal } of unreadRequests) {
      if (shouldYield()) await yieldToEventLoop();
      states.set(path, await this.storeContent(await this.readContent(path, refusal), writer));
    }
    await writer.finish().catch((error: unknown) => this.#markMissingBlobs(states, error));
    return states;
  }

  /** After `chmod 000` of a directory, even the `lstat` of a path inside it fails. */
  #unlockAncestors(path: WorkspacePath, unlocker: DirectoryUnlocker): void {
    if (isOutsideWorkspace(path)) return;
    for (const ancestor of ["", ...listSelfAndAncestors(getParentPath(path)).toArray().reverse()]) {
      const absolutePath = this.#workspace.toAbsolutePath(ancestor);
      const result = tryLstat(absolutePath);
      if (result.kind !== "found" || !result.stats.isDirectory()) return;
      unlocker.unlock(absolutePath, result.stats);
    }
  }

  async #markMissingBlobs(states: Map<WorkspacePath, PathState>, error: unknown): Promise<void> {
    const hashes = listHashes(states);
    const missingHashes = await this.#workspace.store.blobs.retain(hashes).catch(() => new Set(hashes));
    for (const state of states.values()) {
      if (state.version.kind !== "file" || !missingHashes.has(state.version.hash)) continue;
      state.version = createStoreFailure(error, state);
      state.isRacy = true;
    }
  }
}

function listHashes(states: Map<WorkspacePath, PathState>): string[] {
  return [...states.values()].flatMap(({ version }) => (version.kind === "file" ? version.hash : []));
}

function createStoreFailure(error: unknown, { stats }: Pick<PathState, "stats">): Version {
  return createUncapturedVersion({ code: "storeFailed", detail: formatError(error) }, stats);
}
