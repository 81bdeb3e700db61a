import { closeSync, openSync, writeSync } from "node:fs";
import { expect, it, onTestFinished } from "vitest";
import { createEngine, createProject } from "../harness/fixtures.ts";
import { waitUntilNotRacy } from "../mirror/mirror-fixture.ts";

it("records a write that raised no watcher event for the call during which it happened", {
  tags: ["linux"],
}, async () => {
  const project = createProject({ "sub/a": "old" });
  // A write through the descriptor of a removed outside link raises no event in the workspace.
  project.runShell("ln sub/a ../unwatched");
  const fd = openSync(project.resolvePath("../unwatched"), "r+");
  onTestFinished(() => closeSync(fd));
  project.runShell("rm ../unwatched");
  await waitUntilNotRacy();
  const engine = createEngine(project);
  await engine.captureService.warmUp();
  expect(await engine.runTool(() => writeSync(fd, "new", 0))).toEqual([]);
  await engine.captureService.flushRecords();
  expect(engine.records).toMatchObject([{ changes: [{ path: "sub/a", toolCallId: "call" }] }]);
  await engine.restore("unconfirmed");
  expect(project.readFile("sub/a")).toBe("old");
});
