// Reads what the user saves while a call waits for approval. Scenario: we store a file, a later extension shows an
// approval dialog, the user saves the file and approves, and the tool replaces that save.
// Each read is complete before the tool can start. A database is read asynchronously, so it is skipped.
import { isDatabase } from "../history/version.ts";
import { isSameSignature } from "../util/stat-signature.ts";
import type { WorkspacePath } from "../util/types.ts";
import type { PathContent } from "../workspace/path-state.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { PathReader } from "./path-reader.ts";
import type { PathSnapshot } from "./path-snapshot.ts";
import { DEFAULT_SCOPE_LIMITS, ScopeLister } from "./scope-listing.ts";
import { createWriteTarget } from "./tool-call.ts";

/** Returns false for bytes that the tool itself may have written. */
export type ContentFilter = (bytes: Buffer) => Promise<boolean>;

/** `readPathContent` reads a file up to this size before it first returns to the event loop. */
const MAX_SYNCHRONOUS_READ_BYTES = 2 * 2 ** 20;

/** Sets `snapshot.refreshedBefore` if its file has changed since `snapshot.before`. */
export function refreshSnapshot(
  snapshot: PathSnapshot,
  reader: PathReader,
  isUserContent: ContentFilter = async () => true,
): void {
  const { path, refusal, before, refreshedBefore: previous } = snapshot;
  if (refusal || before.stats?.isDirectory() || isDatabase(before.version)) return;
  const stats = reader.readStats(path);
  if (!stats?.isFile() || stats.size > MAX_SYNCHRONOUS_READ_BYTES || isSameSignature(stats, before.stats)) return;
  snapshot.refreshedBefore = reader
    .readContent(path)
    .then(async (content) => (content.bytes && (await isUserContent(content.bytes)) ? content : previous));
}

/** The saved files that have no snapshot. They stay in memory until they are classified. */
export class SavedFiles {
  readonly #contentByPath = new Map<WorkspacePath, Promise<PathContent>>();

  readFile(path: WorkspacePath, reader: PathReader): void {
    const stats = reader.readStats(path);
    if (stats && stats.size <= MAX_SYNCHRONOUS_READ_BYTES) this.#contentByPath.set(path, reader.readContent(path));
  }

  /** Stores the files that are neither excluded nor generated, and returns a snapshot of each. */
  async storeFiles(workspace: Workspace, reader: PathReader): Promise<PathSnapshot[]> {
    const lister = new ScopeLister(workspace, DEFAULT_SCOPE_LIMITS.pathCount);
    const snapshots: PathSnapshot[] = [];
    for (const [path, pendingContent] of this.#contentByPath) {
      const content = await pendingContent;
      const [listed] = await lister.listTarget(createWriteTarget(path));
      if (!listed || listed.refusal || listed.pathClass === "generated") continue;
      if (content.version || content.databaseDigest) continue;
      snapshots.push({ ...listed, before: await reader.storeContent(content) });
    }
    this.#contentByPath.clear();
    return snapshots;
  }
}
