// Tells the files that git brought into the worktree from the work that a call did or destroyed. docs/git.md has the rule.

import { getHeadObjectId, getHeadRefName, type ObjectId } from "../history/git-change.ts";
import type { Version } from "../history/version.ts";
import { shouldYield, yieldToEventLoop } from "../util/scheduler.ts";
import { computeBlobId } from "./blob-id.ts";
import { getEmptyTreeId, selectIndexEntries } from "./index-listing.ts";
import { readReflog, resolveObjects } from "./ref-state.ts";
import type { Repository } from "./repository.ts";
import { listChangedIndexPaths, subtractStash } from "./repository-state.ts";
import { ignoreGitError, readGitOutput, splitOutput } from "./run-git.ts";
import type { GitBlobStore, StateTransition } from "./stored-change.ts";

const MAX_REFLOG_ENTRIES = 2000;
/** The action that `git commit` writes into the reflog, in every locale: "commit:", "commit (amend):" and so on. */
const COMMIT_ACTION = /^commit\b/;
const NO_BLOB = "";

export interface FileChange {
  path: string;
  before: Version;
  after: Version;
}

export interface CheckoutContext {
  repository: Repository;
  blobs: GitBlobStore;
  transition: StateTransition;
  /** The index after the call. */
  indexListing: Buffer;
  /** The stash entries that the agent made during this prompt. Popping one only resumes its work. */
  ownStashIds: Set<ObjectId>;
}

/** Consecutive moves of HEAD that were all commits, or all something else. Undefined stands for an unborn branch. */
interface HeadMove {
  from: ObjectId | undefined;
  to: ObjectId | undefined;
  isCommit: boolean;
}

/** For each path that differs between two trees, its blob in each, or `NO_BLOB`. */
type TreeDifference = Map<string, { from: ObjectId; to: ObjectId }>;

/** Returns the paths of `changes`, which are relative to the worktree root, that belong to the git change. */
export async function listCheckoutPaths(context: CheckoutContext, changes: FileChange[]): Promise<string[]> {
  const { repository, transition, ownStashIds } = context;
  const { before, after } = transition;
  const moves = await listHeadMoves(repository, transition);
  const checkouts = moves.filter((move) => !move.isCommit);
  const hasOperationAdvanced = after.operation && (after.operation !== before.operation || checkouts.length > 0);
  const droppedStashes = subtractStash(before.stash, after.stash).filter((entry) => !ownStashIds.has(entry.objectId));
  if (checkouts.length === 0 && !hasOperationAdvanced && droppedStashes.length === 0) return [];

  const differences: (HeadMove & { paths: TreeDifference })[] = [];
  for (const move of moves) differences.push({ ...move, paths: await diffTrees(repository, move.from, move.to) });
  const stashedFiles = await diffStashes(repository, subtractStash(after.stash, before.stash));
  const poppedFiles = await diffStashes(repository, droppedStashes);
  const operationPaths = hasOperationAdvanced ? listChangedIndexPaths(transition) : new Set();
  const poppedIndex = await selectIndexEntries(context.indexListing, new Set(poppedFiles.keys()));
  const poppedIndexIds = new Map(poppedIndex.map((entry) => [entry.path, entry.objectId]));
  const hasBlobId = (version: Version, objectId = NO_BLOB): Promise<boolean> =>
    matchesBlobId(context.blobs, version, objectId);

  const isBroughtByGit = async ({ path, before: beforeVersion, after: afterVersion }: FileChange): Promise<boolean> => {
    if (operationPaths.has(path)) return true;
    if (differences.some(({ isCommit, paths }) => !isCommit && paths.has(path))) {
      const blobMoves = differences.flatMap(({ isCommit, paths }) =>
        paths.has(path) ? { isCommit, ...paths.get(path) } : [],
      );
      const wasSaved = blobMoves[0]?.isCommit || stashedFiles.has(path);
      if (wasSaved || beforeVersion.kind === "uncaptured" || (await hasBlobId(beforeVersion, blobMoves[0]?.from)))
        return true;
      // The file held work that git has nowhere. If it is clean now, that work was discarded and not carried over.
      return !(await hasBlobId(afterVersion, blobMoves.at(-1)?.to));
    }
    if (!poppedFiles.has(path)) return false;
    // After `git checkout -- f; git stash drop`, f equals the index: it was discarded, and no stash was applied to it.
    const isClean = await hasBlobId(afterVersion, poppedIndexIds.get(path));
    return !isClean || hasBlobId(afterVersion, poppedFiles.get(path)?.to);
  };

  const checkoutPaths: string[] = [];
  for (const change of changes) {
    if (shouldYield()) await yieldToEventLoop();
    if (await isBroughtByGit(change)) checkoutPaths.push(change.path);
  }
  return checkoutPaths;
}

