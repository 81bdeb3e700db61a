// Whether /redo moves the conversation back too, and where to.
import { dirname, resolve } from "node:path";
import type { ExtensionCommandContext } from "@mariozechner/pi-coding-agent";
import type { ChangeRecord, PreviousPosition } from "../../history/record.ts";
import { statFile } from "../../util/cached-text-file.ts";
import type { PromptHistory } from "./prompt-history.ts";

/** Returns where the conversation was before `restore`, if that position still exists and no prompt has followed. */
export function findReturnPosition(
  { sessionManager }: ExtensionCommandContext,
  { conversation, timeline }: PromptHistory,
  restore: ChangeRecord | undefined,
): PreviousPosition | undefined {
  if (restore?.kind !== "restore" || !restore.previousPosition) return undefined;
  const newestPrompt = conversation.allPrompts.at(-1);
  if (newestPrompt && !timeline.getRecordsAfter(newestPrompt.entryId).includes(restore)) return undefined;
  const position = restore.previousPosition;
  if (position.kind === "entry") {
    return sessionManager.getEntry(position.entryId) && position.entryId !== sessionManager.getLeafId()
      ? position
      : undefined;
  }
  // A record from someone else must not open just any file. The legacy host names no parent in a fork of the first prompt.
  const { sessionFile } = position;
  const isParent =
    sessionFile === sessionManager.getHeader()?.parentSession ||
    dirname(sessionFile) === resolve(sessionManager.getSessionDir());
  return isParent && statFile(sessionFile) ? position : undefined;
}
