// Stores what a call may change, before it runs.

import { resolve } from "node:path";
import type { GitStateTracker } from "../git/state-tracker.ts";
import { isRecordable, isVersionControlPath, isWithin } from "../history/paths.ts";
import type { UncapturedReason } from "../history/version.ts";
import type { MirrorManager } from "../mirror/mirror-manager.ts";
import type { Journal } from "../store/journal.ts";
import { formatError } from "../util/errors.ts";
import { toForwardSlashes } from "../util/platform/paths.ts";
import { lstatIfExists } from "../util/stat-signature.ts";
import type { WorkspacePath } from "../util/types.ts";
import { resolveRealPath } from "../workspace/real-path.ts";
import { isOutsideWorkspace, type Workspace } from "../workspace/workspace.ts";
import type { Batch } from "./batch.ts";
import type { DatabaseLinker } from "./database-linker.ts";
import type { PathReader } from "./path-reader.ts";
import { RepositoryPreparer } from "./prepare-repositories.ts";
import { type ListedPath, refuseLargestFiles, type ScopeLimits, ScopeLister } from "./scope-listing.ts";
import { resolveTargets } from "./target-spelling.ts";
import {
  coversPath,
  createWriteTarget,
  type DeclaredTarget,
  type FileOperation,
  type TrackedCall,
} from "./tool-call.ts";
import type { CaptureWarning } from "./warnings.ts";

interface Collaborators {
  workspace: Workspace;
  journal: Journal;
  mirrorManager: MirrorManager;
  gitTracker: GitStateTracker;
  databaseLinker: DatabaseLinker;
  reader: PathReader;
  scopeLimits: ScopeLimits;
  onWarnings(warnings: CaptureWarning[]): void;
}

export class CallPreparer {
  readonly #collaborators: Collaborators;
  readonly #repositories: RepositoryPreparer;

  constructor(collaborators: Collaborators) {
    this.#collaborators = collaborators;
    this.#repositories = new RepositoryPreparer(collaborators.workspace, collaborators.gitTracker);
  }

  /** The first half of the capture flow. `BatchRecorder.recordBatch` is the second. */
  async prepareCall(batch: Batch, call: TrackedCall): Promise<void> {
    const { workspace } = this.#collaborators;
    if (call.scope.kind !== "none") {
      batch.rootStats ??= lstatIfExists(workspace.root);
      call.targets = await resolveTargets(workspace, call.scope.declaredPaths);
      call.targets.push(...listRootTargets(workspace, call.targets));
    }
    if (batch.calls.some(({ isUnbounded }) => isUnbounded)) await this.#takeBaseline(batch, call);
    if (call.scope.kind === "unknown") await this.#repositories.addRepositories(batch, call.scope.worktreeRoots ?? []);
    if (call.targets.length > 0) await this.#captureTargets(batch, call);
    if (call.fileOperation) await this.#captureFileOperation(batch, call, call.fileOperation);
    if (call.scope.kind !== "none") await this.#linkDatabases(batch, call);
  }

