// What the user writes while a batch is open.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { createSystemError, interceptFileSystem } from "../harness/faults.ts";
import { createEngine, createProject } from "../harness/fixtures.ts";
import type { Project } from "../harness/project.ts";

/** Unlike `runShell`, this publishes the child process on the diagnostics channel, as Pi's shell does. */
async function spawnShell(project: Project, command: string) {
  await once(spawn("bash", ["-c", command], { cwd: project.directory, env: project.env }), "exit");
}

describe("a write by the user", { tags: ["posix"] }, () => {
  it("from a `!command` is ambiguous even if the next batch opens before this one is recorded", async () => {
    const project = createProject({ a: "old" });
    const engine = createEngine(project);
    const { captureService } = engine;
    await captureService.beforeCall({ id: "first", ...engine.describeCommand("script") });
    captureService.noteUserCommand("echo user > a");
    await spawnShell(project, "echo user > a");
    await sleep(5);
    captureService.afterCall("first");
    await captureService.endBatch();
    await engine.writeFile("b", "new");
    expect(engine.records[0].changes).toMatchObject([{ path: "a", ambiguityReason: "concurrentCommand" }]);
  });

  it.each([
    ["readdirSync", "EIO", "tree/failing"],
    ["lstatSync", "EBUSY", "tree/failing/a"],
  ])("during an approval dialog is stored although %s fails with %s on %s", async (functionName, code, failingPath) => {
    const project = createProject({ "tree/failing/a": "a", "tree/other/deep/b": "b" });
    const engine = createEngine(project);
    const command = "rm -r tree";
    await engine.runCall(engine.describeCommand(command), async () => {
      project.writeFiles({ "tree/failing/new": "new", "tree/other/deep/saved": "saved" });
      const stopIntercepting = interceptFileSystem((name, [path]) => {
        if (name === functionName && path === project.resolvePath(failingPath)) throw createSystemError(code, name);
      });
      await Promise.try(() => {
        engine.captureService.noteDialogEnd();
        return spawnShell(project, command);
      }).finally(stopIntercepting);
    });
    await engine.restore();
    expect([project.readFile("tree/other/deep/saved"), engine.failures]).toEqual(["saved", []]);
  });
});
