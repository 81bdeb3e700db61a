// Expands the targets that a shell command declares into single paths, each with its class.
import type { Dirent } from "node:fs";
import { getBaseName, getParentPath, isRecordable, isVersionControlPath, joinPath } from "../history/paths.ts";
import type { UncapturedReason } from "../history/version.ts";
import { tryLstat } from "../mirror/file-system.ts";
import { formatError } from "../util/errors.ts";
import { iterateDirectory } from "../util/files.ts";
import { shouldYield, yieldToEventLoop } from "../util/scheduler.ts";
import type { WorkspacePath } from "../util/types.ts";
import type { PathClass } from "../workspace/directory-rules.ts";
import type { PathClassifier } from "../workspace/path-classifier.ts";
import { isDatabaseSidecar } from "../workspace/sqlite-files.ts";
import { isOutsideWorkspace, type Workspace } from "../workspace/workspace.ts";
import type { DeclaredTarget } from "./tool-call.ts";

export interface ScopeLimits {
  pathCount: number;
  byteCount: number;
}

/** For the paths that one call declares. */
export const DEFAULT_SCOPE_LIMITS: ScopeLimits = { pathCount: 100_000, byteCount: 2 ** 30 };

/** The share of `pathCount` that outside trees keep in a call past that limit, so that such a call is not delayed for long. */
const OVERSIZED_CALL_SHARE = 0.03;

export interface ListedPath {
  path: WorkspacePath;
  pathClass: PathClass;
  /** Why the path is not to be stored, if it is not. A directory with a refusal is not entered. */
  refusal?: UncapturedReason;
  /** `lstat` failed for this recursive target. If it is a directory, its entries were not listed. */
  isTypeUnknown?: true;
}

/** Lists targets until they add up to `maxPathCount` paths. It is for one point in time, as it caches the ignore rules. */
export class ScopeLister {
  /** The directories with a `.git` that the listed targets include. */
  repositoryPaths: { path: WorkspacePath; target: DeclaredTarget }[] = [];
  readonly #workspace: Workspace;
  readonly #classifier: PathClassifier;
  readonly #isOpaque: (path: WorkspacePath) => boolean;
  readonly #maxPathCount: number;
  #remainingPathCount: number;

  /** A directory for which `isOpaque` is true is not entered. */
  constructor(workspace: Workspace, maxPathCount: number, isOpaque: (path: WorkspacePath) => boolean = () => false) {
    this.#workspace = workspace;
    this.#classifier = workspace.createClassifier();
    this.#isOpaque = isOpaque;
    this.#maxPathCount = maxPathCount;
    this.#remainingPathCount = maxPathCount;
  }

