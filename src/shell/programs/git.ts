import { join, resolve } from "node:path";
import { iterateSelfAndAncestors } from "../../util/platform/paths.ts";
import { type Access, declareField, declarePath, declareResolvedPath } from "../declare-path.ts";
import { readStats, resolvePath } from "../file-system.ts";
import type { Field } from "../words/expand.ts";
import {
  GIT_GLOBAL_OPTIONS,
  GIT_LISTINGS,
  GIT_NEGATED_QUERY_OPTIONS,
  GIT_QUERIES,
  GIT_QUERY_OPTIONS,
  GIT_UNSAFE_VARIABLES,
  GIT_WORKTREE_WRITERS,
} from "./git-allowlist.ts";
import { addUnlistedCommand, type Invocation } from "./invocation.ts";
import { getOptionValues, hasOption, parseArguments, parseInvocation } from "./options.ts";

const DELETE_BELOW: Access = {
  operation: "delete",
  isRecursive: true,
  isUpperBound: true,
  gitDirectoryDeletion: "none",
};

/** Checks arguments after `--` too, since that may be the value of an option. */
function isQueryArgument({ value }: Field): boolean {
  if (value === undefined) return false;
  if (value === "--" || !value.startsWith("--")) return !/^-[a-zA-Z\d]*O/.test(value);
  return GIT_NEGATED_QUERY_OPTIONS.has(value) || GIT_QUERY_OPTIONS.has(value.replace(/^--(?:no-)?|=.*/gs, ""));
}

/** A signature field in a format or a sort key runs `gpg`, which creates `~/.gnupg`. */
function verifiesSignatures(subcommand: string, args: Field[]): boolean {
  const pattern = ["branch", "tag", "for-each-ref"].includes(subcommand) ? /signature/ : /%[-+ ]?G/;
  return args.some(({ value = "" }) => pattern.test(value));
}

function isReadOnly(subcommand: string, args: Field[]): boolean {
  if (verifiesSignatures(subcommand, args)) return false;
  if (GIT_QUERIES.has(subcommand) || GIT_QUERIES.has(`${subcommand} ${args[0]?.value}`)) {
    return args.every(isQueryArgument) && (GIT_QUERIES.has(subcommand) || !args[0]?.isUnordered);
  }
  const listing = GIT_LISTINGS.get(subcommand);
  if (!listing) return false;
  // `git config name value --get` sets the value, so only the options before the first operand count there.
  const parsed = parseArguments(args, listing.options, subcommand === "config" ? "bsd" : "gnu");
  const isConfigQuery =
    subcommand === "config" && parsed.operands.length === 1 && parsed.operands[0]?.value?.includes(".");
  return (
    !parsed.unlistedArgument &&
    (parsed.operands.length === 0 || isConfigQuery || hasOption(parsed, listing.listOptions))
  );
}

function findWorktreeRoot({ analysis }: Invocation, directory: string | undefined): string | undefined {
  if (directory === undefined) return undefined;
  return iterateSelfAndAncestors(directory).find((ancestor) => readStats(analysis, join(ancestor, ".git")));
}

function declareClean(invocation: Invocation, args: Field[], worktreeRoot: string | undefined): void {
  const parsed = parseArguments(args, "-e= --exclude=", "gnu");
  if (hasOption(parsed, "-n --dry-run")) return;
  const forceFlags = args.flatMap(({ value = "" }) => (/^(-[a-z]+|--force)$/i.test(value) && value.match(/f/g)) || []);
  const access: Access = { ...DELETE_BELOW, gitDirectoryDeletion: forceFlags.length > 1 ? "nested" : "none" };
  if (parsed.operands.length === 0) declarePath(invocation, ".", access);
  for (const { value } of parsed.operands) {
    if (value === undefined || value.startsWith(":")) {
      declarePath(invocation, worktreeRoot ?? ".", access);
    } else {
      // A wildcard of a pathspec also matches `/`.
      const wildcardIndex = value.search(/[*?[]/);
      const root = wildcardIndex < 0 ? value : `${value.slice(0, value.lastIndexOf("/", wildcardIndex) + 1)}.`;
      declarePath(invocation, root, access);
    }
  }
}

/** Declares what a subcommand may destroy that a scan of the tracked files of the shell's own worktree would miss. */
function declareDestroyedPaths(invocation: Invocation, subcommand: string, args: Field[]): void {
  const { analysis, directory } = invocation;
  const worktreeRoot = findWorktreeRoot(invocation, directory?.physicalPath);
  if (worktreeRoot) analysis.worktreeRoots.add(worktreeRoot);
  const parsed = parseArguments(args, "-m= --message=", "gnu");
  const [action, operand] = parsed.operands;
  if (subcommand === "clean") {
    declareClean(invocation, args, worktreeRoot);
  } else if (subcommand === "worktree" && operand && (action?.value === "remove" || action?.value === "move")) {
    declareField(invocation, operand, { operation: "delete", isRecursive: true });
  } else if (worktreeRoot && subcommand === "stash" && hasOption(parsed, "-a --all")) {
    declareResolvedPath(analysis, worktreeRoot, DELETE_BELOW);
  } else if (worktreeRoot && GIT_WORKTREE_WRITERS.has(subcommand)) {
    const startDirectory = resolvePath(analysis, undefined, resolve(analysis.context.workingDirectory), true);
    if (worktreeRoot === findWorktreeRoot(invocation, startDirectory)) return;
    declareResolvedPath(analysis, worktreeRoot, { operation: "replace", isRecursive: true, isUpperBound: true });
  }
}

export function analyzeGit(invocation: Invocation): void {
  const { analysis } = invocation;
  const parsed = parseInvocation(invocation, GIT_GLOBAL_OPTIONS, "bsd");
  const [subcommandField, ...args] = parsed.operands;
  const variable = GIT_UNSAFE_VARIABLES.find((name) => analysis.context.environment[name]);
  if (variable) analysis.markUnknown({ kind: "environment", variable });
  if (subcommandField?.value === undefined) return;
  if (!parsed.options.has("-c") && !subcommandField.isUnordered && isReadOnly(subcommandField.value, args)) return;

  addUnlistedCommand(invocation, subcommandField);
  let physicalPath = invocation.directory?.physicalPath;
  for (const { value } of getOptionValues(parsed, "-C")) {
    physicalPath = value === undefined ? undefined : resolvePath(analysis, physicalPath, value, true);
  }
  const directory = physicalPath === undefined ? undefined : { logicalPath: physicalPath, physicalPath };
  declareDestroyedPaths({ ...invocation, directory }, subcommandField.value, args);
}
