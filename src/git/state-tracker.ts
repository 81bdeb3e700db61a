// Finds what a tool call changed in the workspace's repositories.
import { join } from "node:path";
import { type GitChange, type GitDirectoryVersion, getHeadObjectId, type ObjectId } from "../history/git-change.ts";
import { getParentPath, isWithin, joinPath } from "../history/paths.ts";
import { TaskQueue } from "../util/scheduler.ts";
import type { WorkspacePath } from "../util/types.ts";
import { type CheckoutContext, type FileChange, hasReplacedFiles, listCheckoutPaths } from "./checkout-paths.ts";
import { type ArchiveBudget, createGitArchive } from "./git-archive.ts";
import { resolveObjects } from "./ref-state.ts";
import { isSameGitDirectory, type RepositoryBaseline, updateBaseline } from "./repository-baseline.ts";
import { diffRepositoryStates, isEmptyTransition, subtractStash } from "./repository-state.ts";
import { ignoreGitError } from "./run-git.ts";
import { assignSharedRefs, type WorktreeUpdate } from "./shared-refs.ts";
import { type GitContext, storeTransition } from "./stored-change.ts";

const CONCURRENT_REPOSITORY_COUNT = 4;

export class GitStateTracker {
  readonly #context: GitContext;
  readonly #queue = new TaskQueue();
  readonly #baselines = new Map<WorkspacePath, RepositoryBaseline>();
  /** Made for the calls that are running now. */
  readonly #archives = new Map<WorkspacePath, GitDirectoryVersion>();
  readonly #checkoutContexts = new WeakMap<GitChange, CheckoutContext>();
  readonly #ownStashIds = new Set<ObjectId>();

  constructor(context: GitContext) {
    this.#context = context;
  }

  startPrompt(): void {
    this.#ownStashIds.clear();
    this.#archives.clear();
  }

  /**
   * Reads the repositories that have no baseline yet, which makes their first `refresh` free. It can run at any time:
   * replacing the baseline of a call that is running would hide what that call has changed so far.
   */
  async preload(repositoryPaths: WorkspacePath[]): Promise<void> {
    await this.#queue.run(() => this.#updateBaselines(repositoryPaths.filter((path) => !this.#baselines.has(path))));
  }

  /** Takes the present state as the baseline. Call it before a tool call. */
  async refresh(repositoryPaths: WorkspacePath[]): Promise<void> {
    await this.#queue.run(() => this.#updateBaselines(repositoryPaths));
  }

  /** Stores the `.git` of a repository that the next call may delete. `collectChanges` reports it only if the call does. */
  async archiveGitDirectory(repositoryPath: WorkspacePath, budget?: Partial<ArchiveBudget>): Promise<void> {
    await this.refresh([repositoryPath]);
    const { blobs, toAbsolutePath } = this.#context;
    this.#archives.set(repositoryPath, await createGitArchive(blobs, toAbsolutePath(repositoryPath), budget));
  }

