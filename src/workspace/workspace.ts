import { statfsSync } from "node:fs";
import { isAbsolute, parse, resolve } from "node:path";
import { isWithin } from "../history/paths.ts";
import type { Store } from "../store/store.ts";
import { ignoreErrorCodes, NOT_FOUND_CODES } from "../util/errors.ts";
import { toForwardSlashes } from "../util/platform/paths.ts";
import { SpellingResolver } from "../util/platform/spelling.ts";
import { PLATFORM } from "../util/platform/traits.ts";
import type { AbsolutePath, WorkspacePath } from "../util/types.ts";
import type { PathClass } from "./directory-rules.ts";
import { PathClassifier, type PathSegments } from "./path-classifier.ts";
import { createLayerMatcher, type PatternMatcher } from "./pattern-list.ts";
import { resolveRealPath, resolveRealPathIfPossible } from "./real-path.ts";
import { RuleSources, toDirectoryPrefix } from "./rule-sources.ts";
import { findWorkspaceRoot } from "./workspace-root.ts";

/** ext2/3/4, XFS, Btrfs, tmpfs, overlayfs, ZFS, F2FS and bcachefs, as `statfs` numbers them. */
const LOCAL_FILE_SYSTEMS = [0xef53, 0x58465342, 0x9123683e, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010, 0xca451a4e];

interface WorkspaceOptions {
  maxFileBytes: number;
  /** Files and directories that are excluded, besides the store. */
  excludedPaths: AbsolutePath[];
  /** Default: the git worktree around the working directory, or that directory. */
  root?: AbsolutePath;
}

/** The directory tree that a session protects, and the store that serves it. */
export class Workspace {
  /** The real path of Pi's working directory. */
  readonly workingDirectory: AbsolutePath;
  /** `workingDirectory` or the git worktree around it. Workspace paths are relative to it. */
  readonly root: AbsolutePath;
  /** `workingDirectory` as a workspace path. */
  readonly workingPath: WorkspacePath;
  readonly store: Store;
  readonly maxFileBytes: number;
  /** File times come from this machine's clock, directory times follow their entries, and every write raises an event. */
  readonly isLocal: boolean;
  readonly ruleSources: RuleSources;
  readonly #rootPrefix: string;
  readonly #excludedPaths: AbsolutePath[];

  constructor(workingDirectory: AbsolutePath, store: Store, options: WorkspaceOptions) {
    const spellings = new SpellingResolver();
    this.workingDirectory = spellings.resolvePath(resolveRealPath(workingDirectory));
    this.root = options.root ?? findWorkspaceRoot(this.workingDirectory);
    this.store = store;
    this.maxFileBytes = options.maxFileBytes;
    this.isLocal = isLocalDisk(this.root);
    this.#rootPrefix = toDirectoryPrefix(this.root);
    this.workingPath = this.toWorkspacePath(this.workingDirectory);
    this.#excludedPaths = [store.directory, ...options.excludedPaths].map((path) =>
      spellings.resolvePath(resolveRealPathIfPossible(path)),
    );
    this.ruleSources = new RuleSources(this.workingDirectory, this.#excludedPaths);
  }

  /** Returns this workspace as it is after its root directory has been renamed to `root`. */
  withRoot(root: AbsolutePath): Workspace {
    const excludedPaths = this.#excludedPaths.map((path) => resolve(root, this.toWorkspacePath(path)));
    const options = { maxFileBytes: this.maxFileBytes, excludedPaths, root };
    return new Workspace(resolve(root, this.workingPath), this.store, options);
  }

  toAbsolutePath(path: WorkspacePath): AbsolutePath {
    if (path === "") return this.root;
    return isAbsolute(path) ? (path as string) : this.#rootPrefix + path;
  }

  /** `realPath` must have no symlink among its ancestors. */
  toWorkspacePath(realPath: AbsolutePath): WorkspacePath {
    const path = toForwardSlashes(realPath);
    return isWithin(path, this.#rootPrefix.slice(0, -1)) ? path.slice(this.#rootPrefix.length) : path;
  }

  /** Returns `path` as a relative path if it is an absolute one within this workspace, as after `withRoot`. */
  toRelativeIfInside(path: WorkspacePath): WorkspacePath {
    return this.toWorkspacePath(this.toAbsolutePath(path));
  }

  /** Returns a `toWorkspacePath` for one point in time, which spells each existing name as its directory lists it. */
  createPathResolver(): (realPath: AbsolutePath) => WorkspacePath {
    const spellings = new SpellingResolver(this.root);
    return (realPath) => this.toWorkspacePath(spellings.resolvePath(realPath));
  }

  /** Returns the absolute path of the directory at `path`, with "/" separators and a final slash. */
  toDirectoryPrefix(path: WorkspacePath): string {
    return path === "" ? this.#rootPrefix : `${this.#rootPrefix}${path}/`;
  }

  /** Whether the root is itself the store or one of `excludedPaths`. */
  get isRootExcluded(): boolean {
    return this.ruleSources.isInternal(this.#rootPrefix.slice(0, -1), "");
  }

  /** Returns the class of `path`, which is never `tracked` outside the workspace. Throws `RetraceignoreError`. */
  classifyPath(path: WorkspacePath, isDirectory: boolean): Promise<PathClass> {
    return this.createClassifier().classifyPath(path, isDirectory);
  }

  /** For many paths at one point in time. */
  createClassifier(): PathClassifier {
    return new PathClassifier(this.ruleSources, (path) => this.#splitPath(path));
  }

  /** Whether a `.retraceignore` names `path` or one of its ancestors. Throws `RetraceignoreError`. */
  isRetraceignored(path: WorkspacePath, isDirectory = false): boolean {
    const { rootPrefix, names } = this.#splitPath(path);
    const matchers: PatternMatcher[] = [];
    let prefix = rootPrefix;
    for (const [index, name] of names.entries()) {
      const patterns = this.ruleSources.readRetraceignore(prefix)?.patterns;
      if (patterns) matchers.push(createLayerMatcher([{ patterns, prefixLength: prefix.length }]));
      if (matchers.some((match) => match(prefix + name, isDirectory || index < names.length - 1))) return true;
      prefix += `${name}/`;
    }
    return false;
  }

  #splitPath(path: WorkspacePath): PathSegments {
    const { root } = parse(path);
    const names = path.slice(root.length).split("/").filter(Boolean);
    return { rootPrefix: root ? toDirectoryPrefix(root) : this.#rootPrefix, names, isInWorkspace: !root };
  }
}

export function isOutsideWorkspace(path: WorkspacePath): boolean {
  return isAbsolute(path);
}

export function isLocalDisk(directory: AbsolutePath): boolean {
  if (!PLATFORM.hasLinuxKernel) return false;
  const fileSystemType = ignoreErrorCodes([...NOT_FOUND_CODES, "EACCES", "ENOSYS"], () => statfsSync(directory).type);
  return LOCAL_FILE_SYSTEMS.includes(fileSystemType ?? 0);
}
