// Lets the user choose a prompt or a checkpoint.
import type { ChangeRecord, RestoreIntent } from "../../history/record.ts";
import type { BlobStore } from "../../store/blob-store.ts";
import { MESSAGES, TITLES } from "../../ui/command-text.ts";
import { pickRow } from "../../ui/dialogs.ts";
import { createForwardPreview } from "../../ui/forward-preview.ts";
import { countChangedLines } from "../../ui/review/file-diff.ts";
import { createNoticeOnlyChanges } from "../../ui/review/row-preview.ts";
import type { ChangeSet, ReviewRow, RowView } from "../../ui/review/types.ts";
import { formatCheckpointDetail, formatLabel, formatPromptDetail, formatPromptRow } from "../../ui/row-text.ts";
import type { Screen } from "../../ui/screen.ts";
import type { Prompt } from "../conversation.ts";
import type { PromptHistory, ReferencedEntry } from "./prompt-history.ts";
import type { RestoreFlow } from "./restore-flow.ts";
import { UsageError } from "./usage-error.ts";

export interface PickerRequest {
  title: string;
  /** Oldest first. */
  prompts: Prompt[];
  /** The name of the view that shows what choosing a row would restore. */
  restoreViewLabel: string;
  getIntent(target: ReferencedEntry): RestoreIntent;
  opensOnRestoreView?: boolean;
  /** Adds a row for each checkpoint, and a key that lists the other branches too. */
  offersAllPoints?: boolean;
}

interface PickerRow extends ReviewRow {
  target: ReferencedEntry;
}

export class PromptPicker {
  readonly #screen: Screen;
  readonly #flow: RestoreFlow;
  readonly #blobs: BlobStore;

  constructor(screen: Screen, flow: RestoreFlow, blobs: BlobStore) {
    this.#screen = screen;
    this.#flow = flow;
    this.#blobs = blobs;
  }

  /** Returns undefined if the user cancels. */
  async pickEntry(history: PromptHistory, request: PickerRequest): Promise<ReferencedEntry | undefined> {
    if (!this.#screen.hasUI) throw new UsageError(MESSAGES.needsUi);
    const { conversation } = history;
    const { allPrompts } = conversation;
    const prompts = request.prompts.length === 0 && request.offersAllPoints ? allPrompts : request.prompts;
    if (prompts.length === 0) throw new UsageError(MESSAGES.noPrompt);
    // A label on a prompt is shown in that prompt's row. Any other label names a point after its prompt.
    const checkpointsByPrompt = Map.groupBy(
      request.offersAllPoints ? conversation.checkpoints.filter(([entryId]) => !conversation.isPrompt(entryId)) : [],
      ([entryId]) => conversation.getPrompt(entryId),
    );
    const rowsByPrompt = new Map<Prompt | undefined, PickerRow[]>();
    const createRows = (prompt: Prompt | undefined): PickerRow[] => [
      ...(prompt ? [this.#createPromptRow(history, prompt)] : []),
      ...(checkpointsByPrompt.get(prompt) ?? []).map(([entryId, name]) => createCheckpointRow(history, entryId, name)),
    ];
    const listRows = (listed: Prompt[]): PickerRow[] =>
      [undefined, ...listed].flatMap((prompt) => rowsByPrompt.getOrInsertComputed(prompt, createRows)).reverse();

    const rows = listRows(prompts);
    const views = this.#createViews(history, request);
    const hasOtherBranches = request.offersAllPoints && allPrompts.length > prompts.length;
    const row = await pickRow(this.#screen, {
      kind: "picker",
      title: request.title,
      rows,
      initialRow: rows.find(({ target }) => target.prompt && history.hasChanges(target.prompt)),
      views: request.opensOnRestoreView ? views.reverse() : views,
      canMark: true,
      allRows: hasOtherBranches ? { label: TITLES.allBranches, getRows: () => listRows(allPrompts) } : undefined,
    });
    return row?.target;
  }

  #createPromptRow(history: PromptHistory, prompt: Prompt): PickerRow {
    const label = history.conversation.getLabel(prompt.entryId);
    const isAbandoned = !history.conversation.isOnBranch(prompt);
    // Every frame asks for these, and they take time for a long prompt or for thousands of files.
    let text: string | undefined;
    let detail: string | undefined;
    return {
      target: { entryId: prompt.entryId, prompt },
      isDimmed: () => isAbandoned || history.getRevertStatus(prompt) === "reverted",
      getText: () => (text ??= formatPromptRow(prompt.number, history.getText(prompt), label)),
      getDetail: () =>
        (detail ??= formatPromptDetail(history.getRecords(prompt), prompt.timeMs, {
          isAbandoned,
          revertStatus: history.getRevertStatus(prompt),
        })),
      getKeywords: () => {
        const paths = history.getRecords(prompt).flatMap(({ changes }) => changes.map(({ path }) => path));
        return [`${prompt.number}.`, history.getText(prompt), label, ...paths].join("\n");
      },
      countLines: async () => {
        const { files, readContent } = await this.#previewRecords(history.getRecords(prompt));
        return countChangedLines(files, readContent);
      },
    };
  }

  #createViews(history: PromptHistory, request: PickerRequest): RowView<PickerRow>[] {
    const createView = (
      label: string,
      loadOne: (target: ReferencedEntry, signal: AbortSignal) => Promise<ChangeSet>,
    ): RowView<PickerRow> => ({
      label,
      loadChanges: ({ target }, markedRow, signal) =>
        markedRow && markedRow.target !== target
          ? this.#previewRecords(listRecordsBetween(history, [markedRow.target, target]))
          : loadOne(target, signal),
    });
    return [
      createView(TITLES.ownChangesView, async ({ prompt }) =>
        prompt
          ? this.#previewRecords(history.getRecords(prompt))
          : createNoticeOnlyChanges({ color: "muted", text: MESSAGES.checkpointHasNoChanges }),
      ),
      createView(request.restoreViewLabel, (target, signal) =>
        this.#flow.previewRestore(request.getIntent(target), signal),
      ),
    ];
  }

  #previewRecords(records: ChangeRecord[]): Promise<ChangeSet> {
    return createForwardPreview(records, this.#blobs);
  }
}

function createCheckpointRow({ conversation }: PromptHistory, entryId: string, name: string): PickerRow {
  return {
    target: { entryId },
    getText: () => formatLabel(name),
    getDetail: () => formatCheckpointDetail(conversation.getTimeMs(entryId)),
  };
}

/** Returns all that happened from the older of `targets` to the newer, restores included. A prompt counts as a whole. */
function listRecordsBetween({ conversation, timeline }: PromptHistory, targets: ReferencedEntry[]): ChangeRecord[] {
  const { allPrompts } = conversation;
  const getIndex = (entryId: string | undefined): number =>
    timeline.records.length - timeline.getRecordsAfter(entryId ?? "").length;
  const indexes = targets.flatMap(({ entryId, prompt }) => [
    getIndex(entryId),
    getIndex(prompt ? allPrompts[allPrompts.indexOf(prompt) + 1]?.entryId : entryId),
  ]);
  return timeline.records.slice(Math.min(...indexes), Math.max(...indexes));
}
