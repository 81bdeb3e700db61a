import type { ExtensionContext, ToolCallEvent, ToolResultEvent } from "@mariozechner/pi-coding-agent";
import type { CaptureService } from "../capture/capture-service.ts";
import { formatCaptureFailure, formatChangedInput } from "../ui/capture-text.ts";
import type { Screen } from "../ui/screen.ts";
import { yieldToEventLoop } from "../util/scheduler.ts";
import type { ModelNotes } from "./model-note.ts";
import type { ToolCallInspector } from "./tool-calls.ts";

interface Collaborators {
  captureService: CaptureService;
  inspector: ToolCallInspector;
  modelNotes: ModelNotes;
  screen: Screen;
  /** The agent must not run during a restore. */
  waitForRestores(): Promise<void>;
}

/** Follows the agent through its runs, and has its tool calls captured. */
export class AgentEvents {
  /** `ctx.isIdle()` is false during any move in the tree, so this follows the agent's own events instead. */
  isRunning = false;
  readonly #collaborators: Collaborators;
  #runEnd = Promise.withResolvers<void>();
  readonly #runEndListeners: (() => void)[] = [];
  /** The path or command of each running call, as this extension saw it. */
  readonly #inspectedArguments = new Map<string, unknown>();

  constructor(collaborators: Collaborators) {
    this.#collaborators = collaborators;
  }

  get isInBatch(): boolean {
    return this.#collaborators.captureService.isInBatch;
  }

  /** Resolves once all that the agent has done so far is recorded, and no restore is running. */
  async flushRecords(): Promise<void> {
    await this.#collaborators.waitForRestores();
    await this.#collaborators.captureService.flushRecords();
  }

  /** `listener` runs when a run has ended and its batches are recorded. */
  onRunEnd(listener: () => void): void {
    this.#runEndListeners.push(listener);
  }

  /** Runs the code of a prompt once, so that the first prompt does not wait for V8 to compile it. Then builds the mirror. */
  async warmUp(ctx: ExtensionContext): Promise<void> {
    const { captureService, inspector, modelNotes } = this.#collaborators;
    for (const command of ["ls", "sh test.sh 2>&1 | tail > log"]) {
      await inspector.inspectCall({ type: "tool_call", toolCallId: "", toolName: "bash", input: { command } }, ctx);
      await yieldToEventLoop();
    }
    await modelNotes.createNote();
    await captureService.warmUp();
  }

  async beforeRun(): Promise<void> {
    const { captureService, modelNotes, waitForRestores } = this.#collaborators;
    await waitForRestores();
    await captureService.adoptSubagentRecords();
    await modelNotes.prepareForPrompt();
  }

  /** Aborts the current run, and resolves once it has ended. */
  async abortRun(ctx: ExtensionContext): Promise<void> {
    if (!this.isRunning) return;
    const { promise } = this.#runEnd;
    ctx.abort();
    await promise;
  }

  beginRun(): void {
    this.isRunning = true;
    this.#collaborators.captureService.beginRun();
  }

  /** Never throws, because Pi blocks a tool whose handler does. */
  async beforeToolCall(event: ToolCallEvent, ctx: ExtensionContext): Promise<void> {
    const { captureService, inspector, screen, waitForRestores } = this.#collaborators;
    try {
      this.#inspectedArguments.set(event.toolCallId, getInspectedArgument(event));
      await waitForRestores();
      const call = await inspector.inspectCall(event, ctx);
      if (call) await captureService.beforeCall(call);
    } catch (error) {
      screen.warnOnce(formatCaptureFailure("capture", error));
    }
  }

  afterToolCall(event: ToolResultEvent): void {
    const { captureService, inspector, screen } = this.#collaborators;
    const { toolCallId, toolName, isError, content } = event;
    const output = content.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n");
    captureService.afterCall(toolCallId, { isError, output });
    if (
      !this.#inspectedArguments.has(toolCallId) ||
      this.#inspectedArguments.get(toolCallId) === getInspectedArgument(event)
    )
      return;
    if (toolName === "bash") inspector.distrustCommands();
    screen.warnOnce(formatChangedInput(toolName));
  }

  /** Only the current host reports a duration. */
  noteExecutionEnd({ toolCallId, durationMs }: { toolCallId: string; durationMs?: number }): void {
    if (durationMs !== undefined) this.#collaborators.captureService.noteCallDuration(toolCallId, durationMs);
  }

  /** A `tool_result` can fire while the next edit has its file truncated. A result's message comes after the whole batch. */
  async afterMessage(role: string): Promise<void> {
    if (role === "toolResult") await this.#collaborators.captureService.endBatch();
    else if (role === "assistant") await this.#collaborators.captureService.waitUntilRecorded();
  }

  afterDialog(): void {
    this.#collaborators.captureService.noteDialogEnd();
  }

  beforeUserCommand(command: string): void {
    this.#collaborators.captureService.noteUserCommand(command);
  }

  async endRun(): Promise<void> {
    const { captureService } = this.#collaborators;
    await captureService.endBatch();
    await captureService.waitUntilRecorded();
    this.#inspectedArguments.clear();
    this.isRunning = false;
    this.#runEnd.resolve();
    this.#runEnd = Promise.withResolvers();
    for (const listener of this.#runEndListeners) listener();
  }
}

function getInspectedArgument({ toolName, input }: ToolCallEvent | ToolResultEvent): unknown {
  const { command, path } = input as { command?: unknown; path?: unknown };
  if (toolName === "bash") return command;
  return toolName === "write" || toolName === "edit" ? path : undefined;
}
