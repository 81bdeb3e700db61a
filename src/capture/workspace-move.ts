import { realpathSync, type Stats } from "node:fs";
import { dirname, join } from "node:path";
import { type Change, convertChangePaths, type WorkspaceMove } from "../history/record.ts";
import type { CollectedChanges } from "../mirror/mirror.ts";
import type { MirrorManager } from "../mirror/mirror-manager.ts";
import { collectChangesSinceBaseline } from "../mirror/recovery.ts";
import { formatError, ignoreErrorCodes, PERMISSION_CODES, UNREACHABLE_CODES } from "../util/errors.ts";
import { listDirectory } from "../util/files.ts";
import { iterateSelfAndAncestors } from "../util/platform/paths.ts";
import { lstatIfExists } from "../util/stat-signature.ts";
import type { AbsolutePath } from "../util/types.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { isVacantPath } from "../workspace/workspace-root.ts";
import type { Batch } from "./batch.ts";
import { PathReader } from "./path-reader.ts";
import type { TrackedCall } from "./tool-call.ts";
import type { CaptureWarning } from "./warnings.ts";

/** Returns where the workspace root has gone, if it is gone and its directory, known by its earlier stats, is found elsewhere. */
export function findWorkspaceMove(
  workspace: Workspace,
  { ino: inode, birthtimeMs }: Stats,
  calls: TrackedCall[],
): WorkspaceMove | undefined {
  // A command can leave an empty directory under the old name, because Pi runs no command without its working directory.
  if (lstatIfExists(workspace.root)?.ino === inode || !isVacantPath(workspace.root)) return undefined;
  for (const otherRoot of listCandidates(workspace, calls)) {
    const stats = ignoreErrorCodes(PERMISSION_CODES, () => lstatIfExists(otherRoot));
    // A directory that the same batch created may have been given the inode of a root that it deleted.
    if (stats?.isDirectory() && stats.ino === inode && stats.birthtimeMs === birthtimeMs)
      return { direction: "away", otherRoot, inode };
  }
  return undefined;
}

function* listCandidates(workspace: Workspace, calls: TrackedCall[]): Generator<AbsolutePath> {
  for (const { path, movedFrom } of calls.flatMap(({ targets }) => targets)) {
    if (movedFrom !== undefined) yield workspace.toAbsolutePath(path);
  }
  const parent = dirname(workspace.root);
  for (const name of ignoreErrorCodes(PERMISSION_CODES, () => listDirectory(parent)) ?? []) yield join(parent, name);
  // The kernel follows a rename with this process's working directory, which is usually in the workspace.
  const workingDirectory = ignoreErrorCodes(UNREACHABLE_CODES, () => realpathSync.native("."));
  if (workingDirectory) yield* iterateSelfAndAncestors(workingDirectory);
}

interface Collaborators {
  workspace: Workspace;
  mirrorManager: MirrorManager;
  onWarnings(warnings: CaptureWarning[]): void;
}

/** Finds and names the changes of a workspace whose root a command has renamed, as if it were still at its old root. */
export class WorkspaceMoveFollower {
  readonly #collaborators: Collaborators;
  #movedWorkspace: Workspace | undefined;

  constructor(collaborators: Collaborators) {
    this.#collaborators = collaborators;
  }

  /** Makes `batch` read its declared paths at `otherRoot`, and returns what differs there from the mirror's baseline. */
  async followMove(batch: Batch, otherRoot: AbsolutePath): Promise<CollectedChanges | undefined> {
    const { workspace, mirrorManager, onWarnings } = this.#collaborators;
    const movedWorkspace = workspace.withRoot(otherRoot);
    this.#movedWorkspace = movedWorkspace;
    batch.declaredPaths.followWorkspaceMove(movedWorkspace, new PathReader(movedWorkspace, mirrorManager));
    for (const call of batch.calls) {
      call.targets = call.targets
        .map((target) => ({ ...target, path: movedWorkspace.toRelativeIfInside(target.path) }))
        // The destination of the move itself would explain every change in the workspace.
        .filter(({ path, movedFrom }) => path !== "" || movedFrom === undefined);
    }
    if (batch.mirrorUse !== "baselineTaken") return undefined;
    try {
      const differences = await collectChangesSinceBaseline(workspace, workspace.store.instanceId, movedWorkspace);
      return { differences, deletedRepositoryPaths: [], replacedInodes: [], isFromWatcher: false };
    } catch (error) {
      const path = workspace.toWorkspacePath(otherRoot);
      onWarnings([{ path, reason: { code: "readFailed", detail: formatError(error) } }]);
      return undefined;
    }
  }

  /** A later call names the files of a moved workspace by absolute paths, which the rename back would invalidate. */
  convertPaths(changes: Change[]): Change[] {
    const movedWorkspace = this.#movedWorkspace;
    if (!movedWorkspace || !isVacantPath(this.#collaborators.workspace.root)) return changes;
    return changes.map((change) => convertChangePaths(change, (path) => movedWorkspace.toRelativeIfInside(path)));
  }
}
