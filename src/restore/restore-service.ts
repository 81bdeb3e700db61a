import { getAffectedPaths, type RestoreIntent } from "../history/record.ts";
import type { RecordLog } from "../history/record-log.ts";
import type { Selection } from "../history/select.ts";
import type { Version } from "../history/version.ts";
import type { MirrorManager } from "../mirror/mirror-manager.ts";
import type { Journal } from "../store/journal.ts";
import { TaskQueue } from "../util/scheduler.ts";
import type { WorkspacePath } from "../util/types.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { decideRestore } from "./decide.ts";
import { executeDecision } from "./execute.ts";
import { computeRestoreProgress, listInterruptedRestores } from "./interrupted.ts";
import { createPlan } from "./plan.ts";
import { PresentReader } from "./present-reader.ts";
import { RestoreLog } from "./restore-log.ts";
import { addConversationFields, createRestoreRecord, shouldRecord } from "./restore-record.ts";
import type {
  ExecuteOptions,
  InterruptedRestore,
  PlanOptions,
  RestoreChoices,
  RestorePlan,
  RestoreResult,
} from "./types.ts";
import { WorkspaceView } from "./workspace-view.ts";

interface RestoreDependencies {
  workspace: Workspace;
  journal: Journal;
  recordLog: RecordLog;
  mirrorManager: MirrorManager;
  /** The session file refused a record, which stays in the journal for recovery. */
  onUnsaved(error: unknown): void;
}

/** Plans and executes restores, journal and record included. docs/restoring.md describes the behaviour. */
export class RestoreService {
  readonly #workspace: Workspace;
  readonly #journal: Journal;
  readonly #recordLog: RecordLog;
  readonly #mirrorManager: MirrorManager;
  readonly #restoreLog: RestoreLog;
  readonly #queue = new TaskQueue();

  constructor({ workspace, journal, recordLog, mirrorManager, onUnsaved }: RestoreDependencies) {
    this.#workspace = workspace;
    this.#journal = journal;
    this.#recordLog = recordLog;
    this.#mirrorManager = mirrorManager;
    this.#restoreLog = new RestoreLog(recordLog, journal, onUnsaved);
  }

  get hasUnsavedRecords(): boolean {
    return this.#restoreLog.hasUnsavedRecords;
  }

  /** Compares the records that `intent` names with the disk. It changes no file. */
  planRestore(intent: RestoreIntent, options: PlanOptions = {}): Promise<RestorePlan> {
    return this.#runTask(() => this.#createPlan(intent, options));
  }

  /** Throws `RestoreNotStartedError` if the journal cannot take the plan. Any later failure is one of a path. */
  executeRestore(plan: RestorePlan, choices: RestoreChoices, options: ExecuteOptions = {}): Promise<RestoreResult> {
    return this.#runTask(async () => {
      const startMs = Date.now();
      const decision = decideRestore(plan, choices);
      const { onProgress } = options;
      const result = await executeDecision({
        workspace: this.#workspace,
        journal: this.#journal,
        plan,
        decision,
        onProgress,
      });
      const record = addConversationFields(result.record, options);
      const isRecorded = shouldRecord(result, choices);
      if (isRecorded) await this.#restoreLog.appendRecord(record);
      else if (decision.hasChanges) this.#journal.dismissRecord(record.id);
      if (plan.recovery) this.#dismissInterrupted(plan.recovery.interrupted);

      this.#mirrorManager.noteAgentChanges(
        record.changes.map(({ path }) => path),
        startMs,
      );
      this.#mirrorManager.scheduleCatchUp();
      return { ...result, record, isRecorded };
    });
  }

  /** Returns the bytes of a present or target version of `path` in `plan`, or undefined if it has none or they are lost. */
  async readContent(plan: RestorePlan, path: WorkspacePath, version: Version): Promise<Buffer | undefined> {
    if (version.kind !== "file") return undefined;
    const bytes = plan.mergedContent.get(version.hash) ?? (await this.#workspace.store.blobs.get(version.hash));
    if (bytes) return bytes;
    using reader = new PresentReader(new WorkspaceView(this.#workspace, plan.currentRoot), []);
    return await reader.readContent(path, version);
  }

  waitUntilIdle(): Promise<void> {
    return this.#queue.waitUntilIdle();
  }

  /** Closes the journal entries of the records that have reached the session's file by now. */
  releaseSavedRecords(): void {
    this.#restoreLog.releaseSavedRecords();
  }

  /** Returns this workspace's interrupted restores, newest first. */
  async findInterruptedRestores(): Promise<InterruptedRestore[]> {
    const restores = await listInterruptedRestores(this.#journal);
    if (restores.length === 0) return restores;
    // An instance that died between recording a restore and closing its journal entry has left nothing to do.
    const recordIds = new Set((await this.#recordLog.getRecords()).map(({ id }) => id));
    const isRecorded = ({ plannedRecord }: InterruptedRestore): boolean => recordIds.has(plannedRecord.id);
    for (const interrupted of restores.filter(isRecorded)) this.#dismissInterrupted(interrupted);
    return restores.filter((interrupted) => !isRecorded(interrupted));
  }

  /** Plans the rest of `interrupted`. Pass the plan to `executeRestore` or `abandonRecovery`. */
  planRecovery(interrupted: InterruptedRestore, options: PlanOptions = {}): Promise<RestorePlan> {
    return this.#runTask(async () => {
      const { plannedRecord } = interrupted;
      const view = new WorkspaceView(this.#workspace);
      const { completedChanges, remainingChanges } = await computeRestoreProgress(view, plannedRecord);
      const plan = await this.#createPlan(plannedRecord.intent, options, remainingChanges);
      return { ...plan, recovery: { interrupted, completedChanges } };
    });
  }

  /** Leaves the files as they are, and records what the interrupted restore had changed. The rest counts as failed. */
  abandonRecovery(plan: RestorePlan): Promise<RestoreResult> {
    return this.#runTask(async () => {
      if (!plan.recovery) throw new Error("abandonRecovery needs a plan from planRecovery");
      const { interrupted } = plan.recovery;
      const failures = [...plan.actions, ...plan.conflicts, ...plan.skips];
      const decision = decideRestore({ ...plan, actions: [], conflicts: [], skips: [] }, { isConfirmed: true });
      const record = createRestoreRecord(interrupted.plannedRecord.id, plan, decision, { changes: [], failures });
      const isRecorded = getAffectedPaths(record).length > 0;
      if (isRecorded) await this.#restoreLog.appendRecord(record);
      this.#dismissInterrupted(interrupted);
      return { record, isRecorded, skips: [], failures: [], gitResults: [] };
    });
  }

  #runTask<T>(task: () => Promise<T>): Promise<T> {
    return this.#queue.run(() => this.#workspace.store.runInForeground(task));
  }

  async #createPlan(intent: RestoreIntent, options: PlanOptions, remainingChanges?: Selection): Promise<RestorePlan> {
    const history = await this.#recordLog.getRecords();
    const { mirror } = this.#mirrorManager;
    return createPlan({ ...options, workspace: this.#workspace, mirror, history, intent, remainingChanges });
  }

  #dismissInterrupted({ plannedRecord, instanceIds }: InterruptedRestore): void {
    for (const instanceId of instanceIds) this.#journal.dismissRecord(plannedRecord.id, instanceId);
  }
}
