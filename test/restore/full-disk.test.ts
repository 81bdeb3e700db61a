// Restores on a small tmpfs. Mounting it needs Linux and root.
import { spawnSync } from "node:child_process";
import { DatabaseSync } from "node:sqlite";
import { describe, expect, it, onTestFinished } from "vitest";
import { FILE_COUNT_PER_WORKER } from "../../src/restore/bulk-writer.ts";
import { createEngine, createProject } from "../harness/fixtures.ts";
import { createFiles } from "../harness/project.ts";
import { waitUntilNotRacy } from "../mirror/mirror-fixture.ts";
import { listReasonCodes } from "./results.ts";

const FILE_BYTES = 2 ** 16;
const FILL_DISK_COMMAND = "cat /dev/zero > filler || true";

/** Returns a project whose file system holds `capacity` files of `FILE_BYTES`. */
function createProjectOnTmpfs(capacity: number, skip) {
  const project = createProject();
  const { status } = spawnSync("mount", [
    "-t",
    "tmpfs",
    "-o",
    `size=${capacity * FILE_BYTES}`,
    "none",
    project.directory,
  ]);
  skip(status !== 0, "mount is not permitted");
  onTestFinished(() => void spawnSync("umount", ["-l", project.directory]));
  return project;
}

function createVersion(label: string, fileCount: number) {
  return createFiles(fileCount, (index) => [`many/${index}`, `${label} ${index}`.padEnd(FILE_BYTES)]);
}

describe("a restore on a full disk", { tags: ["linux"] }, () => {
  it.for([20, FILE_COUNT_PER_WORKER])("reuses the space of %i replaced files", async (fileCount, { skip }) => {
    const project = createProjectOnTmpfs(fileCount + 4, skip);
    project.writeFiles(createVersion("old", fileCount));
    const initialSnapshot = project.takeSnapshot();
    const engine = createEngine(project);
    await engine.runTool(() => project.writeFiles(createVersion("new", fileCount)));
    await waitUntilNotRacy();
    expect((await engine.restore()).failures).toEqual([]);
    expect(project.takeSnapshot()).toEqual(initialSnapshot);
  });

  it("reuses the space of a removed file", async ({ skip }) => {
    const project = createProjectOnTmpfs(8, skip);
    project.writeFiles(createVersion("old", 4));
    const initialSnapshot = project.takeSnapshot();
    const engine = createEngine(project);
    await engine.runTool(() => project.runShell(`rm -r many; ${FILL_DISK_COMMAND}`));
    expect((await engine.restore()).failures).toEqual([]);
    expect(project.takeSnapshot()).toEqual(initialSnapshot);
  });

  it("leaves a closed database with its log if the restore of it fails", async ({ skip }) => {
    const project = createProjectOnTmpfs(32, skip);
    const runSql = (sql: string, lastStatement = "") => {
      const script = `new (require("node:sqlite").DatabaseSync)("app.db").exec("${sql}"); ${lastStatement}`;
      spawnSync(process.execPath, ["-e", script], { cwd: project.directory });
    };
    const countRows = () => {
      using database = new DatabaseSync(project.resolvePath("app.db"));
      return database.prepare("SELECT count(data) AS rowCount FROM items").get().rowCount;
    };
    runSql("PRAGMA journal_mode = WAL; CREATE TABLE items (data); INSERT INTO items VALUES (randomblob(500000))");
    const engine = createEngine(project);
    // The kill leaves the new row in the log.
    await engine.runTool(() => runSql("INSERT INTO items VALUES (randomblob(300000))", "process.kill(process.pid, 9)"));
    project.runShell(FILL_DISK_COMMAND);
    expect(listReasonCodes((await engine.restore()).failures)).toEqual({ "app.db": "writeFailed" });
    project.runShell("rm filler");
    expect(countRows()).toBe(2);
    expect([(await engine.restore()).failures, countRows()]).toEqual([[], 1]);
  });

  it("reuses the space of a removed file for an open database", async ({ skip }) => {
    const project = createProjectOnTmpfs(8, skip);
    using database = new DatabaseSync(project.resolvePath("app.db"));
    database.exec("CREATE TABLE items (name); INSERT INTO items VALUES ('old')");
    const engine = createEngine(project);
    await engine.runTool(() => {
      database.exec("DELETE FROM items");
      project.runShell(FILL_DISK_COMMAND);
    });
    expect((await engine.restore()).failures).toEqual([]);
    expect(database.prepare("SELECT name FROM items").all()).toEqual([{ name: "old" }]);
  });
});
