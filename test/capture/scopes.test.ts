import { existsSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { createUndoIntent } from "../../src/history/intents.ts";
import { createSystemError, interceptFileSystem } from "../harness/faults.ts";
import { createEngine, createProject } from "../harness/fixtures.ts";
import { createFiles } from "../harness/project.ts";

describe("a command with a `paths` scope", { tags: ["posix"] }, () => {
  it("is captured without a mirror, with its trees and the directories that it creates", async () => {
    const project = createProject({ "src/a": "a", "src/deep/b": "b", c: "c" });
    const initialSnapshot = project.takeSnapshot();
    const engine = createEngine(project);
    await engine.runAnalyzedCommand("cp -r src copy");
    await engine.runAnalyzedCommand("rm -r src; mkdir -p x/y; echo new > c");
    expect(engine.mirrorManager.status.kind).toBe("idle");
    await engine.restore("unconfirmed");
    expect(project.takeSnapshot()).toEqual(initialSnapshot);
  });

  it("is restored outside the workspace, where a new file is left alone unless it was moved there", async () => {
    const project = createProject({ a: "a", "../home/notes/b": "b", "../home/.profile": "old" });
    const engine = createEngine(project);
    await engine.runAnalyzedCommand("rm -r ~/notes; echo new > ~/.profile; echo log > ~/output; mv a ~/moved");
    await engine.restore();
    const contents = ["a", "../home/notes/b", "../home/.profile", "../home/output", "../home/moved"].map((path) =>
      project.readFile(path),
    );
    expect(contents).toEqual(["a", "b", "old", "log\n", undefined]);
  });

  it("stores a single generated file that it names, and names a deleted generated directory", async () => {
    const project = createProject({ "node_modules/a/index.js": "a", "node_modules/b/index.js": "content of b" });
    const engine = createEngine(project);
    await engine.runAnalyzedCommand("echo patched > node_modules/a/index.js; rm -r node_modules/b");
    expect(engine.warnings).toEqual([{ path: "node_modules/b", reason: { code: "generated" }, isDeleted: true }]);
    await engine.restore();
    expect([project.readFile("node_modules/a/index.js"), existsSync(project.getBlobPath("content of b"))]).toEqual([
      "a",
      false,
    ]);
  });

  it("never stores what .retraceignore names", async () => {
    const project = createProject({ ".retraceignore": "*.key\n", "keys/a.key": "secret", "keys/b": "b" });
    const engine = createEngine(project);
    await engine.runAnalyzedCommand("rm -r keys");
    expect(engine.warnings).toEqual([{ path: "keys/a.key", reason: { code: "excluded" }, isDeleted: true }]);
    expect(engine.records[0].changes.filter(({ before }) => before.kind === "file").map(({ path }) => path)).toEqual([
      "keys/b",
    ]);
  });

  it("names a tree with too many paths as a loss that is an undo step, and still stores its other operands", async () => {
    const project = createProject({
      a: "a",
      "../home/b": "b",
      ...createFiles(30, (index) => [`../home/big/${index}`, ""]),
    });
    const engine = createEngine(project, { scopeLimits: { pathCount: 20, byteCount: 1000 } });
    await engine.writeFile("a", "edited");
    await engine.runAnalyzedCommand("rm -r ~/big ~/b");
    const path = join(project.homeDirectory, "big");
    expect(engine.warnings).toEqual([{ path, reason: { code: "scopeTooLarge" }, isDeleted: true }]);
    const { skips } = await engine.restore("merge", createUndoIntent(engine.records, 1));
    expect([skips.map((skip) => skip.path), project.readFile("a"), project.readFile("../home/b")]).toEqual([
      [path],
      "edited",
      "b",
    ]);
  });

  it("keeps only its smallest outside trees once they are past the limit together", async () => {
    const project = createProject({
      "../home/data/small/a": "a",
      ...createFiles(120, (index) => [`../home/data/large${index % 2}/${index}`, ""]),
    });
    const engine = createEngine(project, { scopeLimits: { pathCount: 100, byteCount: 1000 } });
    await engine.runAnalyzedCommand("rm -r ~/data/*");
    await engine.restore();
    expect(project.readFile("../home/data/small/a")).toBe("a");
    expect(engine.warnings.map(({ path }) => path)).toEqual(
      ["large0", "large1"].map((name) => join(project.homeDirectory, "data", name)),
    );
  });

  it("stores the workspace, with its .git, if a tree with too many paths contains it", async () => {
    const project = createProject(createFiles(30, (index) => [`../code/big/${index}`, ""]));
    project.directory = project.resolvePath("../code/project");
    project.writeFiles({ a: "a" });
    project.commitAll();
    const engine = createEngine(project, { scopeLimits: { pathCount: 20, byteCount: 1000 } });
    await engine.runAnalyzedCommand("rm -rf ../../code");
    await engine.restore();
    expect(project.runShell("git status --short; git log --format=%s; cat a")).toBe("commit\na");
  });

  it("stores the smallest files of a tree with too many bytes", async () => {
    const project = createProject({ "../home/data/small": "s", "../home/data/large": "x".repeat(2000) });
    const engine = createEngine(project, { scopeLimits: { pathCount: 20, byteCount: 1000 } });
    await engine.runAnalyzedCommand("rm -r ~/data");
    const { skips } = await engine.restore();
    expect([project.readFile("../home/data/small"), skips.map(({ path }) => path)]).toEqual([
      "s",
      [join(project.homeDirectory, "data/large")],
    ]);
  });

  it("stores the other files of a tree if the lstat of one fails with EIO", async () => {
    const files = Object.fromEntries(Array.from({ length: 10 }, (_, index) => [`tree/${index}`, `content ${index}`]));
    const project = createProject(files);
    const engine = createEngine(project);
    const stopIntercepting = interceptFileSystem((name, [path]) => {
      if (name === "lstatSync" && path === project.resolvePath("tree/0")) throw createSystemError("EIO", name);
    });
    await engine
      .runCall(engine.describeCommand("rm -r tree"), () => {
        stopIntercepting();
        project.runShell("rm -r tree");
      })
      .finally(stopIntercepting);
    await engine.restore();
    expect([project.readFile("tree/9"), engine.failures]).toEqual(["content 9", []]);
    expect(engine.warnings).toMatchObject([{ path: "tree/0", reason: { code: "readFailed" }, isDeleted: true }]);
  });

  it("uses the mirror for a tree of the workspace with too many paths", async () => {
    const project = createProject(createFiles(30, (index) => [`src/${index}`, `${index}`]));
    const initialSnapshot = project.takeSnapshot();
    const engine = createEngine(project, { scopeLimits: { pathCount: 20, byteCount: 1000 } });
    await engine.runAnalyzedCommand("rm -r src");
    await engine.restore();
    expect([project.takeSnapshot(), engine.warnings]).toEqual([initialSnapshot, []]);
  });

  it("is captured by the mirror if a parallel call may change what its glob matches", async () => {
    const project = createProject({ "a.txt": "a", "b.md": "b" });
    const initialSnapshot = project.takeSnapshot();
    const engine = createEngine(project);
    const commands = ["cp b.md b.txt", "for f in *.txt; do echo x > $f.bak; done"];
    for (const command of commands)
      await engine.captureService.beforeCall({ id: command, ...engine.describeCommand(command) });
    for (const command of commands) {
      project.runShell(command);
      engine.captureService.afterCall(command);
    }
    await engine.captureService.endBatch();
    await engine.captureService.flushRecords();
    await engine.restore("unconfirmed");
    expect(project.takeSnapshot()).toEqual(initialSnapshot);
  });
});

it("records a write under each name of a hard link", { tags: ["posix"] }, async () => {
  const project = createProject({ a: "old" });
  project.runShell("ln a b");
  const engine = createEngine(project);
  await engine.runCommand("echo first > b");
  const [record] = await engine.writeFile("a", "second");
  expect(record.changes.map(({ path, isInPlace }) => [path, isInPlace])).toEqual([
    ["a", true],
    ["b", true],
  ]);
  expect((await engine.planRestore()).conflicts).toEqual([]);
});

it("does not make a command an undo step because a log grew during it", async () => {
  const project = createProject({ a: "old", "events.txt": "" });
  const engine = createEngine(project);
  await engine.captureService.warmUp();
  engine.captureService.beginRun();
  await engine.writeFile("a", "new");
  await sleep(30);
  project.writeFiles({ "events.txt": "between the calls" });
  await engine.runTool(() => project.writeFiles({ "events.txt": "during the call" }));
  await engine.restore("unconfirmed", createUndoIntent(engine.records, 1));
  expect([project.readFile("a"), project.readFile("events.txt")]).toEqual(["old", "during the call"]);
});