/** Returns true if the call stashed, or moved HEAD by other than a commit: git then replaces files of the worktree. */
export async function hasReplacedFiles(repository: Repository, transition: StateTransition): Promise<boolean> {
  if (subtractStash(transition.after.stash, transition.before.stash).length > 0) return true;
  const moves = await ignoreGitError(listHeadMoves(repository, transition));
  return moves === undefined || moves.some((move) => !move.isCommit && move.from !== move.to);
}

/** Returns the moves since HEAD was last at the commit where the call found it, oldest first. */
async function listHeadMoves(repository: Repository, { before, after }: StateTransition): Promise<HeadMove[]> {
  const [startId, endId] = [getHeadObjectId(before.head), getHeadObjectId(after.head)];
  if (startId === endId) return [];
  const reflog = endId ? await readReflog(repository, "HEAD", MAX_REFLOG_ENTRIES) : [];
  const entryCount = startId ? reflog.findIndex((entry) => entry.objectId === startId) : reflog.length;
  const entries = entryCount < 0 ? reflog : reflog.slice(0, entryCount);
  if (entries.length === 0)
    return [{ from: startId, to: endId, isCommit: getHeadRefName(before.head) === getHeadRefName(after.head) }];

  const moves: HeadMove[] = [];
  for (const { objectId, message } of entries.reverse()) {
    const isCommit = COMMIT_ACTION.test(message);
    const previousMove = moves.at(-1);
    if (previousMove?.isCommit === isCommit) previousMove.to = objectId;
    else moves.push({ from: previousMove?.to ?? startId, to: objectId, isCommit });
  }
  return moves;
}

async function diffTrees(
  { worktreeRoot }: Repository,
  from: ObjectId | undefined,
  to: ObjectId | undefined,
): Promise<TreeDifference> {
  const emptyTreeId = getEmptyTreeId(from ?? to ?? "");
  const args = ["diff-tree", "-r", "-z", "--no-renames", from ?? emptyTreeId, to ?? emptyTreeId, "--"];
  const fields = splitOutput(await readGitOutput(worktreeRoot, args), "\0");
  const difference: TreeDifference = new Map();
  for (let index = 0; index < fields.length; index += 2) {
    const [modesAndIds = "", path = ""] = fields.slice(index, index + 2);
    const [, , fromId = "", toId = ""] = modesAndIds.split(" ").map((field) => field.replace(/^0+$/, NO_BLOB));
    difference.set(path, { from: fromId, to: toId });
  }
  return difference;
}

/** A stash commit's first parent is its base, and its optional third parent holds the untracked files. */
async function diffStashes(repository: Repository, entries: { objectId: ObjectId }[]): Promise<TreeDifference> {
  const difference: TreeDifference = new Map();
  for (const { objectId } of entries) {
    const [baseId, untrackedId] = await resolveObjects(repository, [`${objectId}^1`, `${objectId}^3`]);
    const trackedFiles = baseId ? await diffTrees(repository, baseId, objectId) : [];
    const untrackedFiles = untrackedId ? await diffTrees(repository, undefined, untrackedId) : [];
    for (const [path, blobIds] of [...trackedFiles, ...untrackedFiles]) difference.set(path, blobIds);
  }
  return difference;
}

/** Returns true if git would store `version` as `objectId`, with or without its conversion of CRLF to LF. */
async function matchesBlobId(blobs: GitBlobStore, version: Version, objectId: ObjectId): Promise<boolean> {
  if (version.kind === "absent" || version.kind === "directory") return objectId === NO_BLOB;
  if (version.kind === "uncaptured" || objectId === NO_BLOB) return false;
  const bytes = version.kind === "file" ? await blobs.get(version.hash) : Buffer.from(version.target);
  if (!bytes) return false;
  const algorithm = objectId.length === 64 ? "sha256" : "sha1";
  const isMatch = (content: Buffer): boolean => computeBlobId(content, algorithm) === objectId;
  if (isMatch(bytes)) return true;
  return bytes.includes("\r\n") && isMatch(Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1"));
}