  async #linkDatabases(batch: Batch, { targets, isUnbounded }: TrackedCall): Promise<void> {
    const { databaseLinker, mirrorManager } = this.#collaborators;
    const mirroredPaths = mirrorManager.mirror?.tree.databasePaths ?? [];
    const databasePaths = [...new Set([...mirroredPaths, ...batch.declaredPaths.listDatabasePaths()])];
    const removals = targets.filter(({ effect, movedFrom }) => effect === "delete" || movedFrom !== undefined);
    const removedPaths = databasePaths.filter((path) => removals.some((target) => coversPath(target, path)));
    if (removedPaths.length > 0) await databaseLinker.linkDatabases(removedPaths);
    if (isUnbounded) await databaseLinker.linkOncePerPrompt(databasePaths);
  }

  /** Makes the mirror and git's state the baseline for changes of any path. */
  async #takeBaseline(batch: Batch, call: TrackedCall): Promise<void> {
    if (batch.mirrorUse !== "none") return;
    const { mirrorManager, gitTracker, journal } = this.#collaborators;
    batch.mirrorUse = "unavailable";
    batch.repositoryPaths.add("");
    if (await mirrorManager.build(call.signal)) {
      await mirrorManager.runWithMirror(async (mirror) => {
        await mirror.refreshBaseline();
        for (const path of mirror.listRepositoryRoots()) batch.repositoryPaths.add(path);
        for (const path of batch.repositoryPaths)
          if (isWithin(path, mirror.coveredPath)) batch.capturedWorktreePaths.add(path);
        batch.mirrorUse = "baselineTaken";
        journal.openCapture(batch.emptyRecord, true);
      });
    }
    await gitTracker.refresh([...batch.repositoryPaths]);
    batch.startMs = Date.now();
  }

  async #captureTargets(batch: Batch, call: TrackedCall): Promise<void> {
    const { workspace, scopeLimits, onWarnings } = this.#collaborators;
    const lister = new ScopeLister(workspace, scopeLimits.pathCount);
    const listed = await lister.listTargets(call.targets.filter((target) => !this.#isMirroredTree(batch, target)));
    const hasOversizedTree = listed.some(
      ({ path, refusal }) => refusal?.code === "scopeTooLarge" && !isOutsideWorkspace(path),
    );
    const writesIntoGit = call.targets.some(({ path }) => isVersionControlPath(path));
    if (hasOversizedTree || writesIntoGit) await this.#takeBaseline(batch, call);
    await this.#repositories.archiveRepositories(batch, lister);

    const unmirrored = listed.filter((entry) => !this.#isMirrored(batch, entry));
    refuseLargestFiles(workspace, unmirrored, scopeLimits.byteCount);
    if (!unmirrored.some(({ refusal }) => refusal?.code === "scopeTooLarge"))
      for (const { path } of lister.repositoryPaths) batch.capturedWorktreePaths.add(path);
    const trees = call.targets.filter(({ path, isRecursive }) => isRecursive && !this.#isInBaseline(batch, path));
    await this.#storePaths(batch, unmirrored, trees);
    const gitFiles = call.targets.filter(({ path, isExact }) => isExact && /(^|\/)\.git\/(?!.*\.lock$)/.test(path));
    onWarnings(gitFiles.map(({ path }) => ({ path, reason: { code: "unrecordable" } })));
  }

  async #captureFileOperation(batch: Batch, call: TrackedCall, { absolutePath }: FileOperation): Promise<void> {
    const { workspace, mirrorManager, onWarnings } = this.#collaborators;
    const spelledPath = workspace.toWorkspacePath(resolve(absolutePath));
    try {
      const realPath = resolveRealPath(absolutePath);
      const path = workspace.createPathResolver()(realPath);
      if (!isRecordable(path) || isWithin(path, workspace.toWorkspacePath(workspace.store.directory))) {
        return onWarnings([{ path, reason: { code: "unrecordable" } }]);
      }
      const stats = lstatIfExists(realPath);
      // Only the mirror knows the file's other names, under which the write would otherwise pass for an external edit.
      const hasHardLinks = stats?.isFile() && stats.nlink > 1 && (await mirrorManager.build(call.signal));
      const hardLinks = stats && hasHardLinks ? await mirrorManager.mirror?.findHardLinks(stats.ino) : undefined;
      const paths = [...new Set([path, ...(hardLinks ?? [])])];
      call.targets.unshift(...paths.map((path) => createWriteTarget(path)));
      // A command of the enclosing call may have changed the file already. The mirror has the version from before that.
      const isMirrored =
        call.isNested && this.#isInBaseline(batch, path) && (await workspace.classifyPath(path, false)) === "tracked";
      if (isMirrored) return;
      const refusal = this.#findRefusal([path, spelledPath]);
      await this.#storePaths(
        batch,
        paths.map((path) => ({ path, pathClass: "tracked", refusal })),
      );
    } catch (error) {
      onWarnings([{ path: spelledPath, reason: { code: "readFailed", detail: formatError(error) } }]);
    }
  }

  #findRefusal(spellings: WorkspacePath[]): UncapturedReason | undefined {
    const { workspace } = this.#collaborators;
    try {
      return [...new Set(spellings)].some((path) => workspace.isRetraceignored(path))
        ? { code: "excluded" }
        : undefined;
    } catch (error) {
      return { code: "ignoreFileUnreadable", detail: formatError(error) };
    }
  }

  async #storePaths(batch: Batch, listed: ListedPath[], trees?: DeclaredTarget[]): Promise<void> {
    const changes = await batch.declaredPaths.captureBefore(listed, trees);
    const recordable = changes.filter(({ path }) => path !== "");
    if (recordable.length > 0) this.#collaborators.journal.openCapture({ ...batch.emptyRecord, changes: recordable });
  }

  #isInBaseline(batch: Batch, path: WorkspacePath): boolean {
    const { status } = this.#collaborators.mirrorManager;
    if (batch.mirrorUse !== "baselineTaken" || status.kind !== "active") return false;
    return !isOutsideWorkspace(path) && isWithin(path, status.coveredPath);
  }

  /** Whether a listing would find nothing that the mirror lacks: neither a `.git` to store, nor a path past its budget. */
  #isMirroredTree(batch: Batch, { path, gitDirectoryDeletion }: DeclaredTarget): boolean {
    if (gitDirectoryDeletion !== "none" || !this.#isInBaseline(batch, path)) return false;
    const tree = this.#collaborators.mirrorManager.mirror?.tree;
    const directory = tree?.getDirectory(path);
    if (!tree || !directory) return false;
    return (
      tree.overBudgetCount === 0 &&
      tree.walkDirectories(directory).every(({ listingState }) => listingState === "complete")
    );
  }

  /** Whether the mirror reports a change of the path with all that a snapshot of it would hold. */
  #isMirrored(batch: Batch, { path, pathClass, refusal }: ListedPath): boolean {
    if (!this.#isInBaseline(batch, path) || refusal?.code === "excluded") return false;
    return (
      pathClass === "tracked" || refusal !== undefined || this.#collaborators.reader.getKnownState(path) !== undefined
    );
  }
}

/** A tree that contains the workspace also declares its root, whose files records name by relative paths. */
function listRootTargets({ root }: Workspace, targets: DeclaredTarget[]): DeclaredTarget[] {
  return targets
    .filter(
      ({ path, isRecursive }) =>
        isRecursive && isOutsideWorkspace(path) && isWithin(toForwardSlashes(root), path.replace(/\/$/, "")),
    )
    .map((target) => ({ ...target, path: "", movedFrom: undefined }));
}
