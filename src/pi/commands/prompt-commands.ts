// The commands that start from a prompt or a checkpoint: /rewind, and its diff, file, revert and checkpoint.
import type { ExtensionAPI, ExtensionCommandContext } from "@mariozechner/pi-coding-agent";
import { createRewindIntent } from "../../history/intents.ts";
import { isWithin } from "../../history/paths.ts";
import type { ChangeRecord, RestoreIntent } from "../../history/record.ts";
import { parseReference, parseReferenceRange } from "../../history/reference.ts";
import { MESSAGES, SUBCOMMAND_HELP, TITLES } from "../../ui/command-text.ts";
import { showChanges } from "../../ui/dialogs.ts";
import { describePreview } from "../../ui/restore-menu.ts";
import type { Screen } from "../../ui/screen.ts";
import { formatUnifiedDiff, MAX_RPC_DIFF_LINES } from "../../ui/unified-diff.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { Prompt } from "../conversation.ts";
import { createEditorText } from "../prompt-text.ts";
import type { LoadPromptHistory, PromptHistory, ReferencedEntry } from "./prompt-history.ts";
import type { PickerRequest, PromptPicker } from "./prompt-picker.ts";
import type { RestoreFlow } from "./restore-flow.ts";
import { listPathCandidates } from "./typed-path.ts";
import { UsageError } from "./usage-error.ts";

/** An empty entry. It makes another entry stop being the leaf, or gives a checkpoint an entry of its own. */
const MARK_ENTRY_TYPE = "pi-retrace-mark";

interface Collaborators {
  pi: ExtensionAPI;
  screen: Screen;
  workspace: Workspace;
  flow: RestoreFlow;
  picker: PromptPicker;
  loadHistory: LoadPromptHistory;
}

export class PromptCommands {
  readonly #collaborators: Collaborators;

  constructor(collaborators: Collaborators) {
    this.#collaborators = collaborators;
  }

  /** Only moves the conversation. The `/tree` events then offer the files. */
  async runRewind(ctx: ExtensionCommandContext, argument: string): Promise<void> {
    const { pi, screen, flow, loadHistory } = this.#collaborators;
    const history = await loadHistory();
    const target = await this.#chooseEntry(history, argument, createRewindRequest(history, TITLES.rewindPicker));
    if (!target) return;
    if (!screen.hasUI) throw new UsageError(MESSAGES.needsUi);
    if (!(await flow.ensureAgentStopped())) return;
    await ctx.waitForIdle();
    // Pi does nothing when asked to move to the entry that it is at.
    if (ctx.sessionManager.getLeafId() === target.entryId) pi.appendEntry(MARK_ENTRY_TYPE);
    const { cancelled } = await ctx.navigateTree(target.entryId);
    if (cancelled || screen.terminal || !target.prompt) return;
    ctx.ui.setEditorText(await createEditorText(target.prompt.content, ctx.cwd));
  }

  async showRewindDiff(argument: string): Promise<void> {
    const { screen, flow, loadHistory } = this.#collaborators;
    const history = await loadHistory();
    const request = { ...createRewindRequest(history, TITLES.diffPicker), opensOnRestoreView: true };
    const target = await this.#chooseEntry(history, argument, request);
    if (!target) return;
    const plan = await flow.planRestore(createRewindIntent(history.timeline.getRecordsAfter(target.entryId)));
    const preview = flow.createPreview(plan);
    const title = TITLES.rewindDiff(
      target.prompt ? history.getText(target.prompt) : (history.conversation.getLabel(target.entryId) ?? ""),
    );
    if (screen.terminal) return showChanges(screen, title, preview);
    const diffLines = await formatUnifiedDiff(preview, MAX_RPC_DIFF_LINES);
    screen.report([`${title}:`, ...describePreview(preview, screen.maxListLineCount), ...diffLines].join("\n"));
  }

