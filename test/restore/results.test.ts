// A restore reports no more than it did, and its record says the same.
import { readdirSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { createRedoIntent, createRewindIntent, createUndoIntent } from "../../src/history/intents.ts";
import { canChangeAnything } from "../../src/restore/decide.ts";
import { RestoreNotStartedError } from "../../src/restore/errors.ts";
import { toForwardSlashes } from "../../src/util/platform/paths.ts";
import { createSystemError, interceptFileSystem } from "../harness/faults.ts";
import { createEngine, createProject } from "../harness/fixtures.ts";
import { createLines } from "../harness/project.ts";
import { listReasonCodes, readFiles } from "./results.ts";

describe("a restore does not start if its journal entry", () => {
  it.each([
    ["cannot be written", "appendFileSync"],
    ["cannot be flushed", "fsync"],
  ])("%s", async (_title, functionName) => {
    const project = createProject({ a: "old" });
    const engine = createEngine(project);
    await engine.writeFile("a", "new");
    const plan = await engine.planRestore();
    let hasReachedJournal = false;
    const stopIntercepting = interceptFileSystem((name, [path]) => {
      hasReachedJournal ||= String(path).endsWith(".open");
      if (name === functionName && hasReachedJournal) throw createSystemError("ENOSPC", name);
    });
    await expect(engine.executeRestore(plan).finally(stopIntercepting)).rejects.toThrow(RestoreNotStartedError);
    expect([readdirSync(project.directory), project.readFile("a"), engine.records.length]).toEqual([["a"], "new", 1]);
    await engine.executeRestore(plan);
    expect(project.readFile("a")).toBe("old");
  });
});

it("leaves a file whose present content cannot be stored, and restores the others", async () => {
  const project = createProject({ a: "old", b: "old" });
  const engine = createEngine(project);
  await engine.writeFile("a", "new");
  await engine.writeFile("b", "new");
  project.writeFiles({ a: "user" });
  const stopIntercepting = interceptFileSystem((name, [path]) => {
    if (name === "openSync" && String(path).startsWith(project.getBlobPath("user")))
      throw createSystemError("ENOSPC", name);
  });
  const { failures } = await engine.restore("overwrite").finally(stopIntercepting);
  expect([listReasonCodes(failures), readFiles(project, "a", "b")]).toEqual([{ a: "storeFailed" }, ["user", "old"]]);
});

it.each([
  ["unchanged", undefined, {}],
  ["edited", "user", { a: "externalEdit" }],
])("tells whether a new file that the store refused is %s", async (_title, userContent, reasonCodes) => {
  const project = createProject();
  const engine = createEngine(project);
  const stopIntercepting = interceptFileSystem((name, [path]) => {
    if (name === "openSync" && String(path).startsWith(project.getBlobPath("agent")))
      throw createSystemError("ENOSPC", name);
  });
  await engine.writeFile("a", "agent").finally(stopIntercepting);
  expect(engine.warnings).toMatchObject([{ path: "a", reason: { code: "storeFailed" } }]);
  if (userContent) project.writeFiles({ a: userContent });
  const plan = await engine.planRestore();
  expect(listReasonCodes(plan.conflicts)).toEqual(reasonCodes);
  await engine.executeRestore(plan);
  expect(project.readFile("a")).toBe(userContent);
});

it("can change nothing once the store is gone, and names each path", async () => {
  const project = createProject({ a: "old", b: "deleted" });
  const engine = createEngine(project);
  await engine.runAnalyzedCommand("echo new > a; rm b");
  project.deleteStore();
  const plan = await engine.planRestore();
  expect([canChangeAnything(plan), listReasonCodes(plan.skips)]).toEqual([
    false,
    { a: "missingBlob", b: "missingBlob" },
  ]);
});

it("reports no change for a redo that a conflict blocks, and offers that redo again", async () => {
  const project = createProject({ a: "old" });
  const engine = createEngine(project);
  await engine.writeFile("a", "new");
  await engine.restore();
  project.writeFiles({ a: "user" });
  const { record, skips } = await engine.restore("merge", createRedoIntent(engine.records));
  expect([record.changes, listReasonCodes(skips)]).toEqual([[], { a: "notMerged" }]);
  await engine.restore("overwrite", createRedoIntent(engine.records));
  expect(project.readFile("a")).toBe("new");
});

it("moves an unconfirmed undo past a batch that it had to skip", async () => {
  const project = createProject({ a: "old", "../outside": "old" });
  const engine = createEngine(project);
  await engine.writeFile("a", "new");
  await engine.writeFile("../outside", "new");
  const { skips } = await engine.restore("unconfirmed", createUndoIntent(engine.records, 1));
  expect(skips).toMatchObject([{ reason: { code: "outsideWorkspace" } }]);
  await engine.restore("unconfirmed", createUndoIntent(engine.records, 1));
  expect(readFiles(project, "a", "../outside")).toEqual(["old", "new"]);
});

it("brings back a deleted file although an unconfirmed restore skips its copy outside the workspace", async () => {
  const project = createProject({ a: "same" });
  const engine = createEngine(project);
  await engine.writeFile("../outside", "same");
  await engine.runAnalyzedCommand("rm a");
  const { skips } = await engine.restore("unconfirmed");
  expect(skips).toMatchObject([
    { path: toForwardSlashes(project.resolvePath("../outside")), reason: { code: "outsideWorkspace" } },
  ]);
  expect(readFiles(project, "a", "../outside")).toEqual(["same", "same"]);
});

it.each(["redo", "rewind"])("keeps the user's line that a %s brought back after Overwrite", async (kind) => {
  const project = createProject({ a: createLines(12) });
  const engine = createEngine(project);
  await engine.writeFile("a", createLines(12, { 1: "agent" }));
  project.writeFiles({ a: createLines(12, { 1: "agent", 5: "first" }) });
  await engine.restore("overwrite");
  project.writeFiles({ a: createLines(12, { 9: "second" }) });
  const intent = kind === "redo" ? createRedoIntent(engine.records) : createRewindIntent(engine.records.slice(1));
  await engine.restore("merge", intent);
  expect(project.readFile("a")).toBe(createLines(12, { 1: "agent", 5: "first", 9: "second" }));
  await engine.restore("merge");
  expect(project.readFile("a")).toBe(createLines(12, { 5: "first", 9: "second" }));
});
