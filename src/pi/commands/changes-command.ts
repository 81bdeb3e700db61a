// /changes: the forward diff of the agent's work, from which files and hunks can be reverted.
import { MAX_MERGE_BYTES, mergeBytes } from "../../history/merge-bytes.ts";
import type { CaptureRecord } from "../../history/record.ts";
import { parseReferenceRange } from "../../history/reference.ts";
import type { Version } from "../../history/version.ts";
import { narrowPlan } from "../../restore/narrow-plan.ts";
import type { RestoreChoices } from "../../restore/types.ts";
import type { BlobStore } from "../../store/blob-store.ts";
import { MENU_LABELS, MESSAGES, TITLES } from "../../ui/command-text.ts";
import { showChanges, showReview } from "../../ui/dialogs.ts";
import { createForwardPreview } from "../../ui/forward-preview.ts";
import { listPathsAndAncestors, type RestorePreview } from "../../ui/restore-preview.ts";
import { Selection } from "../../ui/review/selection.ts";
import type { ChangeSet, ReviewFile } from "../../ui/review/types.ts";
import type { Screen } from "../../ui/screen.ts";
import { formatUnifiedDiff, MAX_RPC_DIFF_LINES } from "../../ui/unified-diff.ts";
import type { AbsolutePath, WorkspacePath } from "../../util/types.ts";
import type { Prompt } from "../conversation.ts";
import { printPatch } from "./print-patch.ts";
import type { LoadPromptHistory, PromptHistory } from "./prompt-history.ts";
import type { RestoreFlow } from "./restore-flow.ts";
import { UsageError } from "./usage-error.ts";

interface Collaborators {
  screen: Screen;
  flow: RestoreFlow;
  blobs: BlobStore;
  root: AbsolutePath;
  loadHistory: LoadPromptHistory;
}

interface ReviewScope {
  title: string;
  records: CaptureRecord[];
  isSinglePrompt?: boolean;
}

export class ChangesCommand {
  readonly #collaborators: Collaborators;

  constructor(collaborators: Collaborators) {
    this.#collaborators = collaborators;
  }

  async showChanges(argument: string): Promise<void> {
    const { screen, blobs, root, loadHistory } = this.#collaborators;
    const history = await loadHistory();
    const { title, records, isSinglePrompt } = resolveArgument(history, argument);
    const { records: appliedRecords, status: revertStatus } = history.findApplied(records);
    const isRevertedPrompt = isSinglePrompt && revertStatus === "reverted";
    const changes = await createForwardPreview(isRevertedPrompt ? records : appliedRecords, blobs);
    if (!screen.hasUI) return printPatch(screen, changes, root);
    if (revertStatus !== "applied")
      changes.notices.push({
        color: "muted",
        text: isRevertedPrompt ? MESSAGES.allReverted : MESSAGES.revertedOmitted,
      });
    if (!screen.terminal) {
      const diffLines = await formatUnifiedDiff(changes, MAX_RPC_DIFF_LINES);
      return screen.report([`${title}:`, ...changes.notices.map(({ text }) => text), ...diffLines].join("\n"));
    }
    if (isRevertedPrompt || changes.files.length === 0) return showChanges(screen, title, changes);
    const selection = new Selection("unchecked");
    const getText = (): string => {
      const { length } = selection.getCheckedFiles(changes.files);
      return length > 0 ? MENU_LABELS.revertSelected(length) : MENU_LABELS.closeOrSelect;
    };
    const isConfirmed = await showReview(screen, { kind: "menu", title, changes, selection, rows: [{ getText }] });
    if (isConfirmed && selection.getCheckedFiles(changes.files).length > 0)
      await this.#revertSelection(records, changes, selection);
  }

