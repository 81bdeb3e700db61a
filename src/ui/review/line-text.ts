// From one line of a file to the text that the terminal shows.
import { isUtf8 } from "node:buffer";
import { measureCommonEnds } from "../../history/common-lines.ts";
import { escapeText } from "../text.ts";

/** Of a line with more bytes, as in a minified file, only an excerpt is shown. */
const MAX_WHOLE_LINE_BYTES = 1000;
const EXCERPT_BYTES = 200;
const EXCERPT_LEADING_BYTES = 20;
const COMPARISON_BLOCK_BYTES = 4096;
const TAB_REPLACEMENT = "   ";

/** Escaped text. `changed` is the part that differs from the counterpart, if the two lines share some text. */
interface LineText {
  prefix: string;
  changed: string;
  suffix: string;
}

/** `line` and `counterpart`, the line that replaces it or that it replaces, are lines of a `LineDiff`. */
export function formatLineText(line: string, counterpart: string | undefined, isCrlf: boolean): LineText {
  const ending = line.endsWith("\n") || !counterpart?.endsWith("\n") ? "" : "  (no last newline)";
  const text = decodeExcerpt(line, counterpart, isCrlf);
  if (counterpart === undefined) return { prefix: escapeText(expandTabs(text)), changed: "", suffix: ending };

  const otherText = decodeExcerpt(counterpart, line, isCrlf);
  const differsOnlyInTabs = expandTabs(text) === expandTabs(otherText);
  const format = (characters: string[]): string =>
    escapeText(differsOnlyInTabs ? characters.join("") : expandTabs(characters.join("")));
  const characters = [...text];
  const [start, end] = findChangedRange(characters, [...otherText]);
  return {
    prefix: format(characters.slice(0, start)),
    changed: format(characters.slice(start, end)),
    suffix: format(characters.slice(end)) + ending,
  };
}

function expandTabs(text: string): string {
  return text.replaceAll("\t", TAB_REPLACEMENT);
}

/** Returns the range of `characters` between the prefix and the suffix that it shares with `other`. */
function findChangedRange(characters: string[], other: string[]): [start: number, end: number] {
  const { prefixLength: start, suffixLength } = measureCommonEnds(characters, other);
  const end = characters.length - suffixLength;
  const sharedText = [...characters.slice(0, start), ...characters.slice(end)].join("");
  const isWhitespaceChange = characters.slice(start, end).join("").trim() === "";
  return isWhitespaceChange || /\w/.test(sharedText) ? [start, end] : [0, 0];
}

/** Decodes `line` without its terminator. Of a long line, takes the part where it starts to differ from `counterpart`. */
function decodeExcerpt(line: string, counterpart: string | undefined, isCrlf: boolean): string {
  const length = line.endsWith("\n") ? line.length - (isCrlf ? 2 : 1) : line.length;
  if (length <= MAX_WHOLE_LINE_BYTES) return decodeBytes(line.slice(0, length));
  const differenceIndex = Math.min(length, getCommonPrefixLength(line, counterpart ?? ""));
  const start = findCharacterStart(line, Math.max(0, differenceIndex - EXCERPT_LEADING_BYTES));
  const end = findCharacterStart(line, Math.min(length, start + EXCERPT_BYTES));
  return `${start > 0 ? "…" : ""}${decodeBytes(line.slice(start, end))}${end < length ? "…" : ""}`;
}

function getCommonPrefixLength(a: string, b: string): number {
  let length = 0;
  for (const step of [COMPARISON_BLOCK_BYTES, 1])
    while (length + step <= a.length && a.slice(length, length + step) === b.slice(length, length + step))
      length += step;
  return length;
}

/** Moves `index` back over the continuation bytes of a UTF-8 sequence, which has at most three. */
function findCharacterStart(line: string, index: number): number {
  let start = index;
  while (start > 0 && index - start < 3 && (line.charCodeAt(start) & 0xc0) === 0x80) start--;
  return start;
}

/** A line that is not UTF-8 shows its high bytes as `\xe9`: replacement characters would hide a change of them. */
function decodeBytes(latin1Text: string): string {
  const bytes = Buffer.from(latin1Text, "latin1");
  if (isUtf8(bytes)) return bytes.toString().replaceAll("\ufeff", "\\ufeff");
  return latin1Text.replace(/[\x80-\xff]/g, (byte) => `\\x${byte.charCodeAt(0).toString(16)}`);
}
