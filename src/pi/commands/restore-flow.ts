// The steps that every way of restoring shares: stop the agent, plan, review, execute, report.

import type { ProcessGroup, ProcessGroups } from "../../capture/process-groups.ts";
import type { RestoreIntent } from "../../history/record.ts";
import type { MirrorManager } from "../../mirror/mirror-manager.ts";
import { canChangeAnything, decideRestore, isEmptyPlan } from "../../restore/decide.ts";
import type { RestoreService } from "../../restore/restore-service.ts";
import { transferChoices } from "../../restore/transfer-choices.ts";
import type { ExecuteOptions, RestoreChoices, RestorePlan, RestoreResult } from "../../restore/types.ts";
import type { BlobStore } from "../../store/blob-store.ts";
import { formatMirrorOffWarning } from "../../ui/capture-text.ts";
import { describeProcessGroups, getRestoreLabels, MENU_LABELS, MESSAGES, TITLES } from "../../ui/command-text.ts";
import { chooseOption, type MenuLabels } from "../../ui/dialogs.ts";
import { createContentReader } from "../../ui/forward-preview.ts";
import { askConflictStrategy, type RestoreMenu, showRestoreMenu } from "../../ui/restore-menu.ts";
import { createRestorePreview, type RestorePreview } from "../../ui/restore-preview.ts";
import { describeResult } from "../../ui/restore-text.ts";
import type { Notice, Screen } from "../../ui/screen.ts";
import { escapeText } from "../../ui/text.ts";
import type { WorkspacePath } from "../../util/types.ts";
import type { AgentEvents } from "../agent-events.ts";
import { UsageError } from "./usage-error.ts";

/** A plan with the user's answers. */
export interface ApprovedRestore {
  plan: RestorePlan;
  choices: RestoreChoices;
  groupsToStop?: ProcessGroup[];
  /** Set if `plan` is narrowed to these paths. */
  selectedPaths?: ReadonlySet<WorkspacePath>;
}

interface ReviewMenu<Key extends string> extends RestoreMenu<Key> {
  /** The options that restore files. The option with the key `git` restores git's state too. */
  restoringKeys: NoInfer<Key>[];
}

interface Collaborators {
  screen: Screen;
  agent: AgentEvents;
  restoreService: RestoreService;
  mirrorManager: MirrorManager;
  processGroups: ProcessGroups;
  blobs: BlobStore;
}

export class RestoreFlow {
  readonly #collaborators: Collaborators;

  constructor(collaborators: Collaborators) {
    this.#collaborators = collaborators;
  }

  /** Returns false if the agent is running and the user leaves it so. All that it has done is then recorded. */
  async ensureAgentStopped(): Promise<boolean> {
    const { screen, agent } = this.#collaborators;
    if (agent.isRunning) {
      if (!screen.hasUI) throw new UsageError(MESSAGES.agentRunning);
      const labels = { stop: MENU_LABELS.stopAgent, cancel: MENU_LABELS.cancel };
      if ((await chooseOption(screen, [TITLES.agentRunning], labels)) !== "stop") return false;
      await agent.abortRun(screen.ctx);
    }
    await agent.flushRecords();
    return true;
  }

  /** The user can cancel it with Escape, unless that key is the running agent's. */
  planRestore(intent: RestoreIntent): Promise<RestorePlan> {
    const { screen, agent, restoreService } = this.#collaborators;
    const plan = (signal?: AbortSignal): Promise<RestorePlan> =>
      screen.trackProgress("comparing", (onProgress) => restoreService.planRestore(intent, { signal, onProgress }));
    return agent.isRunning ? plan() : screen.runCancellable(plan);
  }

