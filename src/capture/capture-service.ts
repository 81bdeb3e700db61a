import { GitStateTracker } from "../git/state-tracker.ts";
import type { RecordLog } from "../history/record-log.ts";
import type { MirrorManager } from "../mirror/mirror-manager.ts";
import { publishAncestors } from "../store/ancestry.ts";
import type { Journal, UnfinishedRecord } from "../store/journal.ts";
import { readInodeCounter } from "../util/platform/file-age.ts";
import { TaskQueue, yieldToEventLoop } from "../util/scheduler.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { Batch, type BatchOrigin } from "./batch.ts";
import { BatchRecorder } from "./batch-recorder.ts";
import { BatchRecoverer } from "./batch-recoverer.ts";
import { BatchVerifier } from "./batch-verifier.ts";
import { CallMonitor } from "./call-monitor.ts";
import { ChangeAttributor } from "./change-attributor.ts";
import { DatabaseLinker } from "./database-linker.ts";
import { DeclaredPaths } from "./declared-paths.ts";
import { PathReader } from "./path-reader.ts";
import { Peers } from "./peers.ts";
import { CallPreparer } from "./prepare-call.ts";
import { ProcessGroups } from "./process-groups.ts";
import type { Provenance } from "./renames.ts";
import { DEFAULT_SCOPE_LIMITS, type ScopeLimits } from "./scope-listing.ts";
import type { ToolCall, ToolResult } from "./tool-call.ts";
import { UserCommands } from "./user-commands.ts";
import type { CaptureWarning } from "./warnings.ts";

interface CaptureOptions {
  workspace: Workspace;
  journal: Journal;
  recordLog: RecordLog;
  mirrorManager: MirrorManager;
  scopeLimits?: ScopeLimits;
  /** For a resumed session, the time of its last entry. Its subagents may have gone on working since. */
  lastActiveMs?: number;
  getBatchOrigin(): BatchOrigin;
  onWarnings(warnings: CaptureWarning[]): void;
  /** `recovery`: the changes of a command that a kill interrupted could not be computed. */
  onFailure(stage: "capture" | "recovery", error: unknown): void;
}

/** Turns tool calls into records. No method rejects: a failure is reported, and the tool runs. */
export class CaptureService {
  readonly processGroups = new ProcessGroups();
  readonly #options: CaptureOptions;
  readonly #userCommands = new UserCommands();
  readonly #provenance: Provenance = { runStartMs: Date.now(), removedPaths: new Set(), movedInInodes: new Set() };
  readonly #queue = new TaskQueue();
  readonly #gitTracker: GitStateTracker;
  readonly #databaseLinker: DatabaseLinker;
  readonly #reader: PathReader;
  readonly #peers: Peers;
  readonly #preparer: CallPreparer;
  readonly #recorder: BatchRecorder;
  readonly #recoverer: BatchRecoverer;
  readonly #verifier: BatchVerifier;
  #open: { batch: Batch; monitor: CallMonitor } | undefined;
  #mayHaveSubagents: boolean;
  #baselineVerified: Promise<void> = Promise.resolve();

  constructor(options: CaptureOptions) {
    const { workspace, journal, mirrorManager, scopeLimits = DEFAULT_SCOPE_LIMITS } = options;
    const gitTracker = new GitStateTracker({
      blobs: workspace.store.blobs,
      toAbsolutePath: (path) => workspace.toAbsolutePath(path),
    });
    const databaseLinker = new DatabaseLinker(workspace);
    const reader = new PathReader(workspace, mirrorManager);
    const peers = new Peers(workspace, journal, options.lastActiveMs);
    const { processGroups } = this;
    const attributor = new ChangeAttributor({
      ...options,
      userCommands: this.#userCommands,
      provenance: this.#provenance,
    });
    this.#options = options;
    this.#databaseLinker = databaseLinker;
    this.#gitTracker = gitTracker;
    this.#reader = reader;
    this.#peers = peers;
    this.#mayHaveSubagents = options.lastActiveMs !== undefined;
    this.#preparer = new CallPreparer({ ...options, gitTracker, databaseLinker, scopeLimits, reader });
    this.#recorder = new BatchRecorder({ ...options, gitTracker, peers, attributor, processGroups });
    this.#recoverer = new BatchRecoverer({ ...options, reader, peers, attributor });
    this.#verifier = new BatchVerifier(mirrorManager, this.#recorder, (task) => this.#enqueueTask(task));
  }

  get isInBatch(): boolean {
    return this.#open !== undefined;
  }

  /** Builds the mirror and reads git's state, so that the first command need not wait for either. */
  async warmUp(): Promise<void> {
    await this.#options.mirrorManager.runWithMirror((mirror) => this.#gitTracker.preload(mirror.listRepositoryRoots()));
  }

