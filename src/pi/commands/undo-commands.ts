// /undo, /redo, and the model's own undo.

import type { ExtensionCommandContext } from "@mariozechner/pi-coding-agent";
import { createRedoIntent, createUndoIntent, listBatches } from "../../history/intents.ts";
import { type ChangeRecord, getAffectedPaths, getBatchId, type RestoreIntent } from "../../history/record.ts";
import { isEmptyPlan } from "../../restore/decide.ts";
import type { ExecuteOptions } from "../../restore/types.ts";
import { MESSAGES, TITLES } from "../../ui/command-text.ts";
import type { Notice, Screen } from "../../ui/screen.ts";
import type { AgentEvents } from "../agent-events.ts";
import type { Prompt } from "../conversation.ts";
import type { SessionLog } from "../session-log.ts";
import type { Navigator } from "./navigator.ts";
import type { LoadPromptHistory, PromptHistory } from "./prompt-history.ts";
import { type ApprovedRestore, changesAnything, type RestoreFlow } from "./restore-flow.ts";
import { findReturnPosition } from "./return-position.ts";
import { UsageError } from "./usage-error.ts";

interface Collaborators {
  screen: Screen;
  agent: AgentEvents;
  sessionLog: SessionLog;
  flow: RestoreFlow;
  navigator: Navigator;
  loadHistory: LoadPromptHistory;
}

export class UndoCommands {
  readonly #collaborators: Collaborators;

  constructor(collaborators: Collaborators) {
    this.#collaborators = collaborators;
  }

  async runUndo(argument: string): Promise<void> {
    const { screen, flow, loadHistory } = this.#collaborators;
    if (!/^(0*[1-9]\d*|prompt)?$/.test(argument)) throw new UsageError(MESSAGES.invalidUndoArgument(argument));
    if (!(await flow.ensureAgentStopped())) return;
    const history = await loadHistory();
    const isWholePrompt = argument === "prompt";
    const stepIntent = this.#requireUndoIntent(history.timeline.records, isWholePrompt ? 1 : Number(argument || 1));
    const batches = listBatches(history.timeline.records, stepIntent);
    const prompt = batches[0] && history.getPrompt(batches[0]);
    const promptIntent = prompt && history.createPromptIntent(prompt, "undo");
    const promptBatchCount = promptIntent ? listBatches(history.timeline.records, promptIntent).length : 0;

    const plan = await flow.planRestore(isWholePrompt && promptIntent ? promptIntent : stepIntent);
    const title =
      isWholePrompt && prompt
        ? TITLES.undoPrompt(prompt.number, history.getText(prompt))
        : formatUndoTitle(history, batches, prompt);
    const offersPrompt = !isWholePrompt && batches.length === 1 && promptBatchCount > 1;
    const answer = await flow.confirmRestore(plan, title, { prompt: offersPrompt ? TITLES.wholePrompt : undefined });
    if (answer?.key === "prompt") return this.runUndo("prompt");
    if (!answer?.restore) return;
    const { message, level } = await this.#executeUndo(answer.restore);
    screen.report(message, level);
  }

  /** The one restore that runs while the agent does. It throws what the model should see as an error. */
  async undoForModel(batchCount: number): Promise<string> {
    const { agent, sessionLog, flow } = this.#collaborators;
    if (agent.isInBatch) throw new UsageError(MESSAGES.nestedUndo);
    await agent.flushRecords();
    const plan = await flow.planRestore(this.#requireUndoIntent(await sessionLog.getRecords(), batchCount));
    const requester = { kind: "model", batchEntryId: sessionLog.getBatchOrigin().batchEntryId } as const;
    return (await this.#executeUndo({ plan, choices: { isConfirmed: false } }, { requester })).message;
  }

  async runRedo(ctx: ExtensionCommandContext): Promise<void> {
    const { flow, navigator, loadHistory } = this.#collaborators;
    if (!(await flow.ensureAgentStopped())) return;
    const history = await loadHistory();
    const intent = createRedoIntent(history.timeline.records);
    if (!intent) throw new UsageError(MESSAGES.nothingToRedo);
    const position = findReturnPosition(ctx, history, listBatches(history.timeline.records, intent)[0]);
    const restore = (await flow.confirmRestore(await flow.planRestore(intent), TITLES.redo(position !== undefined)))
      ?.restore;
    if (!restore) return;
    // If the files are blocked, the conversation stays with them. If they are there already, it follows.
    const movesConversation = position && (changesAnything(restore) || isEmptyPlan(restore.plan));
    await (movesConversation ? navigator.returnToPosition(ctx, position, restore) : flow.executeAndReport(restore));
  }

  /** An undo that changes nothing is recorded all the same, so that the next one moves past it. */
  async #executeUndo(restore: ApprovedRestore, options?: ExecuteOptions): Promise<Notice> {
    const { flow } = this.#collaborators;
    const result = await flow.executeRestore(restore, options);
    if (isEmptyPlan(restore.plan))
      return { message: flow.addCaptureWarning(MESSAGES.alreadyUndone, "undo"), level: "info" };
    const { message, level } = flow.describeResult(restore, result);
    const isSkipped = result.isRecorded && getAffectedPaths(result.record).length === 0;
    return { message: isSkipped ? `${message}\n${MESSAGES.undoAgain}` : message, level };
  }

  #requireUndoIntent(records: ChangeRecord[], batchCount: number): RestoreIntent {
    const intent = createUndoIntent(records, batchCount);
    if (!intent) throw new UsageError(this.#collaborators.flow.addCaptureWarning(MESSAGES.nothingToUndo, "undo"));
    return intent;
  }
}

function formatUndoTitle(history: PromptHistory, batches: ChangeRecord[], prompt: Prompt | undefined): string {
  const [batch] = batches;
  if (!batch || !prompt || batches.length > 1) return TITLES.undoBatches(batches.length);
  const batchIds = [...new Set(history.getRecords(prompt).map(getBatchId))];
  return TITLES.undoBatch(
    batchIds.indexOf(getBatchId(batch)) + 1,
    batchIds.length,
    prompt.number,
    history.getText(prompt),
  );
}
