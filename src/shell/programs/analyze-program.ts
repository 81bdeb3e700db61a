import { parse } from "unbash";
import type { Analysis } from "../analysis.ts";
import type { Frame } from "../shell-state.ts";
import type { Field } from "../words/expand.ts";
import type { SubshellAnalyzer } from "../words/substitutions.ts";
import { checkAssignment } from "../words/variables.ts";
import {
  COPY_OPTIONS,
  PROGRAM_SPECS,
  type ProgramSpec,
  READ_ONLY_PROGRAMS,
  SHELLS,
  WRAPPER_SPECS,
  type WrapperSpec,
} from "./allowlist.ts";
import { analyzeTransfer } from "./copy.ts";
import { analyzeFind, analyzeXargs, type CommandAnalyzer } from "./find.ts";
import { analyzeGit } from "./git.ts";
import { addUnlistedCommand, type Invocation } from "./invocation.ts";
import { parseArguments } from "./options.ts";
import { analyzeRsync } from "./rsync.ts";
import { analyzeSed } from "./sed.ts";
import {
  analyzeAwk,
  analyzeBySpec,
  analyzeChmod,
  analyzeDd,
  analyzeMkdir,
  analyzePrintf,
  analyzeSort,
  analyzeTest,
  analyzeTree,
} from "./simple-programs.ts";

/** The programs whose arguments a `ProgramSpec` cannot describe. */
const ANALYZERS = new Map<string, (invocation: Invocation, analyzeCommand: CommandAnalyzer) => void>([
  ["cp", (invocation) => analyzeTransfer(invocation, COPY_OPTIONS.cp)],
  ["mv", (invocation) => analyzeTransfer(invocation, COPY_OPTIONS.mv)],
  ["ln", (invocation) => analyzeTransfer(invocation, COPY_OPTIONS.ln)],
  ["rsync", analyzeRsync],
  ["sed", analyzeSed],
  ["gsed", analyzeSed],
  ["awk", analyzeAwk],
  ["dd", analyzeDd],
  ["find", analyzeFind],
  ["xargs", analyzeXargs],
  ["git", analyzeGit],
  ["printf", analyzePrintf],
  ["test", analyzeTest],
  ["[", analyzeTest],
]);

/** The programs that need a rule in addition to their `ProgramSpec`. */
const SPEC_ANALYZERS = new Map<string, (invocation: Invocation, spec: ProgramSpec) => void>([
  ["chmod", analyzeChmod],
  ["mkdir", analyzeMkdir],
  ["sort", analyzeSort],
  ["tree", analyzeTree],
]);

/** Returns true if the environment exports a shell function called `name`. */
export function isOverridden({ context: { environment } }: Analysis, name: string): boolean {
  return [`BASH_FUNC_${name}%%`, `BASH_FUNC_${name}()`, `__BASH_FUNC<${name}>()`].some((key) => environment[key]);
}

/** Returns the command that the wrapper `invocation` runs. */
function unwrapCommand(invocation: Invocation, spec: WrapperSpec, args: Field[]): Field[] {
  const { analysis, program } = invocation;
  if (program === "command" && /^-[vV]$/.test(args[0]?.value ?? "")) return [];
  const { operands, unlistedArgument } = parseArguments(args, spec.options, "bsd");
  let commandIndex = spec.operandCount ?? 0;
  for (; spec.acceptsAssignments; commandIndex++) {
    const operand = operands[commandIndex];
    const name = /^\w+(?==)/.exec(operand?.value ?? operand?.text ?? "")?.[0];
    if (name === undefined) break;
    checkAssignment(analysis, name);
  }
  const command = operands.slice(commandIndex);
  const hasAmbiguousOperand = operands.slice(0, commandIndex).some((field) => field.isUnordered);
  if (spec.effect === "background") analysis.markUnknown({ kind: "background-job" });
  if (spec.effect === "opaque" || hasAmbiguousOperand || (unlistedArgument && !command.includes(unlistedArgument))) {
    analysis.markUnknown({ kind: "unlisted-program", program });
  }
  return command;
}

/** Finds the destructive operands in the script of `bash -c`. The scope stays `unknown`. */
function analyzeShellScript(invocation: Invocation, analyzeSubshell: SubshellAnalyzer): void {
  const { options, operands } = parseArguments(invocation.args, "-o= -O=", "bsd");
  const source = options.has("-c") ? operands[0]?.value : undefined;
  if (source === undefined) return;
  // The startup files of the shell, and the assignments before it, may set any variable.
  invocation.analysis.hasOpaqueVariables = true;
  analyzeSubshell(invocation, parse(source));
}

/** Analyses the command `fields`, which is not a builtin that changes the state of the shell. */
export function analyzeProgram(frame: Frame, fields: Field[], analyzeSubshell: SubshellAnalyzer): void {
  const { analysis } = frame;
  const [nameField, ...args] = fields;
  if (!nameField) return;
  const program = nameField.value?.replace(/^(?:\/usr)?\/bin\//, "") ?? nameField.text;
  const invocation: Invocation = { ...frame, program, args };
  if (nameField.value === undefined || nameField.isUnordered) {
    addUnlistedCommand(invocation, nameField);
    return;
  }
  // The function probably passes its arguments on, so they are still analysed.
  if (isOverridden(analysis, nameField.value)) addUnlistedCommand(invocation);
  analysis.allowlistedPrograms.add(program);
  if (READ_ONLY_PROGRAMS.has(program)) return;

  const analyzeCommand: CommandAnalyzer = (command) => {
    analysis.countSteps(command.length >> 4);
    analysis.descend(() => analyzeProgram(frame, command, analyzeSubshell));
  };
  const wrapper = WRAPPER_SPECS.get(program);
  const subcommandWrapper = WRAPPER_SPECS.get(`${program} ${args[0]?.value}`);
  const analyzer = ANALYZERS.get(program);
  const spec = PROGRAM_SPECS.get(program);
  if (wrapper) analyzeCommand(unwrapCommand(invocation, wrapper, args));
  else if (subcommandWrapper) analyzeCommand(unwrapCommand(invocation, subcommandWrapper, args.slice(1)));
  else if (analyzer) analyzer(invocation, analyzeCommand);
  else if (spec) (SPEC_ANALYZERS.get(program) ?? analyzeBySpec)(invocation, spec);
  else addUnlistedCommand(invocation);
  if (SHELLS.has(program)) analyzeShellScript(invocation, analyzeSubshell);
}
