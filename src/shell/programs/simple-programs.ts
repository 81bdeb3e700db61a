import { declareField, declarePath, resolveOperand } from "../declare-path.ts";
import { readStats } from "../file-system.ts";
import { createField, type Field } from "../words/expand.ts";
import { AWK_OPTIONS, type ProgramSpec } from "./allowlist.ts";
import { addUnlistedCommand, type Invocation } from "./invocation.ts";
import { getOptionValues, hasOption, parseArguments, parseInvocation, parseReadings } from "./options.ts";

/** Analyses a program that `spec` describes completely. */
export function analyzeBySpec(invocation: Invocation, spec: ProgramSpec): void {
  const { operation, inputCount = 0, recursiveOptions = "", outputOptions = "", writeOptions } = spec;
  if (spec.isPartial) addUnlistedCommand(invocation);
  for (const [index, reading] of parseReadings(invocation, spec.options).entries()) {
    const isUpperBound = index > 0;
    if (!reading || (isUpperBound && spec.isPartial)) continue;
    for (const field of getOptionValues(reading, outputOptions)) {
      if (field.value !== "-" || !spec.isPartial) declareField(invocation, field, { operation: "open", isUpperBound });
    }
    if (!operation || (writeOptions && !hasOption(reading, writeOptions))) continue;
    const unorderedInput = reading.operands.slice(0, inputCount).find((field) => field.isUnordered);
    if (unorderedInput) addUnlistedCommand(invocation, unorderedInput);
    const isRecursive = spec.isRecursive || hasOption(reading, recursiveOptions);
    for (const field of reading.operands.slice(inputCount)) {
      declareField(invocation, field, { operation, isRecursive, isUpperBound });
    }
  }
}

/** `chmod -x file` has a mode that looks like an option. */
export function analyzeChmod(invocation: Invocation, spec: ProgramSpec): void {
  const modeIndex = invocation.args.findIndex(({ value }) => !/^-[Rfvc]+$/.test(value ?? ""));
  const mode = invocation.args[modeIndex];
  const isOptionLike = /^-[rwxXst]+$/.test(mode?.value ?? "") && !mode?.isUnordered;
  const args = isOptionLike ? invocation.args.with(modeIndex, createField(`a${mode?.value}`)) : invocation.args;
  analyzeBySpec({ ...invocation, args }, spec);
  // With -R, BSD changes the mode of a symlink operand, and GNU that of its target.
  const parsed = parseArguments(args, spec.options, "bsd");
  if (!parsed.options.has("-R")) return;
  for (const { value } of parsed.operands.slice(1)) {
    const absolutePath = value && resolveOperand(invocation, value, false);
    if (absolutePath && readStats(invocation.analysis, absolutePath)?.isSymbolicLink()) {
      invocation.analysis.markUnknown({ kind: "linked-path", absolutePath });
    }
  }
}

/** `mkdir -p a/../b` also creates `a`, which is no ancestor of `b`. */
export function analyzeMkdir(invocation: Invocation, spec: ProgramSpec): void {
  analyzeBySpec(invocation, spec);
  for (const { value = "" } of invocation.args) {
    for (const { index } of value.matchAll(/(?<=[^/])(?<!(?:^|\/)\.\.?)\/[./]*?(?<=\/)\.\.(?=\/|$)/g)) {
      declarePath(invocation, value.slice(0, index), { operation: "replace", isUpperBound: true });
    }
  }
}

/** `tree` reads the letters after `-I`, `-P` or `-L` as more options: `tree -Io pattern out` writes `out`. */
export function analyzeTree(invocation: Invocation, spec: ProgramSpec): void {
  analyzeBySpec(invocation, spec);
  const cluster = invocation.args.find(({ value = "" }) => /^-[^-ILP]*(?:[IP].|L\d*\D)/s.test(value));
  if (cluster) addUnlistedCommand(invocation, cluster);
}

/** If the output is also an input, BSD's `sort` renames a temporary file onto it, which replaces a symlink. */
export function analyzeSort(invocation: Invocation, spec: ProgramSpec): void {
  analyzeBySpec(invocation, spec);
  const parsed = parseArguments(invocation.args, spec.options, "gnu");
  for (const output of getOptionValues(parsed, spec.outputOptions ?? "")) {
    if (parsed.operands.some(({ value }) => value === output.value)) {
      declareField(invocation, output, { operation: "replace", isUpperBound: true });
    }
  }
}

export function analyzeDd(invocation: Invocation): void {
  for (const field of invocation.args) {
    const { value = "" } = field;
    if (value.startsWith("of=")) declarePath(invocation, value.slice("of=".length), { operation: "open" });
    else if (!/^(?:if|[io]?bs|count|skip|seek|conv|status)=/.test(value)) addUnlistedCommand(invocation, field);
  }
}

/** Accepts a program without `system`, a pipe, an `@` directive, a continued line, or a `>` anywhere after `print`. */
export function analyzeAwk(invocation: Invocation): void {
  // gawk stores its heap in this file.
  const variable = "GAWK_PERSIST_FILE";
  if (invocation.analysis.context.environment[variable])
    invocation.analysis.markUnknown({ kind: "environment", variable });
  const [source] = parseInvocation(invocation, AWK_OPTIONS, "bsd").operands;
  if (source?.value === undefined) return;
  const text = source.value.replaceAll("||", "");
  const printIndex = text.indexOf("print");
  if (source.isUnordered || /system|[|@]|\\\n/.test(text) || (printIndex >= 0 && text.includes(">", printIndex))) {
    addUnlistedCommand(invocation, source);
  }
}

/** `printf -v` and `%n` assign a variable. */
export function analyzePrintf(invocation: Invocation): void {
  const format = invocation.args[invocation.args[0]?.value === "--" ? 1 : 0];
  if (!format) return;
  if (format.value === undefined || format.isUnordered || /^-v|%[^a-zA-Z%]*[hjlLtz]*n/.test(format.value)) {
    addUnlistedCommand(invocation, format);
  }
}

/** Returns true if `field` and `nextField` may expand to `-v` and a name with a subscript. */
function mayTestSubscript(field: Field, nextField: Field | undefined): boolean {
  if (field.value !== undefined) return field.value === "-v";
  const isSingleField = /^"[^"@]*"$/.test(field.text);
  return !isSingleField || (nextField !== undefined && (nextField.value?.includes("[") ?? true));
}

/** `test -v 'a[$(command)]'` runs the command. */
export function analyzeTest(invocation: Invocation): void {
  const option = invocation.args.find((field, index, args) => mayTestSubscript(field, args[index + 1]));
  if (option) addUnlistedCommand(invocation, option);
}