  async previewRestore(intent: RestoreIntent, signal?: AbortSignal): Promise<RestorePreview> {
    return this.createPreview(await this.#collaborators.restoreService.planRestore(intent, { signal }));
  }

  createPreview(plan: RestorePlan): RestorePreview {
    const { blobs, restoreService, screen } = this.#collaborators;
    const readContent = createContentReader(blobs, async (hash) => {
      const file = preview.files.find(({ before }) => before.kind === "file" && before.hash === hash);
      if (file) return restoreService.readContent(plan, file.oldPath ?? file.path, file.before);
      return plan.mergedContent.get(hash) ?? blobs.get(hash);
    });
    const preview: RestorePreview = createRestorePreview(plan, readContent);
    if (screen.ctx.hasPendingMessages()) preview.notices.push({ color: "warning", text: MESSAGES.queuedMessages });
    const captureWarning = this.getCaptureWarning(plan.intent.kind);
    if (captureWarning) preview.notices.push({ color: "warning", text: captureWarning });
    return preview;
  }

  /** Shows `plan`, and returns the chosen option with, if that restores files, the approved restore. Undefined if cancelled. */
  async reviewRestore<Key extends string>(
    plan: RestorePlan,
    menu: ReviewMenu<Key>,
    preview = this.createPreview(plan),
  ): Promise<{ key: Key; restore?: ApprovedRestore } | undefined> {
    const { screen } = this.#collaborators;
    const answer = await showRestoreMenu(screen, plan, preview, menu);
    if (!answer || !menu.restoringKeys.includes(answer.key)) return answer && { key: answer.key };
    const { key, choices } = answer;
    const chosenPlan = key === "git" ? await this.planRestore({ ...plan.intent, includesGit: true }) : plan;
    if (!screen.terminal) {
      const files = (chosenPlan === plan ? preview : this.createPreview(chosenPlan)).files;
      choices.strategy = await askConflictStrategy(
        screen,
        files.filter(({ path }) => !choices.keptPaths?.has(path)),
      );
      if (!choices.strategy) return undefined;
    }
    const groupsToStop = await this.askAboutProcesses(chosenPlan);
    return groupsToStop && { key, restore: { plan: chosenPlan, choices, groupsToStop } };
  }

  /**
   * The usual question before a restore that leaves the conversation where it is. Without a UI, or if the restore can
   * change nothing, there is no question. Returns undefined if cancelled, or the key of one of `otherLabels`.
   */
  async confirmRestore<OtherKey extends string = never>(
    plan: RestorePlan,
    title: string,
    otherLabels: MenuLabels<OtherKey> = {},
    preview?: RestorePreview,
  ): Promise<{ key?: OtherKey | "restore" | "git"; restore?: ApprovedRestore } | undefined> {
    const { screen } = this.#collaborators;
    if (!screen.hasUI) return { restore: { plan, choices: { isConfirmed: false } } };
    const canRestore = canChangeAnything(plan);
    if (!canRestore && !plan.gitPlan?.hasChanges) {
      const groupsToStop = await this.askAboutProcesses(plan);
      return groupsToStop && { restore: { plan, choices: { isConfirmed: true }, groupsToStop } };
    }
    const getLabels = (fileCount: string | undefined): MenuLabels<OtherKey | "restore" | "git"> =>
      ({ ...getRestoreLabels(plan, canRestore, fileCount), ...otherLabels }) as MenuLabels<
        OtherKey | "restore" | "git"
      >;
    return this.reviewRestore(
      plan,
      { title, getLabels, restoringKeys: ["restore", "git"], showsDiffOverRpc: true },
      preview,
    );
  }

  /** Plans, confirms, executes and reports. */
  async runRestore(intent: RestoreIntent, title: string): Promise<void> {
    const { screen, processGroups } = this.#collaborators;
    const plan = await this.planRestore(intent);
    if (isEmptyPlan(plan) && processGroups.listRunning(plan.recordIds).length === 0)
      return screen.report(this.addCaptureWarning(MESSAGES.nothingWouldChange, intent.kind));
    const answer = await this.confirmRestore(plan, title);
    if (answer?.restore) await this.executeAndReport(answer.restore);
  }

  /** Returns the process groups that the user wants stopped, or undefined for Escape. */
  async askAboutProcesses(plan: RestorePlan): Promise<ProcessGroup[] | undefined> {
    const { screen, processGroups } = this.#collaborators;
    const groups = processGroups.listRunning(plan.recordIds);
    if (groups.length === 0) return groups;
    const labels = { leave: MENU_LABELS.leaveProcesses, stop: MENU_LABELS.stopProcesses(groups.length) };
    const key = await chooseOption(screen, describeProcessGroups(groups), labels);
    return key && (key === "stop" ? groups : []);
  }

  async executeRestore(restore: ApprovedRestore, options: ExecuteOptions = {}): Promise<RestoreResult> {
    const { screen, agent, restoreService } = this.#collaborators;
    // Over RPC, a prompt can start while a dialog is open.
    if (agent.isRunning && options.requester?.kind !== "model") throw new UsageError(MESSAGES.agentRunning);
    const { plan, choices } = await this.#stopProcesses(restore);
    return screen.trackProgress("restoring", (onProgress) =>
      restoreService.executeRestore(plan, choices, { ...options, onProgress }),
    );
  }

  /** Plans again, since the processes may have written during the review. */
  async #stopProcesses(restore: ApprovedRestore): Promise<ApprovedRestore> {
    const { plan, choices, groupsToStop = [], selectedPaths } = restore;
    const { restoreService, processGroups } = this.#collaborators;
    await processGroups.stop(groupsToStop);
    if (groupsToStop.length === 0 || choices.partialContentByPath?.size) return restore;
    return transferChoices(plan, choices, await restoreService.planRestore(plan.intent), selectedPaths);
  }

  describeResult({ plan, groupsToStop = [] }: Omit<ApprovedRestore, "choices">, result: RestoreResult): Notice {
    const notice = describeResult(plan, result, this.#collaborators.screen.maxListLineCount);
    if (groupsToStop.length > 0) notice.message += `\n${MESSAGES.stoppedProcesses(groupsToStop.length)}`;
    return { ...notice, message: this.addCaptureWarning(notice.message, plan.intent.kind) };
  }

  async executeAndReport(restore: ApprovedRestore, options?: ExecuteOptions): Promise<void> {
    const { message, level } = this.describeResult(restore, await this.executeRestore(restore, options));
    this.#collaborators.screen.report(message, level);
  }

  /**
   * While the mirror is off, the changes that the user wants reverted may include a script's, which no record holds.
   * A redo and a restore of one version depend on no such change.
   */
  getCaptureWarning(intentKind: RestoreIntent["kind"]): string | undefined {
    const { status } = this.#collaborators.mirrorManager;
    if (intentKind === "redo" || intentKind === "setVersion") return undefined;
    if (status.kind !== "off" || status.reason.code === "closed") return undefined;
    return escapeText(formatMirrorOffWarning(status.reason));
  }

  addCaptureWarning(message: string, intentKind: RestoreIntent["kind"]): string {
    return [message, this.getCaptureWarning(intentKind)].filter(Boolean).join("\n");
  }
}

export function changesAnything({ plan, choices }: ApprovedRestore): boolean {
  return decideRestore(plan, choices).hasChanges;
}
