// Reads HEAD, the branches, the tags, the stash and the operation in progress.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import type { GitHead, GitOperation, GitRef, GitStashEntry, GitState, ObjectId } from "../history/git-change.ts";
import { ignoreErrorCodes, UNREACHABLE_CODES } from "../util/errors.ts";
import type { AbsolutePath } from "../util/types.ts";
import type { Repository } from "./repository.ts";
import { readGitOutput, runGit, splitOutput } from "./run-git.ts";
import { statIfReachable } from "./stat-snapshot.ts";

const STASH_REF = "refs/stash";

/** The path in the git directory that shows each operation, in the order in which `git status` checks them. */
const OPERATION_MARKERS: [path: string, operation: GitOperation][] = [
  ["rebase-apply/applying", "am"],
  ["rebase-apply", "rebase"],
  ["rebase-merge", "rebase"],
  ["MERGE_HEAD", "merge"],
  ["CHERRY_PICK_HEAD", "cherry-pick"],
  ["REVERT_HEAD", "revert"],
  ["sequencer", "cherry-pick"],
  ["BISECT_LOG", "bisect"],
];

export interface RefState extends Omit<GitState, "index"> {
  /** The branches that another worktree of the repository has checked out. */
  otherWorktreeRefNames: Set<string>;
}

/** Throws a `GitError` if git fails. */
export async function readRefState(repository: Repository): Promise<RefState> {
  const format = "--format=%(HEAD)%00%(objectname)%00%(refname)%00%(symref)%00%(worktreepath)%00";
  const output = await readGitOutput(repository.worktreeRoot, [
    "for-each-ref",
    format,
    "refs/heads",
    "refs/tags",
    STASH_REF,
  ]);
  const refs: GitRef[] = [];
  const otherWorktreeRefNames = new Set<string>();
  let head: GitHead | undefined;
  let hasStash = false;
  for (const line of output.toString().split("\0\n").slice(0, -1)) {
    const [headMarker, objectId = "", refName = "", symbolicTarget, worktreePath] = line.split("\0");
    if (refName.startsWith(STASH_REF)) hasStash = refName === STASH_REF;
    else if (!symbolicTarget) refs.push({ refName, objectId });
    if (headMarker === "*") head = { kind: "symbolic", refName, objectId };
    else if (worktreePath) otherWorktreeRefNames.add(refName);
  }
  const operation = await readOperation(repository);
  return {
    head: head ?? (await readHead(repository)),
    ...(operation && { operation }),
    refs,
    stash: hasStash ? await readStash(repository) : [],
    otherWorktreeRefNames,
  };
}

/**
 * Returns the paths of which at least one changes when `readRefState` would answer differently.
 * Git updates a loose ref by renaming a lock file, so the directories stand for all their refs.
 */
export function listRefStatePaths({ gitDirectory, commonDirectory }: Repository): AbsolutePath[] {
  const worktreePaths = ["HEAD", "logs/HEAD", "reftable/tables.list", ...OPERATION_MARKERS.map(([path]) => path)];
  const commonPaths = ["packed-refs", "reftable/tables.list", STASH_REF, `logs/${STASH_REF}`];
  return [
    ...worktreePaths.map((path) => join(gitDirectory, path)),
    ...commonPaths.map((path) => join(commonDirectory, path)),
    ...["heads", "tags"].flatMap((name) => listDirectoryTree(join(commonDirectory, "refs", name))),
  ];
}

/** Returns the object that each of `names` resolves to, or undefined where the repository has none. */
export async function resolveObjects({ worktreeRoot }: Repository, names: string[]): Promise<(ObjectId | undefined)[]> {
  if (names.length === 0) return [];
  const input = names.map((name) => `${name}\n`).join("");
  const output = await readGitOutput(worktreeRoot, ["cat-file", "--batch-check=%(objectname)", "--buffer"], { input });
  return splitOutput(output, "\n").map((line) => (line.includes(" ") ? undefined : line));
}

async function readHead(repository: Repository): Promise<GitHead> {
  const [symbolicRef, [objectId]] = await Promise.all([
    runGit(repository.worktreeRoot, ["symbolic-ref", "--quiet", "HEAD"]),
    resolveObjects(repository, ["HEAD"]),
  ]);
  if (symbolicRef.kind === "output") {
    const [refName = ""] = splitOutput(symbolicRef.stdout, "\n");
    return objectId ? { kind: "symbolic", refName, objectId } : { kind: "unborn", refName };
  }
  const [detachedId = ""] = splitOutput(
    await readGitOutput(repository.worktreeRoot, ["rev-parse", "--verify", "HEAD"]),
    "\n",
  );
  return { kind: "detached", objectId: detachedId };
}

/** Returns the newest `maxCount` entries of a reflog, or all of them, newest first. */
export async function readReflog(
  { worktreeRoot }: Repository,
  refName: string,
  maxCount = -1,
): Promise<GitStashEntry[]> {
  const args = [
    "log",
    "--walk-reflogs",
    `--max-count=${maxCount}`,
    "--encoding=UTF-8",
    "--format=%H %gs",
    refName,
    "--",
  ];
  return splitOutput(await readGitOutput(worktreeRoot, args), "\n").map((line) => {
    const [objectId = "", message = ""] = line.split(/ (.*)/s);
    return { objectId, message };
  });
}

async function readStash(repository: Repository): Promise<GitStashEntry[]> {
  return (await readReflog(repository, STASH_REF)).reverse();
}

async function readOperation(repository: Repository): Promise<GitOperation | undefined> {
  const marker = OPERATION_MARKERS.find(([path]) => statIfReachable(join(repository.gitDirectory, path)));
  if (marker || !statIfReachable(join(repository.commonDirectory, "reftable"))) return marker?.[1];
  // With the reftable backend, these two markers are refs and not files.
  const [cherryPickHead, revertHead] = await resolveObjects(repository, ["CHERRY_PICK_HEAD", "REVERT_HEAD"]);
  if (cherryPickHead) return "cherry-pick";
  return revertHead ? "revert" : undefined;
}

function listDirectoryTree(directory: AbsolutePath): AbsolutePath[] {
  const entries = ignoreErrorCodes(UNREACHABLE_CODES, () => readdirSync(directory, { withFileTypes: true }));
  const subdirectories = (entries ?? []).filter((entry) => entry.isDirectory());
  return [directory, ...subdirectories.flatMap((entry) => listDirectoryTree(join(directory, entry.name)))];
}
