// What other instances have changed, read from their journals: independent sessions, and this session's subagents.
import { resolve } from "node:path";
import type { JournalEntry } from "../format/journal-entry.ts";
import { isRecordable, isWithin, listSelfAndAncestors } from "../history/paths.ts";
import type { CaptureRecord, Change } from "../history/record.ts";
import { convertChangePaths } from "../history/record.ts";
import { isSameVersion } from "../history/version.ts";
import { getProcessIdentity } from "../store/ancestry.ts";
import type { Journal } from "../store/journal.ts";
import { isDefinitelyBefore } from "../util/file-times.ts";
import { toForwardSlashes } from "../util/platform/paths.ts";
import type { WorkspacePath } from "../util/types.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** One record of another instance: the entries that opened it, and the one that closed it unless it is still open. */
interface PeerRecord {
  instanceId: string;
  openEntries: JournalEntry[];
  doneEntry?: JournalEntry;
}

/**
 * Another instance's change of a path. `definite`: it began after our batch did, and is done. `uncertain`: it may be our
 * change, seen by them. `pending`: they have only announced the path, and may never write it.
 */
export interface Claim extends Change {
  certainty: "definite" | "uncertain" | "pending";
}

export interface PeerActivity {
  claimsByPath: Map<WorkspacePath, Claim[]>;
  /** Another instance is running a command that may write anywhere in the workspace. */
  hasRunningCommand: boolean;
  /** What the subagents that the batch started have recorded so far. */
  subagentChanges: Map<WorkspacePath, Change[]>;
}

interface PeerQuery {
  recordId: string;
  startMs: number;
  /** The instance that ran the batch. */
  instanceId: string;
  /** The batch has a custom tool, which may run a subagent as a session within this process. */
  mayEmbedSession?: boolean;
}

export class Peers {
  readonly #workspace: Workspace;
  readonly #journal: Journal;
  /** The session includes what its subagents finished before this time. */
  readonly #adoptionStartMs: number;
  readonly #readOffsetByInstance = new Map<string, number>();
  readonly #recordById = new Map<string, PeerRecord>();
  /** The finished records of this session's subagents that no record of the session includes yet. */
  readonly #unadoptedRecords = new Set<PeerRecord>();

  constructor(workspace: Workspace, journal: Journal, adoptionStartMs = Date.now()) {
    this.#adoptionStartMs = adoptionStartMs;
    this.#workspace = workspace;
    this.#journal = journal;
  }

