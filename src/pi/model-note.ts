// Tells the model which files the user has restored. The note is added to each request, next to the prompt that followed
// the restore, and is not saved: a saved message would be a row of /tree, and choosing it would fill the editor.
import type { ContextEvent, ExtensionAPI } from "@mariozechner/pi-coding-agent";
import { ENTRY_TYPE } from "../format/payload.ts";
import { formatModelNote } from "../ui/model-text.ts";
import type { SessionLog } from "./session-log.ts";

type Messages = ContextEvent["messages"];

export class ModelNotes {
  readonly #pi: ExtensionAPI;
  readonly #sessionLog: SessionLog;
  /** By the timestamp of the prompt. Every later request repeats a note, which keeps the provider's cache valid. */
  readonly #noteByPromptTime = new Map<number, string>();
  #pendingNote: string | undefined;
  #hasReadEarlierPrompts = false;
  #isListening = false;

  constructor(pi: ExtensionAPI, sessionLog: SessionLog) {
    this.#pi = pi;
    this.#sessionLog = sessionLog;
  }

  /** Call it before a prompt's entry is saved. */
  async prepareForPrompt(): Promise<void> {
    if (!this.#hasReadEarlierPrompts) await this.#readEarlierPrompts();
    this.#hasReadEarlierPrompts = true;
    this.#pendingNote = await this.createNote();
    if (this.#isListening || (!this.#pendingNote && this.#noteByPromptTime.size === 0)) return;
    // Pi copies all messages for a `context` handler, so a session without a note has none.
    this.#pi.on("context", ({ messages }) => ({ messages: this.#insertNotes(messages) }));
    this.#isListening = true;
  }

  /** Returns the note for a prompt that follows the entry `leafId`, by default the newest. */
  async createNote(leafId?: string | null): Promise<string | undefined> {
    return formatModelNote(await this.#sessionLog.getRecordsSinceLastMessage(leafId));
  }

  async #readEarlierPrompts(): Promise<void> {
    for (const entry of this.#sessionLog.getBranch()) {
      if (entry.type !== "message" || entry.message.role !== "user") continue;
      const note = await this.createNote(entry.parentId);
      if (note) this.#noteByPromptTime.set(entry.message.timestamp, note);
    }
  }

  #insertNotes(messages: Messages): Messages {
    const newestPrompt = messages.findLast(({ role }) => role === "user");
    if (this.#pendingNote && newestPrompt) this.#noteByPromptTime.set(newestPrompt.timestamp, this.#pendingNote);
    this.#pendingNote = undefined;
    return messages.flatMap((message): Messages => {
      const { role, timestamp } = message;
      const content = role === "user" ? this.#noteByPromptTime.get(timestamp) : undefined;
      return content
        ? [message, { role: "custom", customType: ENTRY_TYPE, content, display: false, timestamp }]
        : [message];
    });
  }
}