  beginRun(): void {
    this.#provenance.runStartMs = Date.now();
    this.#provenance.runStartInode = readInodeCounter(this.#options.workspace.root);
    this.#provenance.removedPaths.clear();
    this.#gitTracker.startPrompt();
    this.#options.mirrorManager.allowRetry();
    // Yielding lets Pi send its request before the scans start.
    // The scan for missed writes comes first, or the baseline would ingest those of the last run as external.
    this.#baselineVerified = yieldToEventLoop()
      .then(() => void this.#databaseLinker.startPrompt())
      .then(() => this.#verifier.verifyBatches())
      .then(() => this.#options.mirrorManager.verifyBaseline());
  }

  /** Resolves once the bytes that `call` may change are in the store. */
  async beforeCall(call: ToolCall): Promise<void> {
    const { workspace, journal, mirrorManager } = this.#options;
    // A build in progress is a fresh baseline, and the wait for it must end when the user aborts the call.
    if (call.scope.kind === "unknown" && mirrorManager.mirror?.isBuilt) await this.#baselineVerified;
    const { id, toolName, scope } = call;
    workspace.store.debugLog.write("scope", { id, toolName, ...scope, footprint: undefined, programs: undefined });
    const { batch, monitor } = this.#open ?? this.#openBatch();
    return this.#enqueueTask(async () => {
      const tracked = batch.addCall(call);
      await this.#preparer.prepareCall(batch, tracked);
      tracked.startMs = Date.now();
      monitor.update();
      const { id: recordId, batchEntryId } = batch.emptyRecord;
      const parent = { instanceId: workspace.store.instanceId, sessionId: journal.sessionId, recordId, batchEntryId };
      if (tracked.isUnbounded) publishAncestors(parent);
    });
  }

  afterCall(id: string, result: ToolResult = {}): void {
    this.#open?.batch.finishCall(id, result);
  }

  noteCallDuration(id: string, durationMs: number): void {
    this.#open?.batch.setCallDuration(id, durationMs);
  }

  noteDialogEnd(): void {
    this.#open?.monitor.noteDialogEnd();
  }

  noteUserCommand(command: string): void {
    publishAncestors();
    this.#userCommands.noteStart(command);
  }

  /** Reads the files of `write` and `edit` now. The rest of the work overlaps with the model's time. */
  async endBatch(): Promise<void> {
    if (!this.#open) return;
    const { batch, monitor } = this.#open;
    this.#open = undefined;
    monitor[Symbol.dispose]();
    batch.endMs = Date.now() + 1;
    const filesRead = this.#enqueueTask(() => {
      const fileCalls = batch.finishedCalls.filter(({ fileOperation }) => fileOperation);
      return batch.declaredPaths.readAfter(fileCalls.flatMap(({ targets }) => targets.map(({ path }) => path)));
    });
    void this.#enqueueTask(async () => {
      // Yielding lets Pi send its next request before the recording starts.
      await yieldToEventLoop();
      const { needsVerification, mayContinue } = await this.#recorder.recordBatch(batch).finally(() => {
        const { mirrorManager } = this.#options;
        if (batch.mirrorUse === "baselineTaken") mirrorManager.mirror?.finishBatch();
        mirrorManager.scheduleCatchUp();
      });
      if (needsVerification) this.#verifier.addBatch(batch);
      // The next batch can open before this one is recorded, so its start is no safe limit.
      this.#userCommands.forgetBefore((this.#verifier.oldestBatch ?? batch).startMs);
      this.#mayHaveSubagents ||= mayContinue;
    });
    await filesRead;
  }

  /** Resolves once every ended batch has its record. */
  waitUntilRecorded(): Promise<void> {
    return this.#queue.waitUntilIdle();
  }

  /** Appends what background subagents have recorded since the last call. */
  adoptSubagentRecords(): Promise<void> {
    return this.#enqueueTask(async () => {
      if (!this.#mayHaveSubagents) return;
      for (const record of await this.#peers.takeSubagentRecords()) await this.#options.recordLog.append(record);
    });
  }

  /** Resolves once all that the agent has done is recorded, including writes that raised no event. */
  async flushRecords(): Promise<void> {
    await this.waitUntilRecorded();
    await this.#verifier.verifyBatches();
    if (!this.isInBatch) await this.adoptSubagentRecords();
  }

  /** Records the batches of this session that a kill interrupted. */
  recoverBatches(unfinishedRecords: UnfinishedRecord[]): Promise<void> {
    return this.#enqueueTask(async () => {
      for (const unfinished of unfinishedRecords) await this.#recoverer.recoverBatch(unfinished);
    });
  }

  /** Records what the calls that are still running have changed so far. */
  async close(): Promise<void> {
    const { mirrorManager } = this.#options;
    this.#userCommands.stopWatching();
    // A batch that is still waiting for the mirror has run nothing.
    if (!mirrorManager.mirror?.isBuilt) await mirrorManager.close(true);
    for (const { id, result } of this.#open?.batch.calls ?? []) if (!result) this.afterCall(id);
    await this.endBatch();
    await this.flushRecords();
    await this.#databaseLinker.close();
    await mirrorManager.close(true);
  }

  #openBatch(): { batch: Batch; monitor: CallMonitor } {
    void this.adoptSubagentRecords();
    const { workspace, mirrorManager, getBatchOrigin } = this.#options;
    const batch = new Batch(getBatchOrigin(), new DeclaredPaths(workspace, this.#reader));
    this.#open = { batch, monitor: new CallMonitor(batch, workspace, mirrorManager) };
    return this.#open;
  }

  #enqueueTask(task: () => Promise<void>): Promise<void> {
    return this.#queue.run(task).catch((error: unknown) => this.#options.onFailure("capture", error));
  }
}
