import { formatError } from "../../util/errors.ts";
import { yieldToEventLoop } from "../../util/scheduler.ts";
import { escapeText } from "../text.ts";
import type { ChangeSet, ReviewNotice, RowView } from "./types.ts";

export function createNoticeOnlyChanges(...notices: ReviewNotice[]): ChangeSet {
  return { files: [], notices, readContent: async () => "missing" };
}

/** Loads the changes of the highlighted row, and aborts the load when the highlight moves on. */
export class RowPreview<Row> {
  readonly #views: RowView<Row>[];
  readonly #onChange: (changes: ChangeSet) => void;
  #viewIndex = 0;
  #request: { row?: Row; markedRow?: Row; viewIndex: number; controller: AbortController } | undefined;

  constructor(views: RowView<Row>[], onChange: (changes: ChangeSet) => void) {
    this.#views = views;
    this.#onChange = onChange;
  }

  get viewLabels(): { label: string; isCurrent: boolean }[] {
    return this.#views.map(({ label }, index) => ({ label, isCurrent: index === this.#viewIndex }));
  }

  selectNextView(): void {
    this.#viewIndex = (this.#viewIndex + 1) % this.#views.length;
  }

  /** Does nothing if the arguments and the view are those of the last call. */
  showRow(row: Row | undefined, markedRow: Row | undefined): void {
    const last = this.#request;
    if (last && last.row === row && last.markedRow === markedRow && last.viewIndex === this.#viewIndex) return;
    this.dispose();
    const controller = new AbortController();
    this.#request = { row, markedRow, viewIndex: this.#viewIndex, controller };
    this.#onChange(createNoticeOnlyChanges({ color: "muted", text: row ? "…" : "" }));
    if (row) void this.#loadChanges(row, markedRow, controller.signal);
  }

  dispose(): void {
    this.#request?.controller.abort();
  }

  async #loadChanges(row: Row, markedRow: Row | undefined, signal: AbortSignal): Promise<void> {
    // Keys that are already waiting are handled first, so a held key loads only the row on which it stops.
    await yieldToEventLoop();
    if (signal.aborted) return;
    const changes = await this.#views[this.#viewIndex]?.loadChanges(row, markedRow, signal).catch((error: unknown) => {
      return createNoticeOnlyChanges({ color: "error", text: `No preview: ${escapeText(formatError(error))}` });
    });
    if (changes && !signal.aborted) this.#onChange(changes);
  }
}
