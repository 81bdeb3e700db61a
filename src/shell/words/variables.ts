import { toForwardSlashes } from "../../util/platform/paths.ts";
import { PLATFORM } from "../../util/platform/traits.ts";
import type { Analysis } from "../analysis.ts";
import type { Frame } from "../shell-state.ts";

/** Variables that bash or Pi sets, so that the environment does not tell their value. */
const SHELL_VARIABLE_PATTERN =
  /^(?:_|BASH.*|COMP_.*|COPROC|COLUMNS|DIRSTACK|EPOCH.*|E?UID|FUNCNAME|GROUPS|HIST.*|HOSTNAME|HOSTTYPE|IFS|LINENO|LINES|MACHTYPE|MAPFILE|OLDPWD|OPT(?:ARG|ERR|IND)|OSTYPE|PATH|PI_.*|PIPESTATUS|PPID|PS[0-4]|REPLY|S?RANDOM|SECONDS|SHELL|SHELLOPTS|SHLVL|TERM)$/;

/** Variables that change how bash, the dynamic linker or an allowlisted program behaves. */
const BEHAVIOR_VARIABLE_PATTERN =
  /^(?:ARCHPREFERENCE|CDPATH|CYGWIN|DEVELOPER_DIR|DYLD_.*|ENV|EXECIGNORE|GAWK_.*|GCONV_PATH|GIT_.*|GLOB.*|GREP_OPTIONS|HOME|LD_.*|LESS.*|MSYS.*|.*PAGER|PERL.*|POSIXLY_CORRECT|PWD|RIPGREP_.*|XDG_CONFIG_HOME)$/;

/** Returns the value of the variable `name`: null if it is unset, and undefined if the value is unknown. */
export function readVariable({ analysis, variables, directory }: Frame, name: string): string | null | undefined {
  if (variables.has(name)) return variables.get(name);
  if (name === "PWD") return directory && toForwardSlashes(directory.logicalPath);
  if (!/^[A-Za-z_]\w*$/.test(name) || SHELL_VARIABLE_PATTERN.test(name)) return undefined;
  const { environment } = analysis.context;
  const value = Object.hasOwn(environment, name) ? environment[name] : undefined;
  if (!PLATFORM.hasGitBash) return value ?? (analysis.hasOpaqueVariables ? undefined : null);
  // Git Bash adds variables of its own, and rewrites the temporary directory. Windows ignores the case of names.
  if (name === "HOME") return toForwardSlashes(value ?? environment.USERPROFILE ?? "") || undefined;
  return /[a-z]|^(?:TE?MP|TMPDIR)$/.test(name) ? undefined : value;
}

/** Makes the scope `unknown` if assigning or unsetting `name` may change what the rest of the command does. */
export function checkAssignment(analysis: Analysis, name: string): void {
  if (name === "GLOBIGNORE") analysis.hasCustomGlobbing = true;
  if (!/^[A-Za-z_]\w*$/.test(name) || SHELL_VARIABLE_PATTERN.test(name) || BEHAVIOR_VARIABLE_PATTERN.test(name)) {
    analysis.markUnknown({ kind: "environment", variable: name });
  }
}