  async findActivity(query: PeerQuery): Promise<PeerActivity> {
    await this.#readJournals(query.startMs, query.instanceId);
    const activity = createEmptyActivity();
    const getEndMs = ({ doneEntry }: PeerRecord): number => doneEntry?.timeMs ?? Number.MAX_SAFE_INTEGER;
    for (const peerRecord of [...this.#recordById.values()].sort((a, b) => getEndMs(a) - getEndMs(b))) {
      const { instanceId, openEntries, doneEntry } = peerRecord;
      const firstEntry = openEntries[0] ?? doneEntry;
      if (!firstEntry || getEndMs(peerRecord) < query.startMs || this.#isAncestor(instanceId)) continue;
      if (!doneEntry && !this.#mayStillRun(peerRecord, query.startMs)) continue;
      const changes = await this.#readChanges(doneEntry ? [doneEntry] : openEntries);
      if (firstEntry.ancestors.some(({ recordId }) => recordId === query.recordId)) {
        if (!this.#unadoptedRecords.delete(peerRecord)) continue;
        for (const change of changes) activity.subagentChanges.getOrInsert(change.path, []).push(change);
        continue;
      }
      activity.hasRunningCommand ||= !doneEntry && openEntries.some((entry) => this.#isOverlappingCommand(entry));
      const mayBeOurs = query.mayEmbedSession && firstEntry.processId === getProcessIdentity().processId;
      const isDefinite = firstEntry.timeMs >= query.startMs && !mayBeOurs;
      for (const change of changes) {
        const certainty = isDefinite && !change.ambiguityReason ? "definite" : "uncertain";
        activity.claimsByPath
          .getOrInsert(change.path, [])
          .push({ ...change, certainty: doneEntry ? certainty : "pending" });
      }
    }
    for (const [id, peerRecord] of this.#recordById)
      if (getEndMs(peerRecord) < query.startMs) this.#recordById.delete(id);
    return activity;
  }

  /** Returns what subagents have recorded after the call that started them ended, as records of that call's batch. */
  async takeSubagentRecords(): Promise<CaptureRecord[]> {
    await this.#readJournals(this.#adoptionStartMs, this.#workspace.store.instanceId);
    const records: CaptureRecord[] = [];
    for (const peerRecord of this.#unadoptedRecords) {
      this.#unadoptedRecords.delete(peerRecord);
      const { doneEntry } = peerRecord;
      const changes = await this.#readChanges(doneEntry ? [doneEntry] : []);
      if (!doneEntry || changes.length === 0) continue;
      const parent = doneEntry.ancestors.find(({ sessionId }) => sessionId === this.#journal.sessionId);
      records.push({ id: doneEntry.recordId, kind: "capture", batchEntryId: parent?.batchEntryId, changes });
    }
    return records;
  }

  async #readJournals(startMs: number, ownInstanceId: string): Promise<void> {
    const { store } = this.#workspace;
    for (const file of store.journalFiles.list()) {
      const { instanceId } = file;
      if (instanceId === ownInstanceId) continue;
      // A journal without a new entry matters only if a command of its instance may still be running.
      const isQuiet = isDefinitelyBefore(store.journalFiles.getModifiedMs(file), startMs);
      const isKnown = this.#readOffsetByInstance.has(instanceId);
      if (isQuiet && !isKnown && !(file.isOpen && store.isInstanceAlive(instanceId))) continue;
      const { entries, endOffset } = await this.#journal.readEntries(file, this.#readOffsetByInstance.get(instanceId));
      this.#readOffsetByInstance.set(instanceId, endOffset);
      for (const entry of entries) this.#addEntry(instanceId, entry);
    }
  }

  #addEntry(instanceId: string, entry: JournalEntry): void {
    const peerRecord = this.#recordById.getOrInsert(entry.recordId, { instanceId, openEntries: [] });
    if (entry.state === "open") peerRecord.openEntries.push(entry);
    if (entry.state !== "done" || peerRecord.doneEntry) return;
    peerRecord.doneEntry = entry;
    const isOurSubagent = entry.ancestors.some(({ sessionId }) => sessionId === this.#journal.sessionId);
    if (isOurSubagent && entry.timeMs > this.#adoptionStartMs) this.#unadoptedRecords.add(peerRecord);
  }

  #mayStillRun({ instanceId, openEntries }: PeerRecord, startMs: number): boolean {
    return openEntries.some(({ timeMs }) => timeMs >= startMs) || this.#workspace.store.isInstanceAlive(instanceId);
  }

  /** Returns the changes that `entries` list, with their paths in this workspace's terms. */
  async #readChanges(entries: JournalEntry[]): Promise<Change[]> {
    const changes: Change[] = [];
    for (const entry of entries) {
      const convertPath = (path: string): WorkspacePath =>
        this.#workspace.toWorkspacePath(resolve(entry.workspaceRoot, path));
      for (const change of (await this.#journal.readRecord(entry))?.changes ?? []) {
        changes.push({ ...convertChangePaths(change, convertPath), toolCallId: undefined });
      }
    }
    return changes.filter(({ path }) => isRecordable(path));
  }

  #isAncestor(instanceId: string): boolean {
    return getProcessIdentity().ancestors.some((ancestor) => ancestor.instanceId === instanceId);
  }

  #isOverlappingCommand({ usesMirror, workspaceRoot }: JournalEntry): boolean {
    const ourRoot = toForwardSlashes(this.#workspace.root);
    const theirRoot = toForwardSlashes(workspaceRoot);
    return usesMirror === true && (isWithin(ourRoot, theirRoot) || isWithin(theirRoot, ourRoot));
  }
}

export function createEmptyActivity(): PeerActivity {
  return { claimsByPath: new Map(), hasRunningCommand: false, subagentChanges: new Map() };
}

/** A running `cp -r a b` has announced only `b`, so a pending claim also covers what is below its path. */
export function findClaims({ claimsByPath }: PeerActivity, path: WorkspacePath): Claim[] {
  if (claimsByPath.size === 0) return [];
  return listSelfAndAncestors(path)
    .flatMap((ancestor) => claimsByPath.get(ancestor) ?? [])
    .filter((claim) => claim.path === path || claim.certainty === "pending")
    .toArray();
}

/**
 * Splits `change` around the definite claims on its path, and returns the parts that are not theirs.
 * Example: we observed A→D and another instance recorded B→C, so ours are A→B and C→D. Any other claim that may explain
 * the change makes it ambiguous. It is never dropped for one, since that instance may never record it.
 */
export function subtractClaims(change: Change, claims: Claim[]): Change[] {
  if (claims.length === 0) return [change];
  const parts: Change[] = [];
  let version = change.before;
  for (const claim of claims) {
    if (claim.certainty !== "pending" && isSameVersion(claim.after, version)) continue;
    if (claim.certainty !== "definite") return [{ ...change, ambiguityReason: "concurrentCommand" }];
    if (!isSameVersion(claim.before, version)) parts.push({ ...change, before: version, after: claim.before });
    version = claim.after;
  }
  return isSameVersion(version, change.after) ? parts : [...parts, { ...change, before: version }];
}
