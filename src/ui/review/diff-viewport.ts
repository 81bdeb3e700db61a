import { type Cursor, type DiffDocument, NOTICES_INDEX } from "./diff-document.ts";

/** A terminal line of the document. `lineIndex` counts the lines into which the row wraps. */
interface Position {
  fileIndex: number;
  rowIndex: number;
  lineIndex: number;
}

const START: Position = { fileIndex: NOTICES_INDEX, rowIndex: 0, lineIndex: 0 };

/** The visible part of a `DiffDocument`, and the cursor. Each operation costs at most one screen of rows. */
export class DiffViewport {
  readonly #document: DiffDocument;
  #top = START;
  cursor: Cursor = { fileIndex: 0 };
  height = 1;
  /** The positions of the lines of the last frame. */
  visiblePositions: Position[] = [];

  constructor(document: DiffDocument) {
    this.#document = document;
  }

  render(): string[] {
    const { lines, positions } = this.#layOut();
    this.visiblePositions = positions;
    return lines;
  }

  scrollToStart(): void {
    this.#top = START;
    this.cursor = { fileIndex: 0 };
  }

  selectFile(fileIndex: number): void {
    if (!this.#document.files[fileIndex]) return;
    this.#top = { fileIndex, rowIndex: 0, lineIndex: 0 };
    this.cursor = { fileIndex };
  }

  /** Scrolls by `lineCount` lines, up if it is negative. The cursor follows once it leaves the screen. */
  async scrollBy(lineCount: number): Promise<void> {
    if (lineCount > 0) await this.#scrollDown(lineCount);
    else await this.#scrollUp(-lineCount);
    const { positions } = this.#layOut();
    const { fileIndex, hunkIndex } = this.cursor;
    const hunkRowIndex = this.#document.getHunkRowIndexes(fileIndex)[hunkIndex ?? -1];
    const isCursorVisible = positions.some(
      (position) => position.fileIndex === fileIndex && position.rowIndex === (hunkRowIndex ?? position.rowIndex),
    );
    if (!isCursorVisible) this.cursor = { fileIndex: Math.max(0, this.#top.fileIndex) };
  }

  /** Moves to the next (1) or previous (-1) hunk. A file without hunk headers is one stop. */
  async selectAdjacentHunk(direction: 1 | -1): Promise<void> {
    const document = this.#document;
    const { fileIndex, hunkIndex } = this.cursor;
    await document.loadDiff(fileIndex);
    const rowIndexes = document.getHunkRowIndexes(fileIndex);
    const topRowIndex = this.#top.fileIndex === fileIndex ? this.#top.rowIndex : 0;
    const passedCount = rowIndexes.filter((rowIndex) => rowIndex < topRowIndex).length;
    const firstIndex = direction > 0 ? passedCount : passedCount - 1;
    const nextIndex = hunkIndex === undefined ? firstIndex : hunkIndex + direction;
    if (nextIndex in rowIndexes) return this.#selectHunk(fileIndex, nextIndex);

    const nextFileIndex = fileIndex + direction;
    if (!(await document.loadDiff(nextFileIndex))) return;
    const hunkCount = document.getHunkRowIndexes(nextFileIndex).length;
    if (hunkCount === 0) this.selectFile(nextFileIndex);
    else this.#selectHunk(nextFileIndex, direction > 0 ? 0 : hunkCount - 1);
  }

  #selectHunk(fileIndex: number, hunkIndex: number): void {
    const rowIndex = hunkIndex === 0 ? 0 : (this.#document.getHunkRowIndexes(fileIndex)[hunkIndex] ?? 0);
    this.#top = { fileIndex, rowIndex, lineIndex: 0 };
    this.cursor = { fileIndex, hunkIndex };
  }

  /** Stops once the last line is visible. */
  async #scrollDown(lineCount: number): Promise<void> {
    const height = this.height + lineCount;
    // A placeholder is shorter than its diff, so scrolling past it would skip lines.
    for (let fileIndex = this.#top.fileIndex, rowCount = -this.#top.rowIndex; rowCount < height; fileIndex++) {
      if (fileIndex >= this.#document.files.length) break;
      await this.#document.loadDiff(fileIndex);
      rowCount += this.#document.getRowCount(fileIndex);
    }
    const { positions } = this.#layOut(height);
    this.#top = positions[positions.length - this.height] ?? this.#top;
  }

  async #scrollUp(lineCount: number): Promise<void> {
    const document = this.#document;
    let { fileIndex, rowIndex, lineIndex } = this.#top;
    lineIndex -= lineCount;
    while (lineIndex < 0) {
      while (rowIndex === 0) {
        if (fileIndex === NOTICES_INDEX) {
          this.#top = START;
          return;
        }
        await document.loadDiff(--fileIndex);
        rowIndex = document.getRowCount(fileIndex);
      }
      lineIndex += document.renderRow(fileIndex, --rowIndex).length;
    }
    this.#top = { fileIndex, rowIndex, lineIndex };
  }

  #layOut(height = this.height): { lines: string[]; positions: Position[] } {
    const document = this.#document;
    const lines: string[] = [];
    const positions: Position[] = [];
    let { fileIndex, rowIndex, lineIndex } = this.#top;
    // A resize or another choice for a conflict can shorten the file at the top.
    rowIndex = Math.max(0, Math.min(rowIndex, document.getRowCount(fileIndex) - 1));
    for (; fileIndex < document.files.length; fileIndex++, rowIndex = 0) {
      for (const rowCount = document.getRowCount(fileIndex); rowIndex < rowCount; rowIndex++, lineIndex = 0) {
        for (const line of document.renderRow(fileIndex, rowIndex, this.cursor).slice(lineIndex)) {
          if (lines.length >= height) return { lines, positions };
          lines.push(line);
          positions.push({ fileIndex, rowIndex, lineIndex: lineIndex++ });
        }
      }
    }
    return { lines, positions };
  }
}
