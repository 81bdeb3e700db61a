// A directory that a command renames takes its `.git` along. A restore moves the files back one by one, and this the `.git`.

import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import type { GitMoveChange } from "../history/git-change.ts";
import { renameFile } from "../util/files.ts";
import { iterateSelfAndAncestors } from "../util/platform/paths.ts";
import { lstatIfExists } from "../util/stat-signature.ts";
import type { GitSkip, RepositoryOutcome } from "./git-plan.ts";
import { resolvesIntoVersionControl } from "./repository.ts";
import type { GitContext } from "./stored-change.ts";

/** Plans one move for each `.git` in `changes`, given oldest first: from where it is now to where it first was. */
export function planGitMoves(context: GitContext, changes: GitMoveChange[]): RepositoryOutcome[] {
  return [...Map.groupBy(changes, ({ inode }) => inode).values()].flatMap((moves): RepositoryOutcome[] => {
    const [oldest, newest] = [moves.at(0), moves.at(-1)];
    if (!oldest || !newest || isGitDirectoryAt(context, oldest.sourcePath, oldest.inode)) return [];
    const move = { ...newest, sourcePath: oldest.sourcePath };
    const skip = findMoveSkip(context, move);
    const action = skip ? undefined : ({ kind: "moveDirectory", move } as const);
    return [{ repositoryPath: move.repositoryPath, action, skips: skip ? [skip] : [], warnings: [] }];
  });
}

/** Reverts `move`, and returns the change that this makes. */
export function revertGitMove(context: GitContext, move: GitMoveChange): { change?: GitMoveChange; skips: GitSkip[] } {
  const skip = findMoveSkip(context, move);
  if (skip) return { skips: [skip] };
  const sourceRoot = context.toAbsolutePath(move.sourcePath);
  mkdirSync(sourceRoot, { recursive: true });
  renameFile(join(context.toAbsolutePath(move.repositoryPath), ".git"), join(sourceRoot, ".git"));
  return { change: { ...move, repositoryPath: move.sourcePath, sourcePath: move.repositoryPath }, skips: [] };
}

function findMoveSkip(context: GitContext, { repositoryPath, sourcePath, inode }: GitMoveChange): GitSkip | undefined {
  if (!isGitDirectoryAt(context, repositoryPath, inode)) return { code: "repositoryMissing" };
  const sourceRoot = context.toAbsolutePath(sourcePath);
  if (lstatIfExists(join(sourceRoot, ".git"))) return { code: "gitDirectoryExists" };
  const ancestor = iterateSelfAndAncestors(sourceRoot).find((path) => existsSync(path)) ?? sourceRoot;
  return resolvesIntoVersionControl(ancestor) ? { code: "insideGitDirectory" } : undefined;
}

function isGitDirectoryAt(context: GitContext, repositoryPath: string, inode: number): boolean {
  const stats = lstatIfExists(join(context.toAbsolutePath(repositoryPath), ".git"));
  return stats?.isDirectory() === true && stats.ino === inode;
}
