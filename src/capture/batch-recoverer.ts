// Records a tool batch that a kill interrupted, from what the journal and the mirror hold from before it.
import type { Change } from "../history/record.ts";
import type { RecordLog } from "../history/record-log.ts";
import { collectChangesSinceBaseline } from "../mirror/recovery.ts";
import type { Journal, UnfinishedRecord } from "../store/journal.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { ChangeAttributor } from "./change-attributor.ts";
import { DeclaredPaths } from "./declared-paths.ts";
import { combineChanges, fromDifference, type ObservedChange } from "./observed-change.ts";
import type { PathReader } from "./path-reader.ts";
import type { Peers } from "./peers.ts";

interface Collaborators {
  workspace: Workspace;
  journal: Journal;
  recordLog: RecordLog;
  reader: PathReader;
  peers: Peers;
  attributor: ChangeAttributor;
  onFailure(stage: "recovery", error: unknown): void;
}

export class BatchRecoverer {
  readonly #collaborators: Collaborators;

  constructor(collaborators: Collaborators) {
    this.#collaborators = collaborators;
  }

  /** Does nothing unless the record is a tool batch of this session. Anyone may have written since the kill. */
  async recoverBatch({ recordId, instanceId, entries }: UnfinishedRecord): Promise<void> {
    const { journal, recordLog, peers, attributor } = this.#collaborators;
    const [firstEntry] = entries;
    if (firstEntry?.sessionId !== journal.sessionId) return;
    const records = await Promise.all(entries.map((entry) => journal.readRecord(entry)));
    const lastRecord = records.at(-1);
    if (lastRecord?.kind !== "capture") return;

    const isRecorded = (await recordLog.getRecords()).some(({ id }) => id === recordId);
    if (!isRecorded) {
      const startMs = firstEntry.timeMs;
      const declared = await this.#collectDeclaredChanges(records.flatMap((record) => record?.changes ?? []));
      const mirrored = entries.some(({ usesMirror }) => usesMirror) ? await this.#collectFromMirror(instanceId) : [];
      const changes = await attributor.attributeChanges(combineChanges(declared, mirrored), {
        peers: await peers.findActivity({ recordId: lastRecord.id, startMs, instanceId }),
        batch: { startMs, endMs: Date.now() },
        calls: [],
        isRecovered: true,
      });
      if (changes.length > 0) await recordLog.append({ ...lastRecord, changes });
    }
    journal.dismissRecord(recordId, instanceId);
  }

  #collectDeclaredChanges(journalChanges: Change[]): Promise<ObservedChange[]> {
    const { workspace, reader } = this.#collaborators;
    const declaredPaths = new DeclaredPaths(workspace, reader);
    for (const { path, before } of journalChanges) {
      const earlierRefusal = before.kind === "uncaptured" ? before.reason : undefined;
      const refusal = workspace.isRetraceignored(path) ? ({ code: "excluded" } as const) : earlierRefusal;
      declaredPaths.addRecovered({ path, pathClass: "tracked", refusal }, before);
    }
    return declaredPaths.collectChanges();
  }

  async #collectFromMirror(instanceId: string): Promise<ObservedChange[]> {
    const { workspace, onFailure } = this.#collaborators;
    try {
      return (await collectChangesSinceBaseline(workspace, instanceId)).map(fromDifference);
    } catch (error) {
      onFailure("recovery", error);
      return [];
    }
  }
}
