// From Pi's `tool_call` event to what that call may write.
import {
  type ExtensionAPI,
  type ExtensionContext,
  getAgentDir,
  SettingsManager,
  type ToolCallEvent,
} from "@mariozechner/pi-coding-agent";
import type { FileOperation, ToolCall } from "../capture/tool-call.ts";
import type { WriteScope } from "../shell/types.ts";
import { deriveWriteScope } from "../shell/write-scope.ts";
import { createResultFunction, resolveToolPath } from "./file-operations.ts";
import { UNDO_TOOL } from "./undo-tool-name.ts";

const READ_ONLY_TOOLS = new Set(["read", "grep", "find", "ls", "tool_search"]);
const NO_WRITES: WriteScope = { kind: "none" };

interface ShellSettings {
  shellCommandPrefix?: string;
  shellPath?: string;
}

export class ToolCallInspector {
  readonly #pi: ExtensionAPI;
  readonly #capturesCommands: boolean;
  #legacyShellSettings: ShellSettings | undefined;
  #trustsCommands = true;

  constructor(pi: ExtensionAPI, capturesCommands: boolean) {
    this.#pi = pi;
    this.#capturesCommands = capturesCommands;
  }

  /** For when a later extension rewrites commands, so that the text which this one sees is not what runs. */
  distrustCommands(): void {
    this.#trustsCommands = false;
  }

  /** Returns undefined for a call that writes nothing, or nothing that is to be captured. */
  async inspectCall(event: ToolCallEvent, ctx: ExtensionContext): Promise<ToolCall | undefined> {
    const { toolCallId: id, toolName } = event;
    if (toolName === UNDO_TOOL) return undefined;
    const input = event.input as { command?: unknown; path?: unknown };
    const isShell = (toolName === "bash" || toolName === "powershell") && typeof input.command === "string";
    const command = isShell ? String(input.command) : undefined;
    // A tool that replaces a built-in one may do anything. An MCP server's `readOnlyHint` is unverified, and is not taken.
    const isBuiltIn = this.#pi.getAllTools().find(({ name }) => name === toolName)?.sourceInfo.source === "builtin";
    const scope = this.#capturesCommands ? this.#getScope(toolName, command, isBuiltIn, ctx) : NO_WRITES;
    const fileOperation = await inspectFileOperation(toolName, input, isBuiltIn, ctx);
    if (scope.kind === "none" && !fileOperation) return undefined;
    return { id, toolName, scope, command, fileOperation, isNested: "parentToolCallId" in event, signal: ctx.signal };
  }

  #getScope(toolName: string, command: string | undefined, isBuiltIn: boolean, ctx: ExtensionContext): WriteScope {
    if (toolName !== "bash" || command === undefined) {
      const isBounded = isBuiltIn && (READ_ONLY_TOOLS.has(toolName) || toolName === "write" || toolName === "edit");
      return isBounded ? NO_WRITES : createUnknownScope(toolName, NO_WRITES);
    }
    const { shellCommandPrefix: commandPrefix, shellPath } = this.#getShellSettings(ctx);
    const scope = deriveWriteScope(command, {
      workingDirectory: ctx.cwd,
      environment: process.env,
      commandPrefix,
      shellPath,
    });
    return isBuiltIn && this.#trustsCommands ? scope : createUnknownScope(toolName, scope);
  }

  /** The legacy host has no `getSettings`. It reads these settings once for each session, as this does. */
  #getShellSettings(ctx: ExtensionContext): ShellSettings {
    const settings = (this.#pi as { getSettings?: () => ShellSettings }).getSettings?.();
    if (settings) return settings;
    if (!this.#legacyShellSettings) {
      const manager = SettingsManager.create(ctx.cwd, getAgentDir());
      this.#legacyShellSettings = {
        shellCommandPrefix: manager.getShellCommandPrefix(),
        shellPath: manager.getShellPath(),
      };
    }
    return this.#legacyShellSettings;
  }
}

async function inspectFileOperation(
  kind: string,
  input: { path?: unknown },
  isBuiltIn: boolean,
  ctx: ExtensionContext,
): Promise<FileOperation | undefined> {
  if ((kind !== "write" && kind !== "edit") || typeof input.path !== "string") return undefined;
  const absolutePath = await resolveToolPath(kind, input.path, ctx);
  if (absolutePath === undefined) return undefined;
  return { kind, absolutePath, computeResult: isBuiltIn ? createResultFunction(kind, input, ctx) : undefined };
}

/** Keeps the paths that `knownPart` declares. */
function createUnknownScope(toolName: string, knownPart: WriteScope): WriteScope {
  if (knownPart.kind === "unknown") return knownPart;
  return {
    kind: "unknown",
    reason: { kind: "unlisted-program", program: toolName },
    declaredPaths: knownPart.kind === "paths" ? knownPart.declaredPaths : [],
    mentionedPaths: [],
    programs: [],
  };
}
