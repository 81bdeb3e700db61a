// The prompts of a session, with what the agent changed in answer to each.
import { AppliedChangeFinder, type AppliedChanges, type RevertStatus } from "../../history/applied-changes.ts";
import { createRevertIntent } from "../../history/intents.ts";
import { type CaptureRecord, type ChangeRecord, getAffectedPaths, type RestoreIntent } from "../../history/record.ts";
import type { Reference } from "../../history/reference.ts";
import type { Timeline } from "../../history/timeline.ts";
import { MESSAGES } from "../../ui/command-text.ts";
import type { Conversation, Prompt } from "../conversation.ts";
import { getTypedText } from "../prompt-text.ts";
import { UsageError } from "./usage-error.ts";

export type LoadPromptHistory = () => Promise<PromptHistory>;

/** An entry that a reference names, with its prompt if it is one. */
export interface ReferencedEntry {
  entryId: string;
  prompt?: Prompt;
}

export class PromptHistory {
  readonly conversation: Conversation;
  readonly timeline: Timeline;
  readonly #workingDirectory: string;
  readonly #recordsByPrompt: Map<Prompt | undefined, CaptureRecord[]>;
  readonly #revertStatusByPrompt = new Map<Prompt, RevertStatus>();
  #appliedChangeFinder: AppliedChangeFinder | undefined;

  constructor(conversation: Conversation, timeline: Timeline, workingDirectory: string) {
    this.conversation = conversation;
    this.timeline = timeline;
    this.#workingDirectory = workingDirectory;
    const captures = timeline.records.filter((record) => record.kind === "capture");
    this.#recordsByPrompt = Map.groupBy(captures, (record) => this.getPrompt(record));
  }

  getPrompt(record: ChangeRecord): Prompt | undefined {
    return this.conversation.getPrompt(record.batchEntryId);
  }

  getText(prompt: Prompt): string {
    return getTypedText(prompt.content, this.#workingDirectory);
  }

  /** Returns the prompt's records that changed something, oldest first. */
  getRecords(prompt: Prompt): CaptureRecord[] {
    return this.#recordsByPrompt.get(prompt)?.filter((record) => getAffectedPaths(record).length > 0) ?? [];
  }

  hasChanges(prompt: Prompt): boolean {
    return this.getRecords(prompt).length > 0;
  }

  getRevertStatus(prompt: Prompt): RevertStatus {
    return this.#revertStatusByPrompt.getOrInsertComputed(
      prompt,
      () => this.findApplied(this.getRecords(prompt)).status,
    );
  }

  findApplied(captures: CaptureRecord[]): AppliedChanges {
    this.#appliedChangeFinder ??= new AppliedChangeFinder(this.timeline.records);
    return this.#appliedChangeFinder.findApplied(captures);
  }

  /** Returns the intent that reverts what is still applied of `records`. */
  createRevertIntent(records: ChangeRecord[]): RestoreIntent | undefined {
    const recordIds = new Set(records.map(({ id }) => id));
    return createRevertIntent(this.timeline.records, ({ id }) => recordIds.has(id));
  }

  /**
   * Like `createRevertIntent`, for all of the prompt's records. Those include the ones that `getRecords` omits, which mark
   * the calls that only left a process running. `prompt` may come from an older `PromptHistory`.
   */
  createPromptIntent(prompt: Prompt, kind: "revert" | "undo"): RestoreIntent | undefined {
    const records = this.#recordsByPrompt.get(this.conversation.getPrompt(prompt.entryId));
    const intent = this.createRevertIntent(records ?? []);
    return intent?.kind === "revert" ? { ...intent, kind } : undefined;
  }

  resolveReference(reference: Reference): ReferencedEntry {
    const { branchPrompts } = this.conversation;
    if (reference.kind === "prompt") {
      const prompt = branchPrompts[reference.number - 1];
      if (!prompt) throw new UsageError(MESSAGES.unknownPrompt(reference.number, branchPrompts.length));
      return { entryId: prompt.entryId, prompt };
    }
    const entryId = this.conversation.findCheckpoint(reference.name);
    if (entryId === undefined) throw new UsageError(MESSAGES.unknownCheckpoint(reference.name));
    return { entryId, prompt: this.conversation.isPrompt(entryId) ? this.conversation.getPrompt(entryId) : undefined };
  }

  /** Returns the agent's records from `first` through `last`. A prompt counts as a whole at either end. */
  getRecordsBetween(first: ReferencedEntry | undefined, last: ReferencedEntry | undefined): CaptureRecord[] {
    const { branchPrompts } = this.conversation;
    const endEntryId = last?.prompt ? branchPrompts[last.prompt.number]?.entryId : last?.entryId;
    const laterRecords = new Set(endEntryId === undefined ? [] : this.timeline.getRecordsAfter(endEntryId));
    const records = first ? this.timeline.getRecordsAfter(first.entryId) : this.timeline.records;
    return records
      .filter((record) => record.kind === "capture")
      .filter((record) => !laterRecords.has(record) && getAffectedPaths(record).length > 0);
  }
}
