import type { ParameterExpansionPart, Word, WordPart } from "unbash";
import type { Frame } from "../shell-state.ts";
import { escapePattern, FIELD_SEPARATOR, QUOTE_MARKER, translatePattern } from "./pattern.ts";
import { readVariable } from "./variables.ts";

/** Bounds the memory that `a=$a$a` and the like can take. */
const MAX_VALUE_LENGTH = 16_384;
const MAX_TRIMMED_VALUE_LENGTH = 256;

/**
 * Returns the pattern of unquoted source text, or undefined if it ends with a lone backslash or has a lone `$`, which
 * changes how bash splits the rest of the word.
 */
function convertLiteral(text: string): string | undefined {
  if (/[\\$]/.test(text.replace(/\\./gs, ""))) return undefined;
  return text.replace(/\\(.)/gs, (sequence, character: string) => {
    if (character === "\n") return "";
    return character === "/" ? `${QUOTE_MARKER}/` : sequence;
  });
}

/** Evaluates `${name#pattern}` and its three variants. */
function trimValue(frame: Frame, value: string, operator: string, operand: string): string | undefined {
  const source = /^[\w./*?-]*$/.test(operand) ? translatePattern(operand) : undefined;
  if (source === undefined || value.length > MAX_TRIMMED_VALUE_LENGTH) return undefined;
  if (operand.includes("?") && /\P{ASCII}/u.test(value)) return undefined;
  const pattern = new RegExp(`^${source}$`, "su");
  const isPrefix = operator.startsWith("#");
  for (let step = 0; step <= value.length; step++) {
    frame.analysis.countSteps(0);
    const length = operator.length === 1 ? step : value.length - step;
    const index = isPrefix ? length : value.length - length;
    const [head, tail] = [value.slice(0, index), value.slice(index)];
    if (pattern.test(isPrefix ? head : tail)) return isPrefix ? tail : head;
  }
  return value;
}

function evaluateParameter(frame: Frame, part: ParameterExpansionPart): string | undefined {
  const value = part.prefix || part.index ? undefined : readVariable(frame, part.parameter);
  if (value === undefined) return undefined;
  const { operation } = part;
  if (!operation) return value ?? "";
  if (operation.type === "Remove") return trimValue(frame, value ?? "", operation.operator, operation.operand.text);
  if (operation.type === "Replace" && ["/", "//"].includes(operation.operator)) {
    const [search, replacement] = [operation.pattern.text, operation.replacement.text];
    if (!/^[\w. -]+$/.test(search) || !/^[\w.-]{0,255}$/.test(replacement)) return undefined;
    return (value ?? "")[operation.operator === "/" ? "replace" : "replaceAll"](search, replacement);
  }
  if (operation.type !== "Default" || !/[-?]$/.test(operation.operator)) return undefined;
  if (value || (value === "" && !operation.operator.startsWith(":"))) return value;
  return operation.operator.endsWith("-") && /^[\w./-]*$/.test(operation.operand.text)
    ? operation.operand.text
    : undefined;
}

function evaluateExpansion(frame: Frame, part: WordPart): string | undefined {
  if (part.type === "ParameterExpansion") return evaluateParameter(frame, part);
  if (part.type === "CommandExpansion" && part.text === "$(pwd)") return readVariable(frame, "PWD") ?? undefined;
  const value = part.type === "SimpleExpansion" ? readVariable(frame, part.text.slice(1)) : undefined;
  return value === null ? "" : value;
}

function convertPart(frame: Frame, part: WordPart, isQuoted: boolean, isSplit: boolean): string | undefined {
  switch (part.type) {
    case "Literal":
      return isQuoted ? escapePattern(part.value) : convertLiteral(part.text);
    case "Glob":
    case "BraceExpansion":
      return /['"$`]/.test(part.text) ? undefined : convertLiteral(part.text);
    case "SingleQuoted":
      return QUOTE_MARKER + escapePattern(part.value);
    case "AnsiCQuoted":
      // A numeric escape gives a byte, or depends on the locale.
      return /\\[^abefnrtv\\'"]/.test(part.text) ? undefined : QUOTE_MARKER + escapePattern(part.value);
    case "DoubleQuoted": {
      const pattern = convertParts(frame, part.parts, true, false);
      return pattern === undefined ? undefined : QUOTE_MARKER + pattern;
    }
    default: {
      const value = evaluateExpansion(frame, part);
      if (value === undefined || value.length > MAX_VALUE_LENGTH) return undefined;
      if (value.includes(QUOTE_MARKER) || value.includes(FIELD_SEPARATOR)) return undefined;
      frame.analysis.countSteps(value.length >> 6);
      if (!isSplit) return QUOTE_MARKER + escapePattern(value);
      // The value is split and globbed, but its braces and tildes are plain text.
      if (value.includes("\\") || frame.variables.has("IFS")) return undefined;
      return value.replace(/[{},~=:]/g, "\\$&").replace(/[ \t\n]+/g, FIELD_SEPARATOR);
    }
  }
}

function convertParts(
  frame: Frame,
  parts: readonly WordPart[],
  isQuoted: boolean,
  isSplit: boolean,
): string | undefined {
  let pattern = "";
  for (const [index, part] of parts.entries()) {
    // Braces are expanded first, so `$a{b,c}` reads `$ab` and `$ac`.
    if (part.type === "BraceExpansion" && parts[index - 1]?.type === "SimpleExpansion") return undefined;
    const partPattern = convertPart(frame, part, isQuoted, isSplit);
    if (partPattern === undefined) return undefined;
    pattern += partPattern;
  }
  return pattern;
}

/** Returns the pattern of `word` with its variables expanded, or undefined if a part of it is only known at run time. */
export function convertWord(frame: Frame, word: Word, isSplit: boolean): string | undefined {
  return word.parts ? convertParts(frame, word.parts, false, isSplit) : convertLiteral(word.text);
}
