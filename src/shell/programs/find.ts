import { declareField } from "../declare-path.ts";
import { resolvePath } from "../file-system.ts";
import { createField, type Field } from "../words/expand.ts";
import { FIND_ARITIES, READ_ONLY_PROGRAMS, XARGS_OPTIONS } from "./allowlist.ts";
import { addUnlistedCommand, type Invocation } from "./invocation.ts";
import { getOptionValues, parseInvocation } from "./options.ts";

export type CommandAnalyzer = (fields: Field[]) => void;

/** Analyses a command that `find` or `xargs` runs with paths in place of `placeholder`. */
function analyzeSubcommand(
  invocation: Invocation,
  fields: Field[],
  placeholder: string,
  analyze: CommandAnalyzer,
): void {
  const { analysis } = invocation;
  const program = fields[0]?.value ?? "";
  const isReadOnly = READ_ONLY_PROGRAMS.has(program) && !program.includes(placeholder) && !fields[0]?.isUnordered;
  if (isReadOnly) {
    analysis.allowlistedPrograms.add(program);
    return;
  }
  const dynamicField: Field = { value: undefined, text: placeholder };
  analysis.markUnknown({ kind: "dynamic-word", text: placeholder });
  const substitutedFields = fields.map((field) => (field.value?.includes(placeholder) ? dynamicField : field));
  analyze(substitutedFields.includes(dynamicField) ? substitutedFields : [...fields, dynamicField]);
}

export function analyzeXargs(invocation: Invocation, analyze: CommandAnalyzer): void {
  const parsed = parseInvocation(invocation, XARGS_OPTIONS, "bsd");
  const placeholder = getOptionValues(parsed, "-I").at(-1)?.value ?? "{}";
  if (parsed.operands.length > 0) analyzeSubcommand(invocation, parsed.operands, placeholder, analyze);
}

/** Removes the command of an `-exec` from the front of `fields`, with its terminator, and returns it. */
function takeSubcommand(invocation: Invocation, fields: Field[]): Field[] {
  const endIndex = fields.findIndex(
    ({ value }, index) => value?.startsWith(";") || (value?.startsWith("+") && fields[index - 1]?.value === "{}"),
  );
  // BSD compares only the first character of a terminator, so `;x` ends the command there but not for GNU.
  const terminator = fields[endIndex];
  if (terminator && terminator.value?.length !== 1) addUnlistedCommand(invocation, terminator);
  return endIndex < 0 ? fields.splice(0) : fields.splice(0, endIndex + 1).slice(0, -1);
}

export function analyzeFind(invocation: Invocation, analyze: CommandAnalyzer): void {
  const { analysis, directory } = invocation;
  const fields = [...invocation.args];
  const dynamicField = fields.find(({ value }) => value === undefined);
  if (dynamicField) addUnlistedCommand(invocation, dynamicField);
  let symlinkOption: Field | undefined;
  while (/^-[HLPE]$/.test(fields[0]?.value ?? "")) {
    const option = fields.shift();
    if (option?.value === "-H" || option?.value === "-L") symlinkOption = option;
  }
  const expressionIndex = fields.findIndex(({ value = "" }) => /^(?:-|[(!]$)/.test(value));
  const roots = fields.splice(0, expressionIndex < 0 ? fields.length : expressionIndex);
  if (roots.length === 0) roots.push(createField("."));
  const unorderedField = fields.find((field) => field.isUnordered);
  if (unorderedField) addUnlistedCommand(invocation, unorderedField);
  for (const { value } of roots) {
    const root = value && resolvePath(analysis, directory?.physicalPath, value, symlinkOption !== undefined);
    if (root) analysis.searchRoots.add(root);
  }

  for (let field = fields.shift(); field; field = fields.shift()) {
    const arity = FIND_ARITIES.get(field.value ?? "");
    if (arity !== undefined) {
      fields.splice(0, arity);
    } else if (field.value === "-delete") {
      if (symlinkOption) addUnlistedCommand(invocation, symlinkOption);
      for (const root of roots)
        declareField(invocation, root, { operation: "delete", isRecursive: true, isUpperBound: true });
    } else if (field.value === "-exec" || field.value === "-execdir") {
      analyzeSubcommand(invocation, takeSubcommand(invocation, fields), "{}", analyze);
    } else {
      addUnlistedCommand(invocation, field);
    }
  }
}