  async restorePath(typedPath: string): Promise<void> {
    const { workspace, flow, picker, loadHistory } = this.#collaborators;
    if (!typedPath) throw new UsageError(MESSAGES.needsPath("/rewind file"));
    const history = await loadHistory();
    const touchesPath = (records: ChangeRecord[], prefix: string): boolean =>
      records.some(({ changes }) => changes.some(({ path }) => isWithin(path, prefix)));
    const pathPrefix = listPathCandidates(workspace, typedPath).find((path) =>
      touchesPath(history.timeline.records, path),
    );
    if (pathPrefix === undefined)
      throw new UsageError(flow.addCaptureWarning(MESSAGES.noRecordedChange(typedPath), "rewind"));
    const prompts = history.conversation.allPrompts.filter((prompt) =>
      touchesPath(history.getRecords(prompt), pathPrefix),
    );
    const target = await picker.pickEntry(history, {
      ...createRewindRequest(history, TITLES.filePicker(typedPath), pathPrefix),
      prompts,
      opensOnRestoreView: true,
      offersAllPoints: false,
    });
    if (!target?.prompt || !(await flow.ensureAgentStopped())) return;
    const intent = createRewindIntent((await loadHistory()).timeline.getRecordsAfter(target.entryId), pathPrefix);
    await flow.runRestore(intent, TITLES.restorePath(typedPath, history.getText(target.prompt)));
  }

  async revertPrompt(argument: string): Promise<void> {
    const { flow, loadHistory } = this.#collaborators;
    const history = await loadHistory();
    const changedPrompts = history.conversation.branchPrompts.filter((prompt) => history.hasChanges(prompt));
    const prompts = changedPrompts.filter((prompt) => history.getRevertStatus(prompt) !== "reverted");
    if (prompts.length === 0) {
      const message = changedPrompts.length > 0 ? MESSAGES.nothingToRevert : MESSAGES.noChanges;
      throw new UsageError(flow.addCaptureWarning(message, "revert"));
    }
    const target = await this.#chooseEntry(history, argument, {
      title: TITLES.revertPicker,
      prompts,
      restoreViewLabel: TITLES.revertView,
      getIntent: ({ prompt }) => createPromptRevertIntent(history, prompt),
    });
    if (!target) return;
    const { prompt } = target;
    if (!prompt) throw new UsageError(MESSAGES.notAPrompt(argument));
    if (!(await flow.ensureAgentStopped())) return;
    // The agent may have gone on with that prompt while the picker was open.
    const intent = createPromptRevertIntent(await loadHistory(), prompt);
    await flow.runRestore(intent, TITLES.revertPrompt(history.getText(prompt)));
  }

  async createCheckpoint(ctx: ExtensionCommandContext, name: string): Promise<void> {
    const { pi, screen, loadHistory } = this.#collaborators;
    if (!name) throw new UsageError(MESSAGES.needsCheckpointName);
    const parsed = parseReferenceRange(name, () => false);
    const isPlainName =
      parsed.kind === "single" && parsed.reference.kind === "checkpoint" && parsed.reference.name === name;
    if (!isPlainName || Object.hasOwn(SUBCOMMAND_HELP, name.split(/\s/)[0] ?? "")) {
      throw new UsageError(MESSAGES.reservedCheckpointName(name));
    }
    const previousEntryId = (await loadHistory()).conversation.findCheckpoint(name);
    if (previousEntryId) pi.setLabel(previousEntryId, undefined);
    // An entry has one label, and a label on a prompt would name the point before that prompt.
    const { sessionManager } = ctx;
    const leaf = sessionManager.getLeafEntry();
    const isReply = leaf?.type === "message" && leaf.message.role === "assistant";
    if (!isReply || sessionManager.getLabel(leaf.id)) pi.appendEntry(MARK_ENTRY_TYPE);
    pi.setLabel(sessionManager.getLeafId() ?? "", name);
    screen.report(MESSAGES.checkpointCreated(name));
  }

  /** Resolves `argument` as a reference or, if it is empty, lets the user pick a prompt. */
  async #chooseEntry(
    history: PromptHistory,
    argument: string,
    request: PickerRequest,
  ): Promise<ReferencedEntry | undefined> {
    if (argument) return history.resolveReference(parseReference(argument));
    return this.#collaborators.picker.pickEntry(history, request);
  }
}

/** If nothing of `prompt` is left to revert, the intent names no record, and so its plan is empty. */
function createPromptRevertIntent(history: PromptHistory, prompt: Prompt | undefined): RestoreIntent {
  return (prompt && history.createPromptIntent(prompt, "revert")) ?? createRewindIntent([]);
}

function createRewindRequest(
  { conversation, timeline }: PromptHistory,
  title: string,
  pathPrefix?: string,
): PickerRequest {
  return {
    title,
    prompts: conversation.branchPrompts,
    restoreViewLabel: TITLES.rewindView,
    getIntent: ({ entryId }) => createRewindIntent(timeline.getRecordsAfter(entryId), pathPrefix),
    offersAllPoints: true,
  };
}
