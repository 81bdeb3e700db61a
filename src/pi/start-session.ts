// Starts one session's services and background tasks, and shuts them down.
import type { ExtensionAPI, ExtensionContext, SessionShutdownEvent } from "@mariozechner/pi-coding-agent";
import { startIdleMaintenance } from "../store/idle-maintenance.ts";
import { formatMaintenanceEvent } from "../ui/capture-text.ts";
import { Screen } from "../ui/screen.ts";
import { formatSettingProblem } from "../ui/settings-text.ts";
import type { AgentEvents } from "./agent-events.ts";
import type { Commands } from "./commands/create-commands.ts";
import { createServices } from "./create-services.ts";
import { listenForDoubleEscape, submitCommand } from "./editor.ts";
import { type Handoff, putHandoff, takeHandoff } from "./handoff.ts";
import { readSessionSettings } from "./settings.ts";
import { showHandoff } from "./show-handoff.ts";
import { showSummaryRow } from "./summary-row.ts";

/** Long enough for the times of what a command wrote to stop being racy, so that the scan need not read it twice. */
const FLUSH_DELAY_MS = 30;
/** An SDK host's `session.dispose()` raises no event, so only polling finds out that the session has ended. */
const DISPOSAL_POLL_INTERVAL_MS = 1000;

export interface RunningSession {
  agent: AgentEvents;
  screen: Screen;
  getCommands(): Promise<Commands>;
  submitCommand(command: string): void;
  shutDown(event: Omit<SessionShutdownEvent, "type">): Promise<void>;
}

/** Waits only for what a first tool call depends on. */
export async function startSession(pi: ExtensionAPI, ctx: ExtensionContext): Promise<RunningSession> {
  const { cwd: workingDirectory, hasUI } = ctx;
  const settings = readSessionSettings(ctx);
  const screen = new Screen(ctx);
  const shutdownController = new AbortController();
  const { signal } = shutdownController;
  const services = createServices(pi, screen, settings, signal);
  const { sessionFile, workspace, journal, sessionLog, captureService, agent, collectionOptions } = services;
  const { getCommands, getCommandsIfLoaded, getRestoreServiceIfLoaded, warnOfStoreFailure } = services;
  const { store } = workspace;

  /** It is repeated after each run, because the store can be deleted at any time. */
  const registerInStore = async (): Promise<void> => {
    getRestoreServiceIfLoaded()?.releaseSavedRecords();
    await store.register(sessionFile, workspace.root);
  };

  /** Runs a task that nothing waits for. It does not keep Pi alive, and does not start once the session has ended. */
  const scheduleTask = (delayMs: number, task: () => Promise<unknown>): void => {
    setTimeout(
      () => signal.aborted || task().catch((error: unknown) => signal.aborted || warnOfStoreFailure(error)),
      delayMs,
    ).unref();
  };

  const shutDown: RunningSession["shutDown"] = async ({ reason, targetSessionFile }) => {
    if (signal.aborted) return;
    shutdownController.abort();
    clearInterval(disposalTimer);
    await getRestoreServiceIfLoaded()?.waitUntilIdle();
    await captureService.close();
    let handoff: Handoff | undefined;
    try {
      handoff = await (await getCommandsIfLoaded())?.navigator.finishSessionSwitch(reason);
    } catch (error) {
      screen.reportFailure(error);
    }
    await registerInStore().catch(warnOfStoreFailure);
    await Promise.try(() => store.close(getRestoreServiceIfLoaded()?.hasUnsavedRecords)).catch(warnOfStoreFailure);
    const notices = [...screen.close(), ...(handoff?.notices ?? [])];
    if (reason === "quit") {
      for (const { message, level } of notices) if (level !== "info") process.stderr.write(`pi-retrace: ${message}\n`);
    } else if (handoff || notices.length > 0) {
      putHandoff(
        { sessionFile: reason === "reload" ? sessionFile : targetSessionFile, workingDirectory },
        { ...handoff, notices },
      );
    }
  };
  const disposalTimer = setInterval(() => {
    if (screen.isStale) void shutDown({ reason: "quit" });
  }, DISPOSAL_POLL_INTERVAL_MS).unref();

  for (const problem of settings.problems) screen.warnOnce(formatSettingProblem(problem));
  const scheduleSummaryRow = (): void => {
    if (settings.summaryRow && hasUI) scheduleTask(0, () => showSummaryRow(screen, sessionLog, store.blobs));
  };
  agent.onRunEnd(scheduleSummaryRow);
  if (settings.doubleEscape) listenForDoubleEscape(screen, () => agent.isRunning);
  agent.onRunEnd(() => scheduleTask(FLUSH_DELAY_MS, () => captureService.flushRecords().then(registerInStore)));
  const handoff = takeHandoff({ sessionFile, workingDirectory });
  // Pi draws a resumed transcript without its notices. After a fork, the restore's report takes the row's position.
  if (screen.terminal && !handoff) scheduleSummaryRow();
  if (handoff?.payload) await sessionLog.appendPayload(handoff.payload);
  try {
    await registerInStore();
    const unfinished = await journal.listUnfinished();
    if (unfinished.length > 0) {
      void captureService.recoverBatches(unfinished);
      await (await getCommands()).announceInterruptedRestore();
    }
  } catch (error) {
    warnOfStoreFailure(error);
  }
  // Without a UI, no one is typing a first prompt, and that prompt may need no mirror.
  if (hasUI) scheduleTask(0, () => agent.warmUp(ctx).then(getCommands));
  // Decoding the records of a long session would delay the first review.
  if (screen.terminal) scheduleTask(0, () => sessionLog.getTimeline());
  startIdleMaintenance(store, collectionOptions, (event) =>
    screen.warnOnce(formatMaintenanceEvent(settings.dir, event)),
  );
  if (handoff) void showHandoff(screen, handoff);
  return { agent, screen, getCommands, shutDown, submitCommand: (command) => submitCommand(screen, command) };
}
