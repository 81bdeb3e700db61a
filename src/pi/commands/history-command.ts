// /history: every recorded change of one path, across the sessions of this workspace.

import type { RestoreIntent } from "../../history/record.ts";
import { isSameVersion } from "../../history/version.ts";
import { isEmptyPlan } from "../../restore/decide.ts";
import type { BlobStore } from "../../store/blob-store.ts";
import { MESSAGES, TITLES } from "../../ui/command-text.ts";
import { pickRow } from "../../ui/dialogs.ts";
import { createForwardPreview } from "../../ui/forward-preview.ts";
import { countChangedLines } from "../../ui/review/file-diff.ts";
import type { ChangeSet, ReviewRow } from "../../ui/review/types.ts";
import { formatVersionDetail, formatVersionRow } from "../../ui/row-text.ts";
import type { Screen } from "../../ui/screen.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { RestoreFlow } from "./restore-flow.ts";
import type { FoundChange, SessionSearch } from "./session-search.ts";
import { listPathCandidates } from "./typed-path.ts";
import { UsageError } from "./usage-error.ts";

interface VersionRow extends ReviewRow {
  found: FoundChange;
}

interface Collaborators {
  screen: Screen;
  workspace: Workspace;
  flow: RestoreFlow;
  blobs: BlobStore;
  sessionSearch: SessionSearch;
}

export class HistoryCommand {
  readonly #collaborators: Collaborators;

  constructor(collaborators: Collaborators) {
    this.#collaborators = collaborators;
  }

  async showHistory(typedPath: string): Promise<void> {
    const { screen, workspace, flow, sessionSearch } = this.#collaborators;
    if (!typedPath) throw new UsageError(MESSAGES.needsPath("/history"));
    let foundChanges: FoundChange[] = [];
    for (const path of listPathCandidates(workspace, typedPath)) {
      if (foundChanges.length === 0) foundChanges = await sessionSearch.findChanges(path);
    }
    if (foundChanges.length === 0) throw new UsageError(MESSAGES.noHistory(typedPath));
    const rows = foundChanges.map((found, index) => this.#createRow(found, index + 1)).reverse();
    if (!screen.hasUI) return screen.report(rows.map((row) => `${row.getText()}  ${row.getDetail?.()}`).join("\n"));
    const row = await pickRow(screen, {
      kind: "picker",
      title: TITLES.historyPicker(typedPath),
      rows,
      views: [
        { label: TITLES.recordedChangeView, loadChanges: ({ found }) => this.#previewChange(found) },
        {
          label: TITLES.restoreView,
          loadChanges: ({ found }, _marked, signal) => flow.previewRestore(createIntent(found), signal),
        },
      ],
    });
    if (!row || !(await flow.ensureAgentStopped())) return;
    const plan = await flow.planRestore(createIntent(row.found));
    if (isEmptyPlan(plan)) return screen.report(MESSAGES.nothingWouldChange);
    const preview = flow.createPreview(plan);
    if (hasUnrecordedEdits(preview, foundChanges))
      preview.notices.push({ color: "warning", text: MESSAGES.unrecordedEdits });
    const answer = await flow.confirmRestore(plan, TITLES.restoreVersion(typedPath), {}, preview);
    if (answer?.restore) await flow.executeAndReport(answer.restore);
  }

  #createRow(found: FoundChange, number: number): VersionRow {
    return {
      found,
      getText: () => formatVersionRow(number, found.record, found.promptText),
      getDetail: () => formatVersionDetail(found.timeMs, found.isThisSession),
      getKeywords: () => found.promptText ?? "",
      countLines: async () => {
        const { files, readContent } = await this.#previewChange(found);
        return countChangedLines(files, readContent);
      },
    };
  }

  #previewChange({ record, change }: FoundChange): Promise<ChangeSet> {
    return createForwardPreview([{ ...record, changes: [change], gitChanges: undefined }], this.#collaborators.blobs);
  }
}

/** Returns true if the file exists, and is not as the newest of `foundChanges` left it. */
function hasUnrecordedEdits({ files }: ChangeSet, foundChanges: FoundChange[]): boolean {
  const newestVersion = foundChanges.at(-1)?.change.after;
  return files.some(({ before }) => before.kind !== "absent" && newestVersion && !isSameVersion(before, newestVersion));
}

function createIntent({ change }: FoundChange): RestoreIntent {
  return { kind: "setVersion", path: change.path, version: change.before };
}
