// Line diffs that keep every byte, so that any subset of their hunks can be applied.
import { type ArrayChange, diffArrays } from "diff";
import { shouldYield, yieldToEventLoop } from "../util/scheduler.ts";
import { measureCommonEnds } from "./common-lines.ts";

/** Myers' algorithm is quadratic in the edit distance. Up to this distance it runs without yielding. */
const MAX_SYNCHRONOUS_DISTANCE = 100;
/** Past this distance the differing range counts as replaced whole. A timeout would make the result vary. */
const MAX_DISTANCE = 3000;
const LINES_PER_YIELD_CHECK = 4096;

/** Lines `start` up to, but not including, `end`, counted from 0. */
export interface LineRange {
  start: number;
  end: number;
}

/** The lines `before` are replaced by the lines `after`. One of the ranges can be empty. */
export interface LineEdit {
  before: LineRange;
  after: LineRange;
}

/** Lines include their terminator, and are decoded as Latin-1, which maps each byte to one character. */
export interface LineDiff {
  beforeLines: string[];
  afterLines: string[];
  edits: LineEdit[];
}

/** Neighbouring edits. `before` and `after` include the context lines. */
export interface Hunk extends LineEdit {
  edits: LineEdit[];
}

/** The result depends only on the two buffers. */
export async function computeLineDiff(before: Buffer, after: Buffer): Promise<LineDiff> {
  const beforeLines = await splitLines(before);
  const afterLines = await splitLines(after);
  const { prefixLength, suffixLength } = measureCommonEnds(beforeLines, afterLines);
  const changes = await diffLines(
    beforeLines.slice(prefixLength, beforeLines.length - suffixLength),
    afterLines.slice(prefixLength, afterLines.length - suffixLength),
  );
  return { beforeLines, afterLines, edits: convertToEdits(changes, prefixLength) };
}

/** Joins the edits whose `contextLineCount` lines of context would touch or overlap. */
export function groupIntoHunks({ beforeLines, edits }: LineDiff, contextLineCount: number): Hunk[] {
  const hunks: Hunk[] = [];
  for (const edit of edits) {
    const leadingCount = Math.min(contextLineCount, edit.before.start);
    const trailingCount = Math.min(contextLineCount, beforeLines.length - edit.before.end);
    let hunk = hunks.at(-1);
    if (!hunk || hunk.before.end < edit.before.start - leadingCount) {
      hunk = {
        before: { start: edit.before.start - leadingCount, end: 0 },
        after: { start: edit.after.start - leadingCount, end: 0 },
        edits: [],
      };
      hunks.push(hunk);
    }
    hunk.before.end = edit.before.end + trailingCount;
    hunk.after.end = edit.after.end + trailingCount;
    hunk.edits.push(edit);
  }
  return hunks;
}

/** Returns the "before" content with only `hunks` applied. They must be in order. */
export function applyHunks({ beforeLines, afterLines }: LineDiff, hunks: Hunk[]): Buffer {
  const parts: string[][] = [];
  let nextLineIndex = 0;
  for (const { before, after } of hunks.flatMap((hunk) => hunk.edits)) {
    parts.push(beforeLines.slice(nextLineIndex, before.start), afterLines.slice(after.start, after.end));
    nextLineIndex = before.end;
  }
  parts.push(beforeLines.slice(nextLineIndex));
  return Buffer.from(parts.map((lines) => lines.join("")).join(""), "latin1");
}

export function getRangeLength({ start, end }: LineRange): number {
  return end - start;
}

async function splitLines(content: Buffer): Promise<string[]> {
  const text = content.toString("latin1");
  const lines: string[] = [];
  for (let start = 0; start < text.length;) {
    if (lines.length % LINES_PER_YIELD_CHECK === 0 && shouldYield()) await yieldToEventLoop();
    const end = text.indexOf("\n", start) + 1 || text.length;
    lines.push(text.slice(start, end));
    start = end;
  }
  return lines;
}

type LineRun = Pick<ArrayChange<string>, "added" | "removed" | "count">;

async function diffLines(before: string[], after: string[]): Promise<LineRun[]> {
  const replacement = [
    { added: false, removed: true, count: before.length },
    { added: true, removed: false, count: after.length },
  ];
  // The library drops lines that only one side has before it searches, but counts them towards `maxEditLength`.
  const unmatchedCount = (await countLinesMissingFrom(before, after)) + (await countLinesMissingFrom(after, before));
  if (unmatchedCount === before.length + after.length) return replacement;
  const changes =
    diffArrays(before, after, { maxEditLength: unmatchedCount + MAX_SYNCHRONOUS_DISTANCE }) ??
    (await new Promise<LineRun[] | undefined>((callback) => {
      diffArrays(before, after, { maxEditLength: unmatchedCount + MAX_DISTANCE, callback });
    }));
  return changes ?? replacement;
}

async function countLinesMissingFrom(reference: string[], lines: string[]): Promise<number> {
  if (reference.length === 0 || lines.length === 0) return lines.length;
  const knownLines = new Set<string>();
  for (const [index, line] of reference.entries()) {
    if (index % LINES_PER_YIELD_CHECK === 0 && shouldYield()) await yieldToEventLoop();
    knownLines.add(line);
  }
  return lines.filter((line) => !knownLines.has(line)).length;
}

function convertToEdits(runs: LineRun[], firstLineIndex: number): LineEdit[] {
  const edits: LineEdit[] = [];
  let beforeIndex = firstLineIndex;
  let afterIndex = firstLineIndex;
  for (const { added, removed, count } of runs) {
    const edit = { before: { start: beforeIndex, end: beforeIndex }, after: { start: afterIndex, end: afterIndex } };
    if (!added) beforeIndex += count;
    if (!removed) afterIndex += count;
    if ((!added && !removed) || count === 0) continue;
    const previous = edits.at(-1);
    const current = previous?.before.end === edit.before.start ? previous : edit;
    if (current === edit) edits.push(edit);
    current.before.end = beforeIndex;
    current.after.end = afterIndex;
  }
  return edits;
}
