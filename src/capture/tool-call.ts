import { isWithin } from "../history/paths.ts";
import type { ToolCallSummary } from "../history/record.ts";
import type { DeclaredPath, WriteScope } from "../shell/types.ts";
import { PLATFORM } from "../util/platform/traits.ts";
import type { AbsolutePath, WorkspacePath } from "../util/types.ts";

export interface TimeRange {
  startMs: number;
  endMs: number;
}

/** What Pi's built-in `write` or `edit` is going to do, or a replacement of one that names the same path. */
export interface FileOperation {
  kind: "write" | "edit";
  absolutePath: AbsolutePath;
  /**
   * Returns what the tool leaves in a file that holds `before`, or undefined if it would fail on that.
   * With `mayApproximate`, it can take a faster way that is right in the usual case.
   */
  computeResult?: (before: Buffer, mayApproximate?: boolean) => Promise<Buffer | undefined>;
}

/** A tool call that may change files. */
export interface ToolCall {
  id: string;
  toolName: string;
  /** What the call may write besides `fileOperation`. */
  scope: WriteScope;
  fileOperation?: FileOperation;
  /** The text of a shell command. */
  command?: string;
  /** Another tool made the call, so files may have changed already in this batch. */
  isNested?: boolean;
  signal?: AbortSignal;
}

export interface ToolResult {
  isError?: boolean;
  /** The text that the tool returned. */
  output?: string;
}

/** A `DeclaredPath` in the workspace's terms. */
export interface DeclaredTarget extends Omit<DeclaredPath, "absolutePath"> {
  path: WorkspacePath;
}

/** A call of a batch, with what has been observed of it. */
export interface TrackedCall extends ToolCall, TimeRange {
  /** Undefined while the call has not finished. One that was blocked never does. */
  result?: ToolResult;
  /** The call may write any path: its scope is unknown, or a parallel call may change what its operands mean. */
  isUnbounded: boolean;
  targets: DeclaredTarget[];
  /** The pid of the command's shell, which leads its process group. */
  shellPid?: number;
}

/** File times lag the clock by up to one kernel tick. */
export const CLOCK_TICK_MS = PLATFORM.fileClockTickMs;
const MAX_SUMMARY_LENGTH = 200;

export function isDuring(timeMs: number, { startMs, endMs }: TimeRange): boolean {
  return timeMs >= startMs - CLOCK_TICK_MS && timeMs <= endMs;
}

export function createWriteTarget(path: WorkspacePath, { isRecursive = false } = {}): DeclaredTarget {
  return { path, isRecursive, effect: "write", isExact: true };
}

export function coversPath(target: DeclaredTarget, path: WorkspacePath): boolean {
  return target.isRecursive ? isWithin(path, target.path) : path === target.path;
}

export function summarizeCall({ id, toolName, command, fileOperation, targets }: TrackedCall): ToolCallSummary {
  const argument = fileOperation ? targets[0]?.path : command?.slice(0, MAX_SUMMARY_LENGTH);
  return { id, toolName, argument };
}
