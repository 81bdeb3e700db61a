// Creates the commands, hands each the collaborators that it uses, and dispatches a command line to them.
import type { ExtensionAPI, ExtensionCommandContext } from "@mariozechner/pi-coding-agent";
import type { AutocompleteItem } from "@mariozechner/pi-tui";
import type { ProcessGroups } from "../../capture/process-groups.ts";
import type { MirrorManager } from "../../mirror/mirror-manager.ts";
import type { RestoreService } from "../../restore/restore-service.ts";
import type { CollectionOptions } from "../../store/garbage-collection.ts";
import { formatHelp, MESSAGES, SUBCOMMAND_HELP, type SubcommandName } from "../../ui/command-text.ts";
import type { Screen } from "../../ui/screen.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import type { AgentEvents } from "../agent-events.ts";
import { Conversation } from "../conversation.ts";
import type { SessionLog } from "../session-log.ts";
import { ChangesCommand } from "./changes-command.ts";
import { listCompletions } from "./completions.ts";
import { HistoryCommand } from "./history-command.ts";
import { Navigator } from "./navigator.ts";
import { PromptCommands } from "./prompt-commands.ts";
import { PromptHistory } from "./prompt-history.ts";
import { PromptPicker } from "./prompt-picker.ts";
import { RecoverCommand } from "./recover-command.ts";
import { RestoreFlow } from "./restore-flow.ts";
import { SessionSearch } from "./session-search.ts";
import { StoreCommands } from "./store-commands.ts";
import { UndoCommands } from "./undo-commands.ts";
import { UsageError } from "./usage-error.ts";

interface CommandDependencies {
  pi: ExtensionAPI;
  screen: Screen;
  agent: AgentEvents;
  workspace: Workspace;
  mirrorManager: MirrorManager;
  sessionLog: SessionLog;
  restoreService: RestoreService;
  processGroups: ProcessGroups;
  collectionOptions: CollectionOptions;
  sessionFile: string | undefined;
}

export interface Commands {
  navigator: Navigator;
  /** `line` is what follows /rewind. */
  runCommandLine(ctx: ExtensionCommandContext, line: string): Promise<void>;
  listCompletions(typed: string): Promise<AutocompleteItem[] | null>;
  undoForModel(batchCount: number): Promise<string>;
  announceInterruptedRestore(): Promise<void>;
}

type Handler = (argument: string, ctx: ExtensionCommandContext) => Promise<void>;

export function createCommands(dependencies: CommandDependencies): Commands {
  const { pi, screen, agent, workspace, mirrorManager, sessionLog, restoreService, processGroups } = dependencies;
  const { collectionOptions, sessionFile } = dependencies;
  const { blobs } = workspace.store;
  const { sessionManager, cwd } = screen.ctx;
  const readConversation = (): Conversation =>
    new Conversation(sessionManager.getEntries(), sessionManager.getLeafId());
  const loadHistory = async (): Promise<PromptHistory> => {
    await agent.flushRecords();
    const timeline = await sessionLog.getTimeline();
    return new PromptHistory(readConversation(), timeline, cwd);
  };

  const flow = new RestoreFlow({ screen, agent, restoreService, mirrorManager, processGroups, blobs });
  const navigator = new Navigator({ screen, agent, sessionLog, flow, processGroups, sessionFile });
  const picker = new PromptPicker(screen, flow, blobs);
  const { sessionsDirectory } = collectionOptions;
  const sessionSearch = new SessionSearch({ workspace, sessionsDirectory, sessionFile, loadHistory });
  const promptCommands = new PromptCommands({ pi, screen, workspace, flow, picker, loadHistory });
  const undoCommands = new UndoCommands({ screen, agent, sessionLog, flow, navigator, loadHistory });
  const changesCommand = new ChangesCommand({ screen, flow, blobs, root: workspace.root, loadHistory });
  const historyCommand = new HistoryCommand({ screen, workspace, flow, blobs, sessionSearch });
  const storeCommands = new StoreCommands({ screen, agent, workspace, mirrorManager, sessionLog, collectionOptions });
  const recoverCommand = new RecoverCommand(screen, restoreService, flow);

  const handlers: Record<SubcommandName, Handler> = {
    diff: (argument) => promptCommands.showRewindDiff(argument),
    file: (argument) => promptCommands.restorePath(argument),
    revert: (argument) => promptCommands.revertPrompt(argument),
    undo: (argument) => undoCommands.runUndo(argument),
    redo: (_argument, ctx) => undoCommands.runRedo(ctx),
    changes: (argument) => changesCommand.showChanges(argument),
    history: (argument) => historyCommand.showHistory(argument),
    checkpoint: (argument, ctx) => promptCommands.createCheckpoint(ctx, argument),
    status: () => storeCommands.showStatus().then(() => recoverCommand.announceInterruptedRestore()),
    gc: (argument) => storeCommands.collectGarbage(argument),
    recover: () => recoverCommand.recoverRestore(),
    help: async () => screen.report(formatHelp()),
  };

  const dispatch = async (ctx: ExtensionCommandContext, line: string): Promise<void> => {
    const [, word = "", argument = ""] = /^(\S*)\s*(.*)$/s.exec(line) ?? [];
    if (!Object.hasOwn(handlers, word)) return promptCommands.runRewind(ctx, line);
    const name = word as SubcommandName;
    if (argument && !SUBCOMMAND_HELP[name][0]) throw new UsageError(MESSAGES.takesNoArgument(name));
    await handlers[name](argument, ctx);
  };

  return {
    navigator,
    runCommandLine: (ctx, line) =>
      dispatch(ctx, line.trim()).catch((error: unknown) =>
        error instanceof UsageError ? screen.report(error.message, "warning") : screen.reportFailure(error),
      ),
    listCompletions: async (typed) => {
      const checkpointNames = readConversation().checkpoints.map(([, name]) => name);
      return listCompletions(typed, { records: await sessionLog.getRecords(), checkpointNames });
    },
    undoForModel: (batchCount) => undoCommands.undoForModel(batchCount),
    announceInterruptedRestore: () => recoverCommand.announceInterruptedRestore(),
  };
}
