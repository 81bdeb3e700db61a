import type { Theme } from "@mariozechner/pi-coding-agent";
import { visibleWidth, wrapTextWithAnsi } from "@mariozechner/pi-tui";
import { renderLineCounts } from "./cells.ts";
import type { DiffCache } from "./diff-cache.ts";
import { DiffRows } from "./diff-rows.ts";
import type { FileDiff, TextDiff } from "./file-diff.ts";
import { formatCheckbox, formatFileName, listConflictChoices, listFileNotes } from "./file-label.ts";
import { renderLineRow } from "./render-line.ts";
import type { Selection } from "./selection.ts";
import type { FileChange, ReviewFile, ReviewNotice } from "./types.ts";

const MIN_SPLIT_WIDTH = 140;
/** The `fileIndex` of the notices, which precede the first file. */
export const NOTICES_INDEX = -1;

/** What the toggle key acts on: a hunk or, without `hunkIndex`, a whole file. */
export interface Cursor {
  fileIndex: number;
  hunkIndex?: number;
}

/** The notices and all diffs as one sequence of rows. Row 0 of a file is its header. */
export class DiffDocument {
  readonly #theme: Theme;
  readonly #notices: ReviewNotice[];
  readonly #cache: DiffCache;
  readonly #selection: Selection | undefined;
  readonly #unifiedRows = new WeakMap<TextDiff, DiffRows>();
  readonly #splitRows = new WeakMap<TextDiff, DiffRows>();
  files: ReviewFile[] = [];
  width = 80;

  constructor(theme: Theme, notices: ReviewNotice[], cache: DiffCache, selection: Selection | undefined) {
    this.#theme = theme;
    this.#notices = notices;
    this.#cache = cache;
    this.#selection = selection;
  }

  getChange(fileIndex: number): FileChange | undefined {
    const file = this.files[fileIndex];
    return file && (this.#selection?.getChange(file) ?? file);
  }

  async loadDiff(fileIndex: number): Promise<FileDiff | undefined> {
    const change = this.getChange(fileIndex);
    return change && this.#cache.loadDiff(change);
  }

  /** A file whose diff is not loaded has a header and one placeholder row. */
  getRowCount(fileIndex: number): number {
    if (fileIndex === NOTICES_INDEX) return this.#notices.length;
    const diff = this.#getDiff(fileIndex);
    return 1 + (diff?.kind === "text" ? this.#getRows(diff).rowCount : 1);
  }

  getHunkRowIndexes(fileIndex: number): number[] {
    const diff = this.#getDiff(fileIndex);
    return diff?.kind === "text" ? this.#getRows(diff).hunkRowIndexes.map((rowIndex) => rowIndex + 1) : [];
  }

  /** Returns at least one terminal line. */
  renderRow(fileIndex: number, rowIndex: number, cursor?: Cursor): string[] {
    const theme = this.#theme;
    const file = this.files[fileIndex];
    if (!file) {
      const notice = this.#notices[rowIndex];
      return notice ? this.#wrap(notice.text).map((line) => theme.fg(notice.color, line)) : [""];
    }
    const diff = this.#getDiff(fileIndex);
    const isCursorFile = cursor?.fileIndex === fileIndex;
    if (rowIndex === 0) return this.#renderFileHeader(file, diff, isCursorFile && cursor.hunkIndex === undefined);
    if (diff?.kind !== "text") return this.#wrap(`  ${diff?.text ?? "…"}`).map((line) => theme.fg("muted", line));

    const row = this.#getRows(diff).getRow(rowIndex - 1);
    const isChecked = this.#selection?.isHunkChecked(file, row.hunkIndex);
    if (row.kind !== "hunkHeader") {
      const isDimmed = isChecked === false && this.#selection?.dimsUnchecked === true;
      return renderLineRow(diff, row, { theme, width: this.width, isSplit: this.#isSplit(diff), isDimmed });
    }
    const checkbox = isChecked === undefined ? "" : isChecked ? "[x] " : "[ ] ";
    const label = `${checkbox}hunk ${row.hunkIndex + 1} of ${diff.hunks.length}`;
    const isCursorHunk = isCursorFile && cursor.hunkIndex === row.hunkIndex;
    return [isCursorHunk ? theme.bold(theme.fg("accent", `▸ ${label}`)) : theme.fg("dim", `  ${label}`)];
  }

  #renderFileHeader(file: ReviewFile, diff: FileDiff | undefined, hasCursor: boolean): string[] {
    const theme = this.#theme;
    const selection = this.#selection;
    const name = `${hasCursor ? "▸" : "▪"} ${selection ? `${formatCheckbox(file, selection)} ` : ""}${formatFileName(file)}`;
    const title = [
      theme.bold(theme.fg(file.conflict ? "warning" : "accent", name)),
      renderLineCounts(theme, diff?.kind === "text" ? diff.counts : undefined),
      ...listFileNotes(file).map((note) => theme.fg("muted", note)),
    ]
      .filter(Boolean)
      .join("  ");
    const originText = file.getOrigin?.();
    const origin = originText && theme.fg("muted", `  ${originText}`);
    const fitsOnOneLine = !origin || visibleWidth(title + origin) <= this.width;
    const lines = fitsOnOneLine ? [title + (origin ?? "")] : [title, origin];
    if (file.conflict) lines.push(theme.fg("warning", `  ${file.conflict.reason}`));
    if (file.conflict && selection) {
      const choices = listConflictChoices(file, selection).map(({ label, isChosen }) =>
        isChosen ? theme.bold(`(•) ${label}`) : theme.fg("muted", `( ) ${label}`),
      );
      lines.push(`  ${choices.join("  ")}`);
    }
    return lines.flatMap((line) => this.#wrap(line));
  }

  #wrap(text: string): string[] {
    return wrapTextWithAnsi(text, Math.max(2, this.width));
  }

  #getDiff(fileIndex: number): FileDiff | undefined {
    const change = this.getChange(fileIndex);
    return change && this.#cache.getDiff(change);
  }

  #isSplit(diff: TextDiff): boolean {
    return this.width >= MIN_SPLIT_WIDTH && diff.beforeLines.length > 0 && diff.afterLines.length > 0;
  }

  #getRows(diff: TextDiff): DiffRows {
    const isSplit = this.#isSplit(diff);
    const rowsByDiff = isSplit ? this.#splitRows : this.#unifiedRows;
    return rowsByDiff.getOrInsertComputed(diff, () => new DiffRows(diff, isSplit));
  }
}
