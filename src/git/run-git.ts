// Runs the `git` executable without the caller's repository variables and without programs that a repository configures.
import { spawn } from "node:child_process";
import { devNull, homedir } from "node:os";
import { dirname, parse } from "node:path";
import type { GitFailure } from "../history/git-change.ts";
import { formatError, hasErrorCode } from "../util/errors.ts";
import { TaskQueue, yieldToEventLoop } from "../util/scheduler.ts";
import type { AbsolutePath } from "../util/types.ts";

const DEFAULT_TIMEOUT_MS = 10_000;

/** Selects the user's configuration, installation and identity. Every other `GIT_*` variable, such as `GIT_DIR`, is removed. */
const INHERITED_GIT_VARIABLE =
  /^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+)|EXEC_PATH|COMMITTER_(NAME|EMAIL))$/i;

export type GitSetting = [key: string, value: string];

// Git before 2.36 would run core.fsmonitor=false as a program; every version takes the empty string as off.
const FIXED_ARGS = ["-c", "core.fsmonitor=", "-c", `core.hooksPath=${devNull}`, "-c", "log.showSignature=false"];

const spawnQueue = new TaskQueue();

interface GitOptions {
  input?: string;
  /** Overrides of the repository's configuration. */
  settings?: GitSetting[];
  timeoutMs?: number;
}

type GitResult = { kind: "output"; stdout: Buffer } | { kind: "failure"; failure: GitFailure };

export class GitError extends Error {
  readonly failure: GitFailure;

  constructor(directory: AbsolutePath, command: string | undefined, failure: GitFailure) {
    super(`git ${command} failed in ${directory}`, { cause: failure });
    this.failure = failure;
  }
}

/** Runs git on the repository whose worktree root is `directory`, never on one above it. */
export async function runGit(directory: AbsolutePath, args: string[], options: GitOptions = {}): Promise<GitResult> {
  // Starting a process blocks for several milliseconds, so each start gets a turn of the event loop to itself.
  await spawnQueue.run(yieldToEventLoop);
  const { input, settings = [], timeoutMs = DEFAULT_TIMEOUT_MS } = options;
  const { promise, resolve } = Promise.withResolvers<GitResult>();
  const resolveFailure = (failure: GitFailure): void => resolve({ kind: "failure", failure });
  const handleSpawnError = (error: unknown): void =>
    resolveFailure(
      hasErrorCode(error, "ENOENT") ? { code: "gitNotFound" } : { code: "gitFailed", detail: formatError(error) },
    );

  try {
    const child = spawn("git", ["-C", directory, ...FIXED_ARGS, ...args], {
      // Windows searches for the executable in `cwd` first, where a repository could hold a git.exe.
      cwd: parse(homedir()).root,
      env: createEnvironment(directory, settings),
      windowsHide: true,
    });
    const timer = setTimeout(() => {
      child.kill();
      resolveFailure({ code: "gitTimeout", timeoutMs });
    }, timeoutMs);
    const stdout: Buffer[] = [];
    const stderr: Buffer[] = [];
    child.on("error", handleSpawnError).on("close", (exitCode) => {
      clearTimeout(timer);
      if (exitCode === 0) resolve({ kind: "output", stdout: Buffer.concat(stdout) });
      else resolveFailure({ code: "gitFailed", detail: getFirstLine(stderr) || `exit code ${exitCode}` });
    });
    child.stdout.on("data", (chunk: Buffer) => stdout.push(chunk));
    child.stderr.on("data", (chunk: Buffer) => stderr.push(chunk));
    // Git can exit before it has read its input. The exit code reports that, so the EPIPE adds nothing.
    child.stdin.on("error", () => {}).end(input);
  } catch (error) {
    handleSpawnError(error);
  }
  return promise;
}

/** Like `runGit`, for a sequence of commands: returns the output, or throws a `GitError`. */
export async function readGitOutput(directory: AbsolutePath, args: string[], options?: GitOptions): Promise<Buffer> {
  const result = await runGit(directory, args, options);
  if (result.kind === "failure") throw new GitError(directory, args[0], result.failure);
  return result.stdout;
}

/** Resolves to undefined where `promise` rejects with a `GitError`. */
export async function ignoreGitError<T>(promise: Promise<T>): Promise<T | undefined> {
  try {
    return await promise;
  } catch (error) {
    if (error instanceof GitError) return undefined;
    throw error;
  }
}

/** Splits output in which `terminator` ends each field. */
export function splitOutput(stdout: Buffer, terminator: "\0" | "\n"): string[] {
  return stdout.toString().split(terminator).slice(0, -1);
}

function getFirstLine(chunks: Buffer[]): string {
  return Buffer.concat(chunks).toString().trim().split("\n", 1).join("");
}

function createEnvironment(directory: AbsolutePath, settings: GitSetting[]): NodeJS.ProcessEnv {
  const inheritedVariables = Object.entries(process.env).filter(
    ([name]) => !/^GIT_/i.test(name) || INHERITED_GIT_VARIABLE.test(name),
  );
  // The settings follow the user's own numbered variables. `-c` could not pass a key that contains "=".
  const inheritedCount = Number(process.env.GIT_CONFIG_COUNT) || 0;
  const settingVariables = settings.flatMap(([key, value], index) => [
    [`GIT_CONFIG_KEY_${inheritedCount + index}`, key],
    [`GIT_CONFIG_VALUE_${inheritedCount + index}`, value],
  ]);
  return {
    ...Object.fromEntries([...inheritedVariables, ...settingVariables]),
    GIT_CONFIG_COUNT: String(inheritedCount + settings.length),
    // `--git-dir` would select the repository too, but skips git's check of its owner (safe.directory).
    GIT_CEILING_DIRECTORIES: dirname(directory),
    GIT_OPTIONAL_LOCKS: "0",
    GIT_NO_REPLACE_OBJECTS: "1",
    // A partial clone fetches a missing object on demand. The empty protocol list stops a git without the first variable.
    GIT_NO_LAZY_FETCH: "1",
    GIT_ALLOW_PROTOCOL: "",
  };
}
