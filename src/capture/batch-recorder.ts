// Turns what changed during a batch into a record.

import type { GitStateTracker } from "../git/state-tracker.ts";
import { type CaptureRecord, type Change, createRecordId } from "../history/record.ts";
import type { RecordLog } from "../history/record-log.ts";
import type { Difference } from "../mirror/difference.ts";
import type { CollectedChanges } from "../mirror/mirror.ts";
import type { MirrorManager } from "../mirror/mirror-manager.ts";
import type { Journal } from "../store/journal.ts";
import { PLATFORM } from "../util/platform/traits.ts";
import { isOutsideWorkspace, type Workspace } from "../workspace/workspace.ts";
import type { Batch } from "./batch.ts";
import type { ChangeAttributor } from "./change-attributor.ts";
import { setCopySources } from "./copies.ts";
import { splitByExpectedResult } from "./expected-results.ts";
import { combineChanges, fromDifference, type ObservedChange } from "./observed-change.ts";
import { createEmptyActivity, type PeerActivity, type Peers } from "./peers.ts";
import type { ProcessGroups } from "./process-groups.ts";
import { addNewSpellings } from "./target-spelling.ts";
import { summarizeCall, type TrackedCall } from "./tool-call.ts";
import { type CaptureWarning, listWarnings } from "./warnings.ts";
import { findWorkspaceMove, WorkspaceMoveFollower } from "./workspace-move.ts";

interface Collaborators {
  workspace: Workspace;
  journal: Journal;
  recordLog: RecordLog;
  mirrorManager: MirrorManager;
  gitTracker: GitStateTracker;
  peers: Peers;
  attributor: ChangeAttributor;
  processGroups: ProcessGroups;
  onWarnings(warnings: CaptureWarning[]): void;
}

interface RecordedBatch {
  /** The watcher named the changed paths, so a scan has yet to find the writes that raised no event. */
  needsVerification: boolean;
  /** The batch may have left a process running, which may be a subagent. */
  mayContinue: boolean;
}

export class BatchRecorder {
  readonly #collaborators: Collaborators;
  readonly #moveFollower: WorkspaceMoveFollower;

  constructor(collaborators: Collaborators) {
    this.#collaborators = collaborators;
    this.#moveFollower = new WorkspaceMoveFollower(collaborators);
  }

  /** The second half of the capture flow: observe, attribute, append. `CallPreparer.prepareCall` is the first. */
  async recordBatch(batch: Batch): Promise<RecordedBatch> {
    const { workspace, gitTracker, mirrorManager, attributor } = this.#collaborators;
    const calls = batch.finishedCalls;
    const hasRunningProcesses = this.#registerProcessGroups(batch);
    const mayHaveUnseenProcesses = !PLATFORM.hasProcessGroups && calls.some(({ isUnbounded }) => isUnbounded);
    const mayContinue = hasRunningProcesses || mayHaveUnseenProcesses || calls.some(isCustomTool);
    if (calls.length === 0) {
      await this.#appendRecord(batch.emptyRecord, batch.startMs);
      return { needsVerification: false, mayContinue };
    }

    const workspaceMove = batch.rootStats && findWorkspaceMove(workspace, batch.rootStats, calls);
    const collected = workspaceMove
      ? await this.#moveFollower.followMove(batch, workspaceMove.otherRoot)
      : await this.#collectFromMirror(batch);
    await addNewSpellings(workspace, calls);
    const declared = await splitByExpectedResult(
      await batch.declaredPaths.collectChanges(),
      calls,
      workspace.store.blobs,
    );
    const observed = combineChanges(declared, collected?.differences.map(fromDifference) ?? []);
    const gitChanges = await gitTracker.collectChanges(
      workspaceMove ? [] : [...batch.repositoryPaths],
      (path) => batch.capturedWorktreePaths.has(path) && (collected !== undefined || isOutsideWorkspace(path)),
    );
    const peers = await this.#findPeerActivity(batch, observed);
    const attributed = await attributor.attributeChanges(observed, {
      batch,
      calls,
      peers,
      isLateChangeExternal: workspace.isLocal && collected?.isFromWatcher === false,
      storedInodes: new Set([...batch.declaredPaths.listStoredInodes(), ...(collected?.replacedInodes ?? [])]),
      checkoutPaths: gitChanges.length > 0 ? await gitTracker.findCheckoutPaths(gitChanges, observed) : undefined,
    });
    await setCopySources(attributed, calls, workspace, mirrorManager.mirror?.tree);
    const changes = this.#moveFollower.convertPaths(addSubagentChanges(attributed, peers));
    const record = {
      ...describeCalls(batch, changes),
      gitChanges: gitChanges.length > 0 ? gitChanges : undefined,
      workspaceMove,
    };
    await this.#appendRecord(record, batch.startMs, hasRunningProcesses);
    return { needsVerification: collected?.isFromWatcher === true, mayContinue };
  }

