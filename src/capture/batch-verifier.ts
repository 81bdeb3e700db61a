// Some writes raise no watcher event. A later scan finds them, and this gives each to the batch during which it happened.
import type { MirrorManager } from "../mirror/mirror-manager.ts";
import type { Batch } from "./batch.ts";
import type { BatchRecorder } from "./batch-recorder.ts";
import { isDuring } from "./tool-call.ts";

/** Runs `task` after the batches that are being recorded. It never rejects. */
type TaskRunner = (task: () => Promise<void>) => Promise<void>;

export class BatchVerifier {
  readonly #mirrorManager: MirrorManager;
  readonly #recorder: BatchRecorder;
  readonly #enqueueTask: TaskRunner;
  /** The batches whose changes were collected from watcher events alone, oldest first. */
  #unverifiedBatches: Batch[] = [];

  constructor(mirrorManager: MirrorManager, recorder: BatchRecorder, enqueueTask: TaskRunner) {
    this.#mirrorManager = mirrorManager;
    this.#recorder = recorder;
    this.#enqueueTask = enqueueTask;
  }

  get oldestBatch(): Batch | undefined {
    return this.#unverifiedBatches[0];
  }

  addBatch(batch: Batch): void {
    this.#unverifiedBatches.push(batch);
  }

  /** The scan runs outside the queue, so that a tool call does not wait behind it there. */
  async verifyBatches(): Promise<void> {
    const batches = [...this.#unverifiedBatches];
    if (batches.length === 0) return;
    const differences = await this.#mirrorManager.runIfBuilt((mirror) => mirror.verify());
    if (!differences) return;
    await this.#enqueueTask(async () => {
      this.#unverifiedBatches = this.#unverifiedBatches.filter((batch) => !batches.includes(batch));
      // A creation or a deletion always raises an event, so one that only the scan found came after the batches.
      const edits = differences.filter(({ before, after }) => before && after);
      const editsByBatch = Map.groupBy(edits, (edit) =>
        batches.findLast((batch) => isDuring(edit.observedCtimeMs, batch)),
      );
      for (const [batch, batchEdits] of editsByBatch)
        if (batch) await this.#recorder.recordMissedChanges(batch, batchEdits);
    });
  }
}
