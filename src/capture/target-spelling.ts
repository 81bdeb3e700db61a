// A call may spell a path in any way that the file system accepts. Its targets use the spelling on disk.
import type { DeclaredPath } from "../shell/types.ts";
import { shouldYield, yieldToEventLoop } from "../util/scheduler.ts";
import { expandWindowsAliases } from "../workspace/real-path.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { DeclaredTarget, TrackedCall } from "./tool-call.ts";

export async function resolveTargets(workspace: Workspace, declaredPaths: DeclaredPath[]): Promise<DeclaredTarget[]> {
  const resolvePath = workspace.createPathResolver();
  const targets: DeclaredTarget[] = [];
  for (const { absolutePath, movedFrom, ...declared } of declaredPaths) {
    if (shouldYield()) await yieldToEventLoop();
    targets.push({
      ...declared,
      path: resolvePath(expandWindowsAliases(absolutePath)),
      movedFrom: movedFrom && workspace.toAbsolutePath(resolvePath(expandWindowsAliases(movedFrom))),
    });
  }
  return targets;
}

/** After `calls` have run: puts the spelling that a target now has on disk before that target, where the two differ. */
export async function addNewSpellings(workspace: Workspace, calls: TrackedCall[]): Promise<void> {
  const resolvePath = workspace.createPathResolver();
  for (const call of calls) {
    const targets: DeclaredTarget[] = [];
    for (const target of call.targets) {
      if (shouldYield()) await yieldToEventLoop();
      const path = resolvePath(workspace.toAbsolutePath(target.path));
      if (path !== target.path) targets.push({ ...target, path });
      targets.push(target);
    }
    call.targets = targets;
  }
}
