// Moves files together with the conversation: asks before the move, and changes files only once it has succeeded.

import type {
  ExtensionCommandContext,
  SessionBeforeForkEvent,
  SessionBeforeTreeEvent,
} from "@mariozechner/pi-coding-agent";
import type { ProcessGroups } from "../../capture/process-groups.ts";
import { createRewindIntent } from "../../history/intents.ts";
import type { PreviousPosition, RestoreRecord } from "../../history/record.ts";
import { canChangeAnything, isEmptyPlan } from "../../restore/decide.ts";
import type { ExecuteOptions } from "../../restore/types.ts";
import { MENU_LABELS, MESSAGES, TITLES } from "../../ui/command-text.ts";
import { chooseOption } from "../../ui/dialogs.ts";
import type { Screen } from "../../ui/screen.ts";
import type { AgentEvents } from "../agent-events.ts";
import type { Handoff } from "../handoff.ts";
import { getPromptContent, getTypedText, type PromptContent, replaceExpandedPrompt } from "../prompt-text.ts";
import type { SessionLog } from "../session-log.ts";
import { type ApprovedRestore, changesAnything, type RestoreFlow } from "./restore-flow.ts";
import { UsageError } from "./usage-error.ts";

/** What happens to the files if the move succeeds. */
interface FileDecision {
  restore?: ApprovedRestore;
  /** Shown after the move, if no report of a restore can include it. */
  captureWarning?: string;
}

/** A restore that waits for its move in the tree to succeed. */
interface PendingNavigation extends FileDecision {
  conversationMove?: ExecuteOptions["conversationMove"];
  /** The prompt that Pi puts into the editor after the move. */
  promptContent?: PromptContent;
  /** `/redo` has asked already, and starts the move itself. */
  isApproved?: boolean;
}

/** What to do once a fork or a switch of sessions has succeeded. */
interface PendingSessionSwitch extends FileDecision {
  reason: "fork" | "resume";
  /** For a fork: the entries that it keeps. */
  keptEntryIds?: string[];
  promptContent?: PromptContent;
}

interface NavigationLabels {
  both: string;
  git: string;
  keep: string;
  code?: string;
}

interface Collaborators {
  screen: Screen;
  agent: AgentEvents;
  sessionLog: SessionLog;
  flow: RestoreFlow;
  processGroups: ProcessGroups;
  sessionFile: string | undefined;
}

const CANCEL = { cancel: true } as const;
const TREE_LABELS: NavigationLabels = {
  both: MENU_LABELS.codeAndConversation,
  git: MENU_LABELS.codeConversationAndGit,
  keep: MENU_LABELS.conversationOnly,
  code: MENU_LABELS.codeOnly,
};
const FORK_LABELS: NavigationLabels = {
  both: MENU_LABELS.code,
  git: MENU_LABELS.codeAndGit,
  keep: MENU_LABELS.keepCode,
};

export class Navigator {
  readonly #collaborators: Collaborators;
  #navigation: PendingNavigation | undefined;
  #sessionSwitch: PendingSessionSwitch | undefined;

  constructor(collaborators: Collaborators) {
    this.#collaborators = collaborators;
  }

  async beforeTree({ preparation }: SessionBeforeTreeEvent): Promise<typeof CANCEL | undefined> {
    const { screen, flow } = this.#collaborators;
    if (this.#navigation?.isApproved) return undefined;
    this.#navigation = undefined;
    const { targetId, oldLeafId } = preparation;
    const answer = await this.#askAboutFiles(targetId, TREE_LABELS);
    if (!answer) return CANCEL;
    if (answer.restore && answer.isCodeOnly) {
      await flow.executeAndReport(answer.restore);
      return CANCEL;
    }
    const { sessionManager } = screen.ctx;
    this.#navigation = {
      restore: answer.restore,
      captureWarning: answer.captureWarning,
      // A branch summary is appended before the restore's record, and must count as coming after the restore.
      conversationMove: {
        anchorEntryId: sessionManager.getEntries().at(-1)?.id,
        previousPosition: oldLeafId ? { kind: "entry", entryId: oldLeafId } : undefined,
      },
      promptContent: getPromptContent(sessionManager.getEntry(targetId)),
    };
    return undefined;
  }

  async afterTree(): Promise<void> {
    const { screen, flow } = this.#collaborators;
    const { restore, captureWarning, conversationMove, promptContent } = this.#navigation ?? {};
    this.#navigation = undefined;
    if (restore) await flow.executeAndReport(restore, { conversationMove });
    else if (screen.ctx.hasPendingMessages()) screen.notify(MESSAGES.queuedMessages, "warning");
    if (captureWarning) screen.notify(captureWarning, "warning");
    if (promptContent) replaceExpandedPrompt(screen, promptContent);
  }