  /** Records the changes that a scan found after `batch` had been recorded from the watcher's events. */
  async recordMissedChanges(batch: Batch, differences: Difference[]): Promise<void> {
    const observed = differences.map(fromDifference);
    const context = { batch, calls: batch.finishedCalls, peers: await this.#findPeerActivity(batch, observed) };
    const changes = await this.#collaborators.attributor.attributeChanges(observed, context);
    if (changes.length > 0)
      await this.#appendRecord({ ...describeCalls(batch, changes), id: createRecordId() }, batch.startMs);
  }

  /** A record that holds nothing is appended only if `isNeededAsMarker`. */
  async #appendRecord(record: CaptureRecord, startMs: number, isNeededAsMarker = false): Promise<void> {
    const { workspace, recordLog, journal, mirrorManager, onWarnings } = this.#collaborators;
    const { changes, gitChanges, workspaceMove } = record;
    // The mirror keeps a new ignored file only for itself, unless a record names it.
    const creations = changes.filter(({ before }) => before.kind === "absent");
    await workspace.store.blobs
      .retain(creations.flatMap(({ after }) => (after.kind === "file" ? after.hash : [])))
      .catch(() => undefined);
    if (changes.length > 0 || gitChanges || workspaceMove || isNeededAsMarker) await recordLog.append(record);
    await journal.closeRecord(record);
    mirrorManager.noteAgentChanges(
      changes.flatMap(({ path, ambiguityReason }) => (ambiguityReason ? [] : path)),
      startMs,
    );
    onWarnings(listWarnings(record));
  }

  async #collectFromMirror(batch: Batch): Promise<CollectedChanges | undefined> {
    const { mirrorManager } = this.#collaborators;
    if (batch.mirrorUse !== "baselineTaken") return undefined;
    const collected = await mirrorManager.runIfBuilt((mirror) => mirror.collectChanges());
    // A repository that a script has moved is recognised at its new path.
    if (collected?.deletedRepositoryPaths.length)
      for (const path of mirrorManager.mirror?.listRepositoryRoots() ?? []) batch.repositoryPaths.add(path);
    for (const path of collected?.deletedRepositoryPaths ?? []) batch.repositoryPaths.add(path);
    return collected;
  }

  async #findPeerActivity(batch: Batch, observed: ObservedChange[]): Promise<PeerActivity> {
    const { peers, workspace } = this.#collaborators;
    const isUnbounded = batch.calls.some((call) => call.isUnbounded);
    if (!isUnbounded && observed.every(({ verifiedCall }) => verifiedCall)) return createEmptyActivity();
    return peers.findActivity({
      recordId: batch.emptyRecord.id,
      startMs: batch.startMs,
      instanceId: workspace.store.instanceId,
      mayEmbedSession: batch.calls.some(isCustomTool),
    });
  }

  /** Returns true if a shell of the batch left a process running. */
  #registerProcessGroups({ calls, emptyRecord }: Batch): boolean {
    const groups = calls.flatMap(({ shellPid, command = "" }) =>
      shellPid ? { groupId: shellPid, command, recordId: emptyRecord.id } : [],
    );
    return groups.filter((group) => this.#collaborators.processGroups.addIfRunning(group)).length > 0;
  }
}

function isCustomTool({ isUnbounded, command }: TrackedCall): boolean {
  return isUnbounded && command === undefined;
}

/** A subagent also captures what its parent cannot see, such as an edit outside the workspace. */
function addSubagentChanges(changes: Change[], { subagentChanges }: PeerActivity): Change[] {
  const paths = new Set(changes.map(({ path }) => path));
  return [...changes, ...subagentChanges.entries().flatMap(([path, own]) => (paths.has(path) ? [] : own))];
}

function describeCalls(batch: Batch, changes: Change[]): CaptureRecord {
  const callIds = new Set(changes.map(({ toolCallId }) => toolCallId));
  const toolCalls = batch.calls.filter(({ id }) => callIds.has(id)).map(summarizeCall);
  return { ...batch.emptyRecord, changes, toolCalls: toolCalls.length > 0 ? toolCalls : undefined };
}