  /** The selection is the confirmation. The restore screen follows only for a conflict, or if the project directory would move. */
  async #revertSelection(records: CaptureRecord[], changes: ChangeSet, selection: Selection): Promise<void> {
    const { screen, flow, loadHistory } = this.#collaborators;
    if (!(await flow.ensureAgentStopped())) return;
    const intent = (await loadHistory()).createRevertIntent(records);
    if (!intent) return screen.report(MESSAGES.nothingWouldChange);
    const selectedFiles = selection.getCheckedFiles(changes.files);
    const selectedPaths = listPathsAndAncestors(selectedFiles);
    const { plan, keptPaths } = narrowPlan(await flow.planRestore(intent), selectedPaths);
    const preview = flow.createPreview(plan);
    const partialContentByPath = new Map<WorkspacePath, Buffer>();
    for (const file of selectedFiles.filter((candidate) => selection.isPartial(candidate))) {
      partialContentByPath.set(file.path, await revertHunks(file, selection, changes, preview));
    }
    const isUndecided = ({ path, oldPath = path }: ReviewFile): boolean =>
      !keptPaths.has(path) && !partialContentByPath.has(oldPath);
    const files = preview.files.filter(isUndecided);
    const restore =
      files.some(({ conflict }) => conflict) || plan.workspaceMove
        ? (await flow.confirmRestore(plan, TITLES.revertSelection, {}, { ...preview, files }))?.restore
        : { plan, choices: { isConfirmed: true } as RestoreChoices };
    if (!restore) return;
    const choices = {
      ...restore.choices,
      keptPaths: keptPaths.union(restore.choices.keptPaths ?? new Set<WorkspacePath>()),
      partialContentByPath: new Map([...partialContentByPath, ...(restore.choices.partialContentByPath ?? [])]),
    };
    await flow.executeAndReport({ ...restore, choices, selectedPaths });
  }
}

function resolveArgument(history: PromptHistory, argument: string): ReviewScope {
  const { conversation } = history;
  const describePrompt = (prompt: Prompt | undefined): ReviewScope => {
    if (!prompt) throw new UsageError(MESSAGES.noChanges);
    return {
      title: TITLES.promptChanges(prompt.number, history.getText(prompt)),
      records: history.getRecords(prompt),
      isSinglePrompt: true,
    };
  };
  if (!argument) return describePrompt(conversation.branchPrompts.findLast((prompt) => history.hasChanges(prompt)));
  const range = parseReferenceRange(argument, (name) => conversation.findCheckpoint(name) !== undefined);
  if (range.kind === "single") {
    const entry = history.resolveReference(range.reference);
    if (entry.prompt) return describePrompt(entry.prompt);
    return { title: TITLES.changesSince(argument), records: history.getRecordsBetween(entry, undefined) };
  }
  const [first, last] = [range.first, range.last].map((reference) => reference && history.resolveReference(reference));
  const [firstNumber = 0, lastNumber = Infinity] = [first, last].map(
    (entry) => conversation.getPrompt(entry?.entryId)?.number,
  );
  if (firstNumber > lastNumber) throw new UsageError(MESSAGES.reversedRange(argument));
  return {
    title: first || last ? TITLES.rangeChanges(argument) : TITLES.allChanges,
    records: history.getRecordsBetween(first, last),
  };
}

/** Returns the present content of `file` without the selected hunks of its forward diff. */
async function revertHunks(
  file: ReviewFile,
  selection: Selection,
  forward: ChangeSet,
  restore: RestorePreview,
): Promise<Buffer> {
  const readVersion = async (version: Version | undefined, { readContent }: ChangeSet): Promise<Buffer | undefined> => {
    const content = version?.kind === "file" ? await readContent(version.hash, MAX_MERGE_BYTES) : undefined;
    return Buffer.isBuffer(content) ? content : undefined;
  };
  const planned = restore.files.find(({ path, oldPath = path }) => oldPath === file.path);
  const after = await readVersion(file.after, forward);
  const present = await readVersion(planned?.before, restore);
  const remaining = selection.getPartialContent(file, "unchecked");
  const merged =
    after && present && remaining && (present.equals(after) ? remaining : mergeBytes(after, remaining, present));
  if (!Buffer.isBuffer(merged)) throw new UsageError(MESSAGES.hunksNotRevertable(file.path));
  return merged;
}