  async beforeFork({ entryId, position }: SessionBeforeForkEvent): Promise<typeof CANCEL | undefined> {
    const { flow, sessionLog } = this.#collaborators;
    this.#sessionSwitch = undefined;
    const answer = await this.#askAboutFiles(entryId, FORK_LABELS);
    if (!answer) return CANCEL;
    const branch = sessionLog.getBranch(entryId);
    const promptContent = position === "at" ? undefined : getPromptContent(branch.pop());
    const keptEntryIds = branch.filter(({ type }) => type !== "label").map(({ id }) => id);
    // The restore is reported after the mirror has closed, when its status no longer tells whether it was off.
    const captureWarning = answer.restore ? flow.getCaptureWarning("rewind") : answer.captureWarning;
    this.#sessionSwitch = { reason: "fork", restore: answer.restore, captureWarning, keptEntryIds, promptContent };
    return undefined;
  }

  /** Moves the conversation to `position`, and executes `restore` once it is there. */
  async returnToPosition(
    ctx: ExtensionCommandContext,
    position: PreviousPosition,
    restore: ApprovedRestore,
  ): Promise<void> {
    try {
      if (position.kind === "entry") this.#navigation = { restore, conversationMove: {}, isApproved: true };
      else this.#sessionSwitch = { reason: "resume", restore };
      const move =
        position.kind === "entry" ? ctx.navigateTree(position.entryId) : ctx.switchSession(position.sessionFile);
      if ((await move).cancelled) throw new UsageError(MESSAGES.moveCancelled);
    } finally {
      this.#navigation = undefined;
      this.#sessionSwitch = undefined;
    }
  }

  /**
   * Runs as the session shuts down, when its successor's file is chosen and this one can still be written to.
   * The restore is thus recorded in both, and either can reverse it.
   */
  async finishSessionSwitch(reason: string): Promise<Handoff | undefined> {
    const { screen, flow, sessionLog, sessionFile } = this.#collaborators;
    if (this.#sessionSwitch?.reason !== reason) return undefined;
    const { restore, captureWarning, keptEntryIds, promptContent } = this.#sessionSwitch;
    const inherited = keptEntryIds && (await sessionLog.getTimeline()).getRecordsForFork(new Set(keptEntryIds));
    // The fork inherits its history even if the restore fails.
    const result = await (restore &&
      flow.executeRestore(restore).catch((error: unknown) => screen.reportFailure(error)));
    const notices = restore && result ? [flow.describeResult(restore, result)] : [];
    if (captureWarning) notices.push({ message: captureWarning, level: "warning" });
    const record: RestoreRecord | undefined = result?.isRecorded
      ? { ...result.record, isModelNotified: true }
      : undefined;
    if (!inherited) return { payload: record && { record }, notices };
    const previousPosition: PreviousPosition | undefined = sessionFile ? { kind: "session", sessionFile } : undefined;
    if (record) inherited.push({ ...record, anchorEntryId: keptEntryIds.at(-1) ?? null, previousPosition });
    return { payload: inherited.length > 0 ? { inherited } : undefined, notices, promptContent };
  }

  /** Returns undefined if the user cancels the move. Nothing is asked if there is nothing new to tell. */
  async #askAboutFiles(
    entryId: string,
    labels: NavigationLabels,
  ): Promise<(FileDecision & { isCodeOnly?: boolean }) | undefined> {
    const { screen, agent, flow, sessionLog, processGroups } = this.#collaborators;
    if (!screen.hasUI) return {};
    await agent.flushRecords();
    const plan = await flow.planRestore(createRewindIntent((await sessionLog.getTimeline()).getRecordsAfter(entryId)));
    const hasUnreportedEffects = !isEmptyPlan({ ...plan, skips: plan.skips.filter(({ wasReported }) => !wasReported) });
    if (!hasUnreportedEffects) {
      const groupsToStop = await flow.askAboutProcesses(plan);
      await processGroups.stop(groupsToStop ?? []);
      if (groupsToStop?.length) screen.notify(MESSAGES.stoppedProcesses(groupsToStop.length));
      return groupsToStop && { captureWarning: flow.getCaptureWarning("rewind") };
    }
    if (agent.isRunning) {
      const options = { stop: MENU_LABELS.stopAgent, keep: labels.keep, cancel: MENU_LABELS.cancel };
      const key = await chooseOption(screen, [TITLES.agentRunning], options);
      if (key !== "stop") return key === "keep" ? {} : undefined;
      await agent.abortRun(screen.ctx);
      return this.#askAboutFiles(entryId, labels);
    }

    const promptContent = getPromptContent(screen.ctx.sessionManager.getEntry(entryId));
    const canRestore = canChangeAnything(plan);
    const git = plan.gitPlan?.hasChanges ? labels.git : undefined;
    const answer = await flow.reviewRestore<keyof NavigationLabels>(plan, {
      title: TITLES.navigation(promptContent && getTypedText(promptContent, screen.ctx.cwd)),
      getLabels: () => (canRestore ? { ...labels, git } : { keep: labels.keep, git }),
      restoringKeys: ["both", "git", "code"],
    });
    if (!answer?.restore) return answer && {};
    if (answer.key === "code" || changesAnything(answer.restore))
      return { restore: answer.restore, isCodeOnly: answer.key === "code" };
    const key = await chooseOption(screen, [TITLES.nothingSelected], { keep: labels.keep, cancel: MENU_LABELS.cancel });
    return key === "keep" ? { restore: answer.restore } : undefined;
  }
}
