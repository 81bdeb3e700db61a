import { basename, delimiter, dirname, isAbsolute, resolve } from "node:path";
import { parse } from "unbash";
import { PLATFORM } from "../util/platform/traits.ts";
import { Analysis, LimitError } from "./analysis.ts";
import { analyzeSubshell } from "./control-flow.ts";
import { resolveDirectory, resolvePath } from "./file-system.ts";
import { isOverridden } from "./programs/analyze-program.ts";
import type { ShellContext, WorkingDirectory, WriteScope } from "./types.ts";
import { FIELD_SEPARATOR, QUOTE_MARKER } from "./words/pattern.ts";

const MAX_COMMAND_LENGTH = 256 * 1024;
/** Checked before parsing: the parser reads the text of each nested level anew, and cannot be interrupted. */
const MAX_SUBSTITUTION_COUNT = 1000;
/** Variables that make bash run code or change options when it starts. */
const STARTUP_VARIABLES = ["BASH_ENV", "BASHOPTS", "SHELLOPTS", "GLOBIGNORE", "POSIXLY_CORRECT"];
/** Text that the parser and bash may read differently. */
const UNSUPPORTED_TEXT_PATTERNS = [
  /[\0\r]/,
  // Bash joins continued lines before it reads a variable name or an operator.
  /(?:\$\{?\w*|[<>(])\\\n/,
  new RegExp(`[${QUOTE_MARKER}${FIELD_SEPARATOR}]`),
];

/** Returns false for other shells, and for WSL's launcher, whose paths are those of another system. */
function isBash(shellPath: string): boolean {
  return (
    /(?:^|[\\/])bash(?:\.exe)?$/i.test(shellPath) && !/[\\/](?:system32|sysnative|windowsapps)[\\/]/i.test(shellPath)
  );
}

function getSearchDirectories({ context }: Analysis): string[] {
  return context.environment.PATH?.split(delimiter) ?? [];
}

function checkEnvironment(analysis: Analysis): void {
  for (const variable of STARTUP_VARIABLES.filter((name) => analysis.context.environment[name])) {
    analysis.markUnknown({ kind: "environment", variable });
    if (variable === "BASH_ENV") analysis.hasOpaqueVariables = true;
    if (variable === "GLOBIGNORE") analysis.hasCustomGlobbing = true;
  }
  if (isOverridden(analysis, "command_not_found_handle")) {
    analysis.markUnknown({ kind: "environment", variable: "command_not_found_handle" });
  }
  // With a relative entry before the system's, a file in the working directory can take the name of any program.
  const firstEntry = getSearchDirectories(analysis).find((entry) => /^(?:\/usr)?\/bin$|^(?![/~])/.test(entry));
  if (!PLATFORM.hasGitBash && firstEntry !== undefined && !isAbsolute(firstEntry)) {
    analysis.markUnknown({ kind: "environment", variable: "PATH" });
  }
}

/** Makes the scope `unknown` if the command writes a program that it also runs, as in `cp x ~/bin/tree && tree`. */
function checkReplacedPrograms(analysis: Analysis): void {
  for (const { absolutePath } of analysis.declaredPaths.values()) {
    if (!analysis.allowlistedPrograms.has(basename(absolutePath))) continue;
    const isParent = (entry: string) => resolvePath(analysis, undefined, entry, true) === dirname(absolutePath);
    if (getSearchDirectories(analysis).some(isParent)) analysis.markUnknown({ kind: "environment", variable: "PATH" });
  }
}

/** Bash keeps an inherited `$PWD` if that refers to the directory in which it starts. */
function getStartDirectory(analysis: Analysis): WorkingDirectory | undefined {
  const { workingDirectory, environment } = analysis.context;
  const physicalPath = resolveDirectory(analysis, resolve(workingDirectory));
  if (physicalPath === undefined) return undefined;
  const { PWD: inheritedPath = physicalPath } = environment;
  const isOtherSpelling =
    inheritedPath !== physicalPath && resolvePath(analysis, undefined, inheritedPath, true) === physicalPath;
  return { logicalPath: isOtherSpelling ? resolve(inheritedPath) : physicalPath, physicalPath };
}

function analyzeCommand(analysis: Analysis, command: string): void {
  const { commandPrefix, shellPath } = analysis.context;
  const source = commandPrefix ? `${commandPrefix}\n${command}` : command;
  if (source.length > MAX_COMMAND_LENGTH) throw new LimitError("length");
  if (source.split(/\$[({]/).length > MAX_SUBSTITUTION_COUNT + 1) throw new LimitError("substitutions");
  if (shellPath && !isBash(shellPath)) {
    analysis.markUnknown({ kind: "unsupported-shell", shellPath });
    analysis.hasOpaqueVariables = true;
  }
  const pattern = UNSUPPORTED_TEXT_PATTERNS.find((candidate) => candidate.test(source));
  if (pattern) analysis.markUnknown({ kind: "unsupported-syntax", syntax: pattern.source });
  checkEnvironment(analysis);
  analyzeSubshell({ analysis, variables: new Map(), directory: getStartDirectory(analysis) }, parse(source));
  checkReplacedPrograms(analysis);
}

/** Returns what the bash `command` may write. Reads the file system, runs nothing and never throws. */
export function deriveWriteScope(command: string, context: ShellContext): WriteScope {
  const analysis = new Analysis(context);
  try {
    analyzeCommand(analysis, command);
  } catch (error) {
    analysis.markUnknown(
      error instanceof LimitError
        ? { kind: "limit", limit: error.limit }
        : { kind: "internal-error", message: String(error) },
    );
  }
  const { reason, footprint } = analysis;
  const declaredPaths = [...analysis.declaredPaths.values()];
  if (!reason) return analysis.writeCount === 0 ? { kind: "none" } : { kind: "paths", declaredPaths, footprint };
  return {
    kind: "unknown",
    reason,
    declaredPaths,
    footprint,
    mentionedPaths: [...analysis.mentionedPaths],
    programs: [...analysis.unlistedCommands.values()],
    worktreeRoots: [...analysis.worktreeRoots],
  };
}
