// The paths that the calls of one batch name in advance, as they were before and after it.
import { dirname } from "node:path";
import { isRecordable } from "../history/paths.ts";
import type { Change } from "../history/record.ts";
import { isDatabase, type Version } from "../history/version.ts";
import { shouldYield, yieldToEventLoop } from "../util/scheduler.ts";
import { lstatIfExists } from "../util/stat-signature.ts";
import type { WorkspacePath } from "../util/types.ts";
import type { PathState } from "../workspace/path-state.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { ObservedChange } from "./observed-change.ts";
import type { PathReader } from "./path-reader.ts";
import { ABSENT_STATE, compareSnapshot, createSnapshot, mayHaveChanged, type PathSnapshot } from "./path-snapshot.ts";
import { type ContentFilter, refreshSnapshot, SavedFiles } from "./saved-files.ts";
import { DEFAULT_SCOPE_LIMITS, type ListedPath, ScopeLister } from "./scope-listing.ts";
import { coversPath, createWriteTarget, type DeclaredTarget } from "./tool-call.ts";

interface RefreshOptions {
  skippedPaths?: ReadonlySet<WorkspacePath>;
  isUserContent?: ContentFilter;
}

export class DeclaredPaths {
  #workspace: Workspace;
  #reader: PathReader;
  readonly #snapshots = new Map<WorkspacePath, PathSnapshot>();
  /** The recursive targets, which are listed again to find what was created in them. */
  #trees: DeclaredTarget[] = [];
  readonly #savedFiles = new SavedFiles();

  constructor(workspace: Workspace, reader: PathReader) {
    this.#workspace = workspace;
    this.#reader = reader;
  }

