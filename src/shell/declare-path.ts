import { dirname } from "node:path";
import { iterateSelfAndAncestors } from "../util/platform/paths.ts";
import { PLATFORM } from "../util/platform/traits.ts";
import type { Analysis } from "./analysis.ts";
import { isHardLinked, mayContainLinks, readStats, resolvePath } from "./file-system.ts";
import { isOutputDevice } from "./native-path.ts";
import type { Frame } from "./shell-state.ts";
import type { DeclaredPath } from "./types.ts";
import type { Field } from "./words/expand.ts";

/** How a program writes to a path. */
export interface Access extends Pick<DeclaredPath, "gitDirectoryDeletion"> {
  /**
   * `open`: writes the content, through a final symlink. `chmod`: changes attributes, through a final symlink.
   * `replace`: creates or replaces the directory entry. `link`: the same, and the result may be or contain a link.
   * `delete`: removes the directory entry.
   */
  operation: "open" | "chmod" | "replace" | "link" | "delete";
  isRecursive?: boolean;
  isUpperBound?: boolean;
  movedFrom?: string | undefined;
  copiedFrom?: string | undefined;
}

function writesInPlace({ operation }: Access): boolean {
  return operation === "open" || operation === "chmod";
}

function addMutations(analysis: Analysis, absolutePath: string, { operation, isRecursive }: Access): void {
  const stats = readStats(analysis, absolutePath);
  if (operation === "link") {
    analysis.addMutation({ kind: "link", absolutePath });
  } else if (isRecursive || (operation === "chmod" && !stats?.isFile())) {
    // The mode of a directory decides whether a `cd` or a glob below it succeeds.
    analysis.addMutation({ kind: "tree", absolutePath });
  } else if (operation === "delete" || !stats || stats.isSymbolicLink()) {
    analysis.addMutation({ kind: "entry", absolutePath });
  }
  if (stats || operation === "delete") return;
  for (const ancestor of iterateSelfAndAncestors(dirname(absolutePath))) {
    if (readStats(analysis, ancestor)?.isDirectory()) return;
    analysis.addMutation({ kind: "entry", absolutePath: ancestor });
  }
}

/** Declares `absolutePath`, which is already resolved. */
export function declareResolvedPath(analysis: Analysis, absolutePath: string, access: Access): void {
  const { operation, isRecursive = false, isUpperBound, movedFrom, copiedFrom, gitDirectoryDeletion } = access;
  const stats = readStats(analysis, absolutePath);
  // A write in place also changes the other names of a file.
  if (
    writesInPlace(access) &&
    (isHardLinked(stats) || (isRecursive && mayContainLinks(analysis, absolutePath, false)))
  ) {
    analysis.markUnknown({ kind: "linked-path", absolutePath });
  }
  // Git Bash reads `name` as `name.exe` if only that exists.
  if (PLATFORM.hasGitBash && !stats && readStats(analysis, `${absolutePath}.exe`)) {
    declareResolvedPath(analysis, `${absolutePath}.exe`, { ...access, isUpperBound: true });
  }
  analysis.writeCount++;
  analysis.addDeclaredPath({
    absolutePath,
    isRecursive,
    effect: operation === "delete" ? "delete" : "write",
    ...(movedFrom === undefined ? {} : { movedFrom }),
    ...(copiedFrom === undefined ? {} : { copiedFrom }),
    isExact: !isUpperBound,
    ...(gitDirectoryDeletion && { gitDirectoryDeletion }),
  });
  addMutations(analysis, absolutePath, access);
}

/** Like `resolvePath`, but makes the scope `unknown` if `shellPath` cannot be resolved. */
export function resolveOperand(frame: Frame, shellPath: string, followsSymlink: boolean): string | undefined {
  const absolutePath = resolvePath(frame.analysis, frame.directory?.physicalPath, shellPath, followsSymlink);
  if (absolutePath === undefined) frame.analysis.markUnknown({ kind: "unresolved-path", path: shellPath });
  return absolutePath;
}

/** Declares the path that `shellPath` refers to. */
export function declarePath(frame: Frame, shellPath: string, access: Access): void {
  if (shellPath === "" || (access.operation === "open" && isOutputDevice(shellPath))) return;
  const absolutePath = resolveOperand(frame, shellPath, writesInPlace(access));
  // Whether `symlink/` means the symlink or its target differs between programs and systems.
  const entryPath =
    !writesInPlace(access) && /[^/]\/+$/.test(shellPath)
      ? resolveOperand(frame, shellPath.replace(/\/+$/, ""), false)
      : undefined;
  if (absolutePath !== undefined) declareResolvedPath(frame.analysis, absolutePath, access);
  if (entryPath !== undefined && entryPath !== absolutePath) {
    declareResolvedPath(frame.analysis, entryPath, { ...access, isUpperBound: true });
  }
}

/** Declares the path that `field` refers to. If that is unknown, so is the scope, and the search roots are declared. */
export function declareField(frame: Frame, field: Field, access: Access): void {
  if (field.value !== undefined) {
    declarePath(frame, field.value, access);
    return;
  }
  frame.analysis.markUnknown({ kind: "dynamic-word", text: field.text });
  const operation = access.operation === "delete" ? "delete" : "replace";
  for (const root of frame.analysis.searchRoots) {
    frame.analysis.countSteps();
    declareResolvedPath(frame.analysis, root, { operation, isRecursive: true, isUpperBound: true });
  }
}
