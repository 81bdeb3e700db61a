// The row is a notice, not an entry of the session. An entry between a reply and the next prompt would make Pi's
// compaction treat the turn as split.
import type { BlobStore } from "../store/blob-store.ts";
import type { Screen } from "../ui/screen.ts";
import type { SessionLog } from "./session-log.ts";

/** Shows what the newest prompt changed. */
export async function showSummaryRow(screen: Screen, sessionLog: SessionLog, blobs: BlobStore): Promise<void> {
  const records = await sessionLog.getRecordsSinceLastPrompt();
  if (records.length === 0) return;
  const { formatSummaryRow } = await import("../ui/summary-text.ts");
  const row = await formatSummaryRow(records, blobs);
  if (!row || screen.isStale) return;
  // While the lines were counted, the user may have sent a prompt, restored files or moved in the tree.
  if ((await sessionLog.getRecordsSinceLastPrompt()).at(-1) === records.at(-1)) screen.notifyUnheld(row);
}