  /** The inodes of the files whose content from before the batch is stored. */
  listStoredInodes(): number[] {
    const states = [...this.#snapshots.values()].map(({ before }) => before);
    return states.flatMap(({ version, stats }) => (stats && version.kind !== "uncaptured" ? stats.ino : []));
  }

  listDatabasePaths(): WorkspacePath[] {
    return [...this.#snapshots.values().flatMap(({ path, before }) => (isDatabase(before.version) ? [path] : []))];
  }

  hasPath(path: WorkspacePath): boolean {
    return this.#snapshots.has(path);
  }

  /** Returns the directories that were entered in the recursive targets. */
  listTreeDirectories(): WorkspacePath[] {
    const directories = this.#snapshots.values().filter(({ before }) => before.version.kind === "directory");
    return directories
      .flatMap(({ path }) => (this.#trees.some((tree) => coversPath(tree, path)) ? [path] : []))
      .toArray();
  }

  /** Stores the paths that are new to the batch, and returns them with their missing ancestors, as journal changes. */
  async captureBefore(listed: ListedPath[], trees: DeclaredTarget[] = []): Promise<Change[]> {
    const newPaths = listed.filter(({ path }) => !this.#snapshots.has(path));
    const states = await this.#reader.storePaths(newPaths);
    const snapshots = newPaths.flatMap((entry) => {
      const snapshot = createSnapshot(entry, states.get(entry.path));
      return snapshot.before.version.kind === "absent" ? [snapshot, ...this.#listMissingAncestors(entry)] : snapshot;
    });
    for (const snapshot of snapshots) this.#snapshots.set(snapshot.path, snapshot);
    this.#trees.push(...trees);
    return snapshots.map(({ path, before }) => ({ path, before: before.version, after: before.version }));
  }

  /** Takes over what a killed instance had captured. Anything below a path that was absent then is new. */
  addRecovered(listed: ListedPath, before: Version): void {
    this.#snapshots.set(listed.path, { ...listed, before: { version: before, isRacy: true } });
    if (before.kind === "absent") this.#trees.push(createWriteTarget(listed.path, { isRecursive: true }));
  }

  /** Reads again the files that have changed since `captureBefore`, and returns before any of the batch's tools can run. */
  refreshBefore({ skippedPaths, isUserContent }: RefreshOptions = {}): void {
    for (const snapshot of this.#snapshots.values())
      if (!skippedPaths?.has(snapshot.path)) refreshSnapshot(snapshot, this.#reader, isUserContent);
  }

  /** Like `refreshBefore`, for files that the batch may overwrite or delete without having declared them. */
  addSavedFiles(paths: WorkspacePath[]): void {
    for (const path of paths) if (!this.#snapshots.has(path)) this.#savedFiles.readFile(path, this.#reader);
  }

  /** Reads `paths` now. The others are read by `collectChanges`, which overlaps with the model's time. */
  async readAfter(paths: WorkspacePath[]): Promise<void> {
    for (const snapshot of new Set(paths.flatMap((path) => this.#snapshots.get(path) ?? []))) {
      if (shouldYield()) await yieldToEventLoop();
      snapshot.after = await this.#reader.readContent(snapshot.path, snapshot.refusal);
    }
  }

  /** After a rename of the workspace root: reads the workspace's paths at `workspace`, and drops their outside spellings. */
  followWorkspaceMove(workspace: Workspace, reader: PathReader): void {
    this.#workspace = workspace;
    this.#reader = reader;
    const isBelowNewRoot = ({ path }: { path: WorkspacePath }): boolean => workspace.toRelativeIfInside(path) !== path;
    this.#trees = this.#trees.filter((tree) => !isBelowNewRoot(tree));
    for (const snapshot of this.#snapshots.values()) {
      snapshot.after = undefined;
      if (isBelowNewRoot(snapshot)) this.#snapshots.delete(snapshot.path);
    }
  }

  /** Stores what the paths hold now, and returns those that changed. */
  async collectChanges(): Promise<ObservedChange[]> {
    await this.#followNewSpellings();
    for (const snapshot of await this.#savedFiles.storeFiles(this.#workspace, this.#reader))
      this.#snapshots.set(snapshot.path, snapshot);
    await this.#addCreatedPaths();
    const afterStates = new Map<WorkspacePath, PathState>();
    const unreadSnapshots: PathSnapshot[] = [];
    for (const snapshot of this.#snapshots.values()) {
      if (shouldYield()) await yieldToEventLoop();
      const refreshed = await snapshot.refreshedBefore;
      if (refreshed) snapshot.before = await this.#reader.storeContent(refreshed);
      if (snapshot.after) afterStates.set(snapshot.path, await this.#reader.storeContent(snapshot.after));
      else if (mayHaveChanged(snapshot, this.#reader)) unreadSnapshots.push(snapshot);
      snapshot.after = undefined;
    }
    for (const [path, state] of await this.#reader.storePaths(unreadSnapshots)) afterStates.set(path, state);
    return [...this.#snapshots.values()].flatMap((snapshot) => {
      const after = afterStates.get(snapshot.path);
      return (after && compareSnapshot(snapshot, after, this.#reader)) ?? [];
    });
  }

  #listMissingAncestors({ path, pathClass }: ListedPath): PathSnapshot[] {
    const ancestors: PathSnapshot[] = [];
    let directory = dirname(this.#workspace.toAbsolutePath(path));
    for (; !lstatIfExists(directory) && dirname(directory) !== directory; directory = dirname(directory)) {
      const directoryPath = this.#workspace.toWorkspacePath(directory);
      if (!isRecordable(directoryPath) || this.#snapshots.has(directoryPath)) continue;
      ancestors.push({ path: directoryPath, pathClass, before: ABSENT_STATE });
    }
    return ancestors;
  }

  /**
   * Where the file system ignores case, a path can now open an entry of another spelling: `mv README.md readme.md` has
   * run, or a parallel call has created `Lib/` before the write to `lib/b`. The path is then absent, and that entry new.
   */
  async #followNewSpellings(): Promise<void> {
    const resolvePath = this.#workspace.createPathResolver();
    const getSpelling = (path: WorkspacePath): WorkspacePath => resolvePath(this.#workspace.toAbsolutePath(path));
    for (const [index, tree] of this.#trees.entries()) this.#trees[index] = { ...tree, path: getSpelling(tree.path) };
    for (const snapshot of [...this.#snapshots.values()]) {
      if (shouldYield()) await yieldToEventLoop();
      const path = getSpelling(snapshot.path);
      if (path === snapshot.path) continue;
      const wasAbsent = snapshot.before.version.kind === "absent";
      const refreshedBefore = wasAbsent ? snapshot.refreshedBefore : undefined;
      this.#snapshots.getOrInsert(path, { ...snapshot, path, before: ABSENT_STATE, refreshedBefore });
      if (wasAbsent) this.#snapshots.delete(snapshot.path);
      else snapshot.after = ABSENT_STATE;
    }
  }

  /** A directory that was not entered before is not entered now, or its old content would count as created. */
  async #addCreatedPaths(): Promise<void> {
    if (this.#trees.length === 0) return;
    const wasNotEntered = (path: WorkspacePath): boolean =>
      this.#snapshots.get(path)?.before.version.kind === "uncaptured";
    const lister = new ScopeLister(this.#workspace, DEFAULT_SCOPE_LIMITS.pathCount, wasNotEntered);
    for (const tree of this.#trees) {
      for (const listed of await lister.listTarget(tree)) {
        const snapshot = this.#snapshots.get(listed.path);
        if (snapshot && snapshot.before.version.kind !== "absent") continue;
        if (listed.refusal?.code === "generated") this.#snapshots.delete(listed.path);
        else this.#snapshots.set(listed.path, { ...snapshot, ...listed, before: ABSENT_STATE });
      }
    }
  }
}
