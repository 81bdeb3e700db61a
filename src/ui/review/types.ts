// The plain data that the review component shows. Paths are raw; every other string is already escaped.
import type { Version } from "../../history/version.ts";
import type { Hash, WorkspacePath } from "../../util/types.ts";

export type ReadContent = (hash: Hash, maxBytes: number) => Promise<Buffer | "missing" | "tooLarge">;

export interface FileChange {
  path: WorkspacePath;
  /** For a rename: the path that held `before`. */
  oldPath?: WorkspacePath;
  before: Version;
  after: Version;
}

export interface ReviewFile extends FileChange {
  /** Returns the tool calls that changed the file, such as `bash: npm run format`. Called only for a visible file. */
  getOrigin?(): string | undefined;
  note?: string;
  conflict?: ReviewConflict;
}

/** Applying `after` would replace content that the user may want to keep. */
interface ReviewConflict {
  reason: string;
  /** The name of the choice that applies `after` regardless. */
  applyLabel: string;
  /** The version that keeps that content, if a merge is possible. */
  merged?: Version;
}

export interface ReviewNotice {
  color: "text" | "muted" | "warning" | "error";
  text: string;
}

export interface ChangeSet {
  files: ReviewFile[];
  /** Shown above the first diff. */
  notices: ReviewNotice[];
  readContent: ReadContent;
}

export interface LineCounts {
  added: number;
  removed: number;
}

/** An option, a prompt or a version in the list at the top. Its functions are called only while it is visible. */
export interface ReviewRow {
  getText(): string;
  /** Shown at the right edge. */
  getDetail?(): string;
  countLines?(): Promise<LineCounts | undefined>;
  /** What the filter searches. */
  getKeywords?(): string;
  isDimmed?(): boolean;
}

/** One way to show the highlighted row. `markedRow` is the row that the user marked for comparison. */
export interface RowView<Row> {
  label: string;
  loadChanges(row: Row, markedRow: Row | undefined, signal: AbortSignal): Promise<ChangeSet>;
}
