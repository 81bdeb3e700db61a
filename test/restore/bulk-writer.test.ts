// Restores that are large enough for worker threads.
import { randomBytes } from "node:crypto";
import { closeSync, openSync, readdirSync, statSync, writeFileSync, writeSync } from "node:fs";
import { basename } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { FILE_COUNT_PER_WORKER } from "../../src/restore/bulk-writer.ts";
import { interceptFileSystem } from "../harness/faults.ts";
import { createEngine, createProject } from "../harness/fixtures.ts";
import { createFiles, type Files } from "../harness/project.ts";
import { beforeFirstWorkerRequest, breakWorkers } from "../harness/workers.ts";
import { waitUntilNotRacy } from "../mirror/mirror-fixture.ts";
import { listReasonCodes } from "./results.ts";

const FILE_COUNT = 2 * FILE_COUNT_PER_WORKER;
const hasWrites = ({ writes }) => writes?.length > 0;

function createVersion(label: string): Files {
  return createFiles(FILE_COUNT, (index) => [`many/${index}`, `${label} ${index}`]);
}

/** The agent rewrites every file of `many/`, and then runs `command`. */
async function createChangedProject(otherFiles: Files = {}, command = "true") {
  const project = createProject({ ...createVersion("old"), ...otherFiles });
  const initialSnapshot = project.takeSnapshot();
  const engine = createEngine(project);
  await engine.runTool(() => {
    project.writeFiles(createVersion("new"));
    project.runShell(command);
  });
  await waitUntilNotRacy();
  return { project, engine, initialSnapshot };
}

it("restores changed and deleted files, with no rename of them on the main thread", async () => {
  const otherFiles = { "gone/deep/a": "a", empty: "", large: randomBytes(5 * 2 ** 20), same: "old 1" };
  const { project, engine, initialSnapshot } = await createChangedProject(otherFiles, "rm -r gone empty large same");
  const renamedNames: string[] = [];
  const stop = interceptFileSystem((name, [source, destination]) => {
    if (name === "renameSync" && String(source).includes(".retrace-")) renamedNames.push(basename(String(destination)));
  });
  const { failures, record } = await engine.restore().finally(stop);
  expect([failures, renamedNames, record.changes.length]).toEqual([[], ["large"], FILE_COUNT + 6]);
  expect(project.takeSnapshot()).toEqual(initialSnapshot);
});

it("restores modes", { tags: ["posix"] }, async () => {
  const project = createProject(createVersion("old"));
  project.runShell("chmod 777 many/1; chmod 400 many/2; chmod 4755 many/3");
  const engine = createEngine(project);
  await engine.runCommand("rm -rf many");
  await engine.restore();
  const modes = [1, 2, 3].map((index) => statSync(project.resolvePath(`many/${index}`)).mode & 0o7777);
  expect(modes).toEqual([0o777, 0o400, 0o4755]);
});

it.each([
  ["changed", "true"],
  ["deleted", "rm many/*"],
])("does not overwrite a %s file that the user saves just before a worker writes it", async (_title, command) => {
  const { project, engine } = await createChangedProject({}, command);
  let savedPath = "";
  beforeFirstWorkerRequest(({ writes: [{ path }] }) => {
    writeFileSync(path, "user");
    savedPath = `many/${basename(path)}`;
  }, hasWrites);
  const { failures, record } = await engine.restore();
  expect(listReasonCodes(failures)).toEqual({ [savedPath]: "changedSincePlan" });
  expect([project.readFile(savedPath), record.changes.length]).toEqual(["user", FILE_COUNT - 1]);
  expect(readdirSync(project.resolvePath("many"))).toHaveLength(FILE_COUNT);
});

it("writes nothing through a directory that becomes a symlink meanwhile", { tags: ["symlinks"] }, async () => {
  const { project, engine } = await createChangedProject({}, "rm many/*");
  beforeFirstWorkerRequest(() => project.runShell("mkdir ../other; mv many ../moved; ln -s ../other many"), hasWrites);
  const { failures } = await engine.restore();
  expect(new Set(Object.values(listReasonCodes(failures)))).toEqual(new Set(["invalidAncestor"]));
  expect([failures.length, readdirSync(project.resolvePath("../other"))]).toEqual([FILE_COUNT, []]);
});

it("keeps the inode of a file that is open for writing", { tags: ["linux"] }, async () => {
  const { project, engine } = await createChangedProject();
  const fd = openSync(project.resolvePath("many/7"), "a");
  onTestFinished(() => closeSync(fd));
  await engine.restore();
  writeSync(fd, ", later");
  expect(project.readFile("many/7")).toBe("old 7, later");
});

it("writes on the main thread if the workers fail", async () => {
  const { project, engine, initialSnapshot } = await createChangedProject();
  breakWorkers();
  expect((await engine.restore()).failures).toEqual([]);
  expect(project.takeSnapshot()).toEqual(initialSnapshot);
});
