import { realpathSync } from "node:fs";
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import { JournalFiles } from "../store/journal-files.ts";
import { iterateSelfAndAncestors } from "../util/platform/paths.ts";
import { hasHandoff } from "./handoff.ts";
import { readSessionSettings } from "./settings.ts";

/** Returns true if a session that starts now may have something to record or to report before Pi takes input. */
export function hasStartupWork(ctx: ExtensionContext): boolean {
  if (hasHandoff({ sessionFile: ctx.sessionManager.getSessionFile(), workingDirectory: ctx.cwd })) return true;
  try {
    const { dir, problems } = readSessionSettings(ctx);
    return problems.length > 0 || new JournalFiles(dir).listAbandoned(listPossibleRoots(ctx.cwd)).length > 0;
  } catch {
    // The session meets the same failure, and reports it.
    return true;
  }
}

/** The workspace root is the working directory or one of its ancestors. Finding out which would load more modules. */
function listPossibleRoots(workingDirectory: string): string[] {
  return [...iterateSelfAndAncestors(realpathSync.native(workingDirectory))];
}
