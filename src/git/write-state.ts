// Writes HEAD, refs, the stash and the index through git. It touches neither the worktree's files nor a remote.
import { type GitIndexEntry, type GitStashEntry, getHeadRefName } from "../history/git-change.ts";
import { listConfigEntries } from "./git-config.ts";
import type { Repository } from "./repository.ts";
import { listChangedIndexPaths, listRefMoves, type RefMove, subtractStash } from "./repository-state.ts";
import { type GitSetting, readGitOutput } from "./run-git.ts";
import type { StateTransition } from "./stored-change.ts";

const REFLOG_MESSAGE = "pi-retrace: restore";
const WRITE_TIMEOUT_MS = 60_000;

type CommandRunner = (args: string[], input?: string) => Promise<unknown>;

/** Changes the repository from `transition.after` to `transition.before`. Throws a `GitError` at the first failure. */
export async function writeState(repository: Repository, transition: StateTransition): Promise<void> {
  const settings = await listProgramOverrides(repository);
  const runCommand: CommandRunner = (args, input) =>
    readGitOutput(repository.worktreeRoot, args, { input, settings, timeoutMs: WRITE_TIMEOUT_MS });
  const moves = listRefMoves(transition);
  const updates = moves.filter((move) => move.before);
  const deletions = moves.filter((move) => !move.before);
  // Git cannot hold "a" beside "a/b", nor, on most file systems, "a" beside "A". Other deletions come last, so that a kill
  // leaves every commit reachable and HEAD on a branch that exists.
  const createdRefNames = updates.filter((move) => !move.after).map((move) => `${move.refName.toLowerCase()}/`);
  const { early = [], late = [] } = Object.groupBy(deletions, ({ refName }) => {
    const prefix = `${refName.toLowerCase()}/`;
    return createdRefNames.some((created) => created.startsWith(prefix) || prefix.startsWith(created))
      ? "early"
      : "late";
  });

  // The index comes first, since its lock is the one that another git process most often holds.
  await writeIndex(runCommand, transition);
  await writeRefs(runCommand, early);
  await writeRefs(runCommand, updates);
  await writeHead(runCommand, transition);
  await writeRefs(runCommand, late);
  await writeStash(runCommand, transition.after.stash, transition.before.stash);
  // This needs the files in the worktree, so its failure must not stop the other steps.
  const intentToAddPaths = formatPaths(transition.before.index.filter((entry) => entry.intentToAdd));
  const addArgs = ["add", "--intent-to-add", "--force", "--pathspec-from-file=-", "--pathspec-file-nul"];
  if (intentToAddPaths) await runCommand(["--literal-pathspecs", ...addArgs], intentToAddPaths);
}

/** Writing the index runs the clean filter of a recently modified file, and newer git takes hooks from the configuration. */
async function listProgramOverrides({ worktreeRoot }: Repository): Promise<GitSetting[]> {
  return (await listConfigEntries(worktreeRoot)).flatMap(({ key }): GitSetting[] => {
    if (/^filter\..*\.(clean|process|required)$/s.test(key)) return [[key, ""]];
    return /^hook\..*\.event$/s.test(key) ? [[key.replace(/event$/, "enabled"), "false"]] : [];
  });
}

async function writeIndex(runCommand: CommandRunner, transition: StateTransition): Promise<void> {
  const { before: target, after: present } = transition;
  if (listChangedIndexPaths(transition).size === 0) return;
  const entries = target.index.filter((entry) => !entry.intentToAdd);
  // Mode 0 removes every stage of a path.
  const removals = present.index.map(({ path, objectId }) => `0 ${objectId}\t${path}\0`);
  const additions = entries.map(({ path, mode, objectId, stage }) => `${mode} ${objectId} ${stage}\t${path}\0`);
  await runCommand(["update-index", "-z", "--index-info"], [...removals, ...additions].join(""));
  for (const [flag, option] of [
    ["skipWorktree", "--skip-worktree"],
    ["assumeUnchanged", "--assume-unchanged"],
  ] as const) {
    const paths = formatPaths(entries.filter((entry) => entry[flag]));
    if (paths) await runCommand(["update-index", option, "-z", "--stdin"], paths);
  }
}

function formatPaths(entries: GitIndexEntry[]): string {
  return entries.map((entry) => `${entry.path}\0`).join("");
}

/** One transaction, which git refuses as a whole unless each ref still has its `after` value. */
async function writeRefs(runCommand: CommandRunner, moves: RefMove[]): Promise<void> {
  const commands = moves.map(({ refName, before: targetId, after: presentId }) => {
    if (!targetId) return `delete ${refName}\0${presentId}\0`;
    return presentId ? `update ${refName}\0${targetId}\0${presentId}\0` : `create ${refName}\0${targetId}\0`;
  });
  if (commands.length > 0)
    await runCommand(
      ["update-ref", "-m", REFLOG_MESSAGE, "--create-reflog", "--no-deref", "-z", "--stdin"],
      commands.join(""),
    );
}

async function writeHead(
  runCommand: CommandRunner,
  { before: { head: target }, after: { head: present } }: StateTransition,
): Promise<void> {
  if (target.kind !== "detached") {
    if (target.refName !== getHeadRefName(present))
      await runCommand(["symbolic-ref", "-m", REFLOG_MESSAGE, "--", "HEAD", target.refName]);
  } else if (present.kind !== "detached" || present.objectId !== target.objectId) {
    // An empty old value is not checked. That of a symbolic HEAD may just have changed with its branch.
    const presentId = present.kind === "detached" ? present.objectId : "";
    await runCommand(
      ["update-ref", "-m", REFLOG_MESSAGE, "--no-deref", "-z", "--stdin"],
      `update HEAD\0${target.objectId}\0${presentId}\0`,
    );
  }
}

/**
 * Git can only push onto the stash. To insert below other entries, this pushes those again and then drops their old
 * positions, so that a kill in between leaves a duplicate and loses nothing.
 */
async function writeStash(runCommand: CommandRunner, present: GitStashEntry[], target: GitStashEntry[]): Promise<void> {
  const stash = [...present];
  const dropEntry = async (index: number): Promise<void> => {
    await runCommand(["stash", "drop", "--quiet", `stash@{${stash.length - 1 - index}}`]);
    stash.splice(index, 1);
  };
  for (const entry of subtractStash(present, target)) await dropEntry(stash.indexOf(entry));
  const firstDifference = target.findIndex((entry, index) => entry.objectId !== stash[index]?.objectId);
  if (firstDifference < 0) return;
  const repushedCount = stash.length - firstDifference;
  for (const entry of target.slice(firstDifference)) {
    await runCommand(["stash", "store", "--quiet", `--message=${entry.message}`, entry.objectId]);
    stash.push(entry);
  }
  for (let count = 0; count < repushedCount; count++) await dropEntry(firstDifference);
}
