// The prompts and checkpoints of a session's entries.
import type { SessionEntry } from "@mariozechner/pi-coding-agent";
import type { PromptContent } from "./prompt-text.ts";

export interface Prompt {
  entryId: string;
  /** The position on its own branch, from 1. */
  number: number;
  timeMs: number;
  content: PromptContent;
}

export class Conversation {
  /** The prompts of every branch, oldest first. */
  readonly allPrompts: Prompt[] = [];
  /** The prompts of the current branch, oldest first. */
  readonly branchPrompts: Prompt[] = [];
  readonly #promptsByEntryId = new Map<string, Prompt | undefined>();
  readonly #timestampsByEntryId = new Map<string | undefined, string>();
  readonly #parentPrompts = new Map<Prompt, Prompt | undefined>();
  /** By the id of the labelled entry, oldest first. */
  readonly #labels = new Map<string, string>();

  /** `entries` are in the order of the session file. */
  constructor(entries: SessionEntry[], leafId: string | null) {
    let previousId = "";
    for (const entry of entries) {
      // A fork on the legacy host drops labels without relinking their children. The entry before is then the parent.
      const parentId = entry.parentId && !this.#promptsByEntryId.has(entry.parentId) ? previousId : entry.parentId;
      this.#addEntry(entry, this.getPrompt(parentId));
      previousId = entry.id;
    }
    for (let prompt = this.getPrompt(leafId); prompt; prompt = this.#parentPrompts.get(prompt))
      this.branchPrompts.push(prompt);
    this.branchPrompts.reverse();
  }

  /** The labels of all entries, as [entryId, name], oldest first. */
  get checkpoints(): [entryId: string, name: string][] {
    return [...this.#labels];
  }

  /** Returns the prompt that is, or that precedes, the entry. */
  getPrompt(entryId: string | null | undefined): Prompt | undefined {
    return entryId ? this.#promptsByEntryId.get(entryId) : undefined;
  }

  /** Returns 0 for an entry that the session does not have. */
  getTimeMs(entryId: string | undefined): number {
    return Date.parse(this.#timestampsByEntryId.get(entryId) ?? "") || 0;
  }

  getLabel(entryId: string): string | undefined {
    return this.#labels.get(entryId);
  }

  isPrompt(entryId: string): boolean {
    return this.getPrompt(entryId)?.entryId === entryId;
  }

  isOnBranch(prompt: Prompt): boolean {
    return this.branchPrompts[prompt.number - 1] === prompt;
  }

  /** Returns the id of the entry that most recently got the label `name`. */
  findCheckpoint(name: string): string | undefined {
    return this.checkpoints.findLast(([, label]) => label === name)?.[0];
  }

  #addEntry(entry: SessionEntry, parentPrompt: Prompt | undefined): void {
    let prompt = parentPrompt;
    if (entry.type === "label") {
      this.#labels.delete(entry.targetId);
      if (entry.label) this.#labels.set(entry.targetId, entry.label);
    } else if (entry.type === "message" && entry.message?.role === "user") {
      prompt = {
        entryId: entry.id,
        number: (parentPrompt?.number ?? 0) + 1,
        timeMs: Date.parse(entry.timestamp),
        content: entry.message.content,
      };
      this.allPrompts.push(prompt);
      this.#parentPrompts.set(prompt, parentPrompt);
    }
    this.#promptsByEntryId.set(entry.id, prompt);
    this.#timestampsByEntryId.set(entry.id, entry.timestamp);
  }
}