  /** Returns the changes since the baseline, in `repositoryPaths` and in the archived repositories, and advances it. */
  collectChanges(
    repositoryPaths: WorkspacePath[],
    areFilesCaptured: (repositoryPath: WorkspacePath) => boolean,
  ): Promise<GitChange[]> {
    return this.#queue.run(async () => {
      const previousBaselines = new Map(this.#baselines);
      const changes: GitChange[] = [];
      const updates: WorktreeUpdate[] = [];
      for (const repositoryPath of await this.#updateBaselines([...repositoryPaths, ...this.#archives.keys()])) {
        const [previous, current] = [previousBaselines.get(repositoryPath), this.#baselines.get(repositoryPath)];
        if (!previous) continue;
        if (!current || (await isReplaced(previous, current))) {
          changes.push(...this.#recordMoveOrDeletion(repositoryPath, previous));
        } else if (previous.state && current.state) {
          const transition = await diffRepositoryStates(previous.state, current.state);
          updates.push({
            repositoryPath,
            repository: current.repository,
            before: previous.state,
            after: current.state,
            transition,
          });
        }
      }
      this.#archives.clear();
      for (const update of assignSharedRefs(updates))
        if (!isEmptyTransition(update.transition))
          changes.push(await this.#recordUpdate(update, areFilesCaptured(update.repositoryPath)));
      return changes;
    });
  }

  /** Returns the paths of a call's `changes` that belong to its `gitChanges`, which `collectChanges` returned. */
  async findCheckoutPaths(gitChanges: GitChange[], changes: FileChange[]): Promise<Set<WorkspacePath>> {
    const checkoutPaths = new Set<WorkspacePath>();
    for (const gitChange of gitChanges) {
      const context = this.#checkoutContexts.get(gitChange);
      const { repositoryPath } = gitChange;
      const innerChanges = changes
        .filter(({ path }) => path !== repositoryPath && isWithin(path, repositoryPath))
        .map((change) => ({ ...change, path: change.path.slice(repositoryPath ? repositoryPath.length + 1 : 0) }));
      if (!context || innerChanges.length === 0) continue;
      // A call that rewrote history and then pruned it leaves nothing to compare with, so its files count as its own work.
      const paths = await ignoreGitError(listCheckoutPaths(context, innerChanges));
      for (const path of paths ?? []) checkoutPaths.add(joinPath(repositoryPath, path));
    }

    // Git creates and removes directories along with their files.
    const ancestorPaths = new Set(checkoutPaths.values().map(getParentPath));
    for (const path of ancestorPaths) ancestorPaths.add(getParentPath(path));
    for (const { path, before, after } of changes)
      if (before.kind !== after.kind && ancestorPaths.has(path)) checkoutPaths.add(path);
    return checkoutPaths;
  }

  /** Returns the change for a `.git` that has left `sourcePath`: it is either in another repository path now, or deleted. */
  #recordMoveOrDeletion(sourcePath: WorkspacePath, previous: RepositoryBaseline): GitChange[] {
    const [repositoryPath] =
      this.#baselines.entries().find(([, baseline]) => isSameGitDirectory(baseline, previous)) ?? [];
    if (repositoryPath === undefined) {
      const before = this.#archives.get(sourcePath) ?? { kind: "uncaptured", reason: "notNamed" };
      return [{ kind: "directory", repositoryPath: sourcePath, before, after: { kind: "absent" } }];
    }
    // A linked worktree or a submodule is also named by its git directory, so only git can move it back.
    const { repository, directoryStats } = previous;
    if (!directoryStats || repository.gitDirectory !== join(repository.worktreeRoot, ".git")) return [];
    return [{ kind: "move", repositoryPath, sourcePath, inode: directoryStats.ino }];
  }

  /** Returns the paths whose baseline was replaced. */
  async #updateBaselines(repositoryPaths: WorkspacePath[]): Promise<WorkspacePath[]> {
    const updatedPaths: WorkspacePath[] = [];
    const pendingPaths = new Set(repositoryPaths).values();
    const runWorker = async (): Promise<void> => {
      for (const repositoryPath of pendingPaths) {
        const previous = this.#baselines.get(repositoryPath);
        const current = await updateBaseline(this.#context.toAbsolutePath(repositoryPath), previous);
        if (current) this.#baselines.set(repositoryPath, current);
        else this.#baselines.delete(repositoryPath);
        if (current !== previous) updatedPaths.push(repositoryPath);
      }
    };
    await Promise.all(Array.from({ length: CONCURRENT_REPOSITORY_COUNT }, runWorker));
    return updatedPaths.sort();
  }

  async #recordUpdate(
    { repositoryPath, repository, after, transition }: WorktreeUpdate,
    areFilesCaptured: boolean,
  ): Promise<GitChange> {
    const { blobs } = this.#context;
    const ownStashIds = this.#ownStashIds;
    for (const entry of subtractStash(transition.after.stash, transition.before.stash)) ownStashIds.add(entry.objectId);
    const change = await storeTransition(blobs, repositoryPath, transition);
    if (!areFilesCaptured && (await hasReplacedFiles(repository, transition))) change.hasUncapturedFiles = true;
    this.#checkoutContexts.set(change, {
      repository,
      blobs,
      transition,
      indexListing: after.indexListing,
      ownStashIds,
    });
    return change;
  }
}

/** Detects `rm -rf .git; git init`: another directory, which lacks an object that a ref named before. */
async function isReplaced(previous: RepositoryBaseline, current: RepositoryBaseline): Promise<boolean> {
  if (!previous.state || isSameGitDirectory(previous, current)) return false;
  const { head, refs, stash } = previous.state.refState;
  const objectIds = [getHeadObjectId(head) ?? [], ...[...refs, ...stash].map((entry) => entry.objectId)].flat();
  return (await ignoreGitError(resolveObjects(current.repository, objectIds)))?.includes(undefined) === true;
}
