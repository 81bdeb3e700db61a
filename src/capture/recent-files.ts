import { isRecordable, joinPath } from "../history/paths.ts";
import { tryListDirectory, tryLstat } from "../mirror/file-system.ts";
import type { WorkspacePath } from "../util/types.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** Bounds the memory for the content of the files that are found. */
const MAX_FILE_COUNT = 100;

interface RecentFileQuery {
  /** The files and directories to examine. A directory that has changed is also searched for new entries. */
  knownPaths: Iterable<WorkspacePath>;
  isKnownPath(path: WorkspacePath): boolean;
  sinceMs: number;
  timeoutMs: number;
}

/** Returns the regular files whose ctime is `sinceMs` or later, as far as `timeoutMs` allows. */
export function findRecentFiles(workspace: Workspace, query: RecentFileQuery): WorkspacePath[] {
  const deadlineMs = performance.now() + query.timeoutMs;
  const recentPaths: WorkspacePath[] = [];
  const visitPaths = (paths: Iterable<WorkspacePath>): void => {
    for (const path of paths) {
      if (recentPaths.length >= MAX_FILE_COUNT || performance.now() > deadlineMs) return;
      const absolutePath = workspace.toAbsolutePath(path);
      const result = tryLstat(absolutePath);
      if (result.kind !== "found" || result.stats.ctimeMs < query.sinceMs) continue;
      if (result.stats.isFile()) recentPaths.push(path);
      if (!result.stats.isDirectory()) continue;
      const listing = tryListDirectory(absolutePath);
      if (listing.kind !== "complete") continue;
      const children = listing.dirents.values().map(({ name }) => joinPath(path, name));
      visitPaths(children.filter((child) => isRecordable(child) && !query.isKnownPath(child)));
    }
  };
  visitPaths(query.knownPaths);
  return recentPaths;
}