  /** Lists all targets of one call. If they are past the limit together, only the smallest outside trees stay. */
  async listTargets(targets: DeclaredTarget[]): Promise<ListedPath[]> {
    const listings = new Map<DeclaredTarget, ListedPath[]>();
    // The workspace comes before other trees, so that one past the limit does not use up its share.
    const getRank = ({ path, isRecursive }: DeclaredTarget): number =>
      isRecursive ? 1 + Number(isOutsideWorkspace(path)) : 0;
    for (const target of targets.toSorted((a, b) => getRank(a) - getRank(b)))
      listings.set(target, await this.listTarget(target));
    if (!listings.values().some(isOversized)) return [...listings.values()].flat();

    let pathCount = 0;
    for (const [target, listed] of [...listings].sort(([, a], [, b]) => a.length - b.length)) {
      const [root] = listed;
      if (!root || listed.length === 1 || !isOutsideWorkspace(root.path)) continue;
      pathCount += listed.length - 1;
      if (pathCount > this.#maxPathCount * OVERSIZED_CALL_SHARE)
        listings.set(target, [{ ...root, refusal: { code: "scopeTooLarge" } }]);
    }
    // The mirror has the files of a refused tree in the workspace, so its repositories are still worth storing.
    this.repositoryPaths = this.repositoryPaths.filter(
      ({ path, target }) => !isOutsideWorkspace(path) || !isOversized(listings.get(target) ?? []),
    );
    return [...listings.values()].flat();
  }

  /** Returns the target and its descendants. Past the limit, it returns the target alone, refused as `scopeTooLarge`. */
  async listTarget(target: DeclaredTarget): Promise<ListedPath[]> {
    const { path } = target;
    if (getBaseName(path) === ".git") this.repositoryPaths.push({ path: getParentPath(path), target });
    const absolutePath = this.#workspace.toAbsolutePath(path);
    if ((path !== "" && !isRecordable(path)) || isDatabaseSidecar(absolutePath)) return [];
    const result = tryLstat(absolutePath);
    const isDirectory = result.kind === "found" && result.stats.isDirectory();
    const root = await this.#classifyPath(path, isDirectory);
    if (result.kind === "failed" && target.isRecursive) root.isTypeUnknown = true;
    // A single generated file that a command names is stored. A directory of them is not.
    if (!isDirectory && root.refusal?.code === "generated") root.refusal = undefined;
    if (!isDirectory || !target.isRecursive) return [root];

    const listed = await this.#listTree(root, target);
    return listed ?? [{ ...root, refusal: { code: "scopeTooLarge" } }];
  }

  /** Lists each directory before its entries. Files are classified only once the tree is known to be within the limit. */
  async #listTree(root: ListedPath, target: DeclaredTarget): Promise<ListedPath[] | undefined> {
    const directories = [root];
    const files: [directoryPath: WorkspacePath, entry: Dirent][] = [];
    // The loop also visits the directories that it adds.
    for (const directory of directories) {
      const entries = this.#readEntries(directory, this.#remainingPathCount + 1);
      // What an oversized tree has used stays used, which bounds the time of a call that declares many of them.
      if (entries.length > this.#remainingPathCount) return undefined;
      this.#remainingPathCount -= entries.length;
      for (const entry of entries) {
        if (shouldYield()) await yieldToEventLoop();
        if (entry.name === ".git") this.repositoryPaths.push({ path: directory.path, target });
        if (!entry.isDirectory()) files.push([directory.path, entry]);
        const child = entry.isDirectory() && (await this.#classifyChild(directory.path, entry));
        if (child) directories.push(child);
      }
    }
    const listed = directories;
    for (const [directoryPath, entry] of files) {
      if (shouldYield()) await yieldToEventLoop();
      const child = await this.#classifyChild(directoryPath, entry);
      if (child) listed.push(child);
    }
    return listed;
  }

  /** Stops after `maxEntryCount` entries: reading all of a huge directory would freeze Pi for a second. */
  #readEntries(directory: ListedPath, maxEntryCount: number): Dirent[] {
    if (directory.refusal || this.#isOpaque(directory.path)) return [];
    try {
      return iterateDirectory(this.#workspace.toAbsolutePath(directory.path)).take(maxEntryCount).toArray();
    } catch {
      directory.refusal = { code: "unlistable" };
      return [];
    }
  }

  /** Returns undefined for an entry that no record may name. */
  async #classifyChild(directoryPath: WorkspacePath, entry: Dirent): Promise<ListedPath | undefined> {
    const path = joinPath(directoryPath, entry.name);
    const absolutePath = this.#workspace.toAbsolutePath(path);
    if (isVersionControlPath(entry.name) || isDatabaseSidecar(absolutePath)) return undefined;
    // The workspace is a target of its own, under its relative paths.
    if (isOutsideWorkspace(path) && entry.isDirectory() && this.#workspace.toWorkspacePath(absolutePath) === "")
      return undefined;
    const child = await this.#classifyPath(path, entry.isDirectory());
    return child.refusal?.code === "unrecordable" ? undefined : child;
  }

  async #classifyPath(path: WorkspacePath, isDirectory: boolean): Promise<ListedPath> {
    try {
      const pathClass = await this.#classifier.classifyPath(path, isDirectory);
      if (pathClass === "generated") return { path, pathClass, refusal: { code: "generated" } };
      if (pathClass !== "excluded") return { path, pathClass };
      const code = this.#workspace.isRetraceignored(path, isDirectory) ? "excluded" : "unrecordable";
      return { path, pathClass, refusal: { code } };
    } catch (error) {
      return { path, pathClass: "excluded", refusal: { code: "ignoreFileUnreadable", detail: formatError(error) } };
    }
  }
}

function isOversized([root]: ListedPath[]): boolean {
  return root?.refusal?.code === "scopeTooLarge";
}

/** Refuses the largest files of `listed` until the others add up to at most `maxByteCount`. */
export function refuseLargestFiles(workspace: Workspace, listed: ListedPath[], maxByteCount: number): void {
  if (listed.length * workspace.maxFileBytes <= maxByteCount) return;
  const files = listed.flatMap((file) => {
    const result = file.refusal ? undefined : tryLstat(workspace.toAbsolutePath(file.path));
    if (result?.kind !== "found" || !result.stats.isFile()) return [];
    return result.stats.size <= workspace.maxFileBytes ? { file, size: result.stats.size } : [];
  });
  let byteCount = 0;
  for (const { file, size } of files.sort((a, b) => a.size - b.size)) {
    byteCount += size;
    if (byteCount > maxByteCount) file.refusal = { code: "scopeTooLarge" };
  }
}
