import * as fs from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { executeSql, startDatabaseServer } from "../harness/database-server.ts";
import { createProject, resumeSession, startPi } from "../harness/fixtures.ts";
import { callBash, formatWaitLoop } from "../harness/model.ts";
import { CODE_AND_CONVERSATION } from "../harness/pi.ts";

const SELECT_NAMES = "select name from item";
const SQL_SCRIPT = `new (require("node:sqlite").DatabaseSync)("dev.db").exec(process.argv[2])`;

/** Starts a server that has written the rows a and b to dev.db, and keeps it open. */
async function startProject(journalMode: string, { isIgnored = true } = {}) {
  const project = createProject({ ".gitignore": isIgnored ? "dev.db*\n" : "dev.db-*\n", "sql.cjs": SQL_SCRIPT });
  const path = project.resolvePath("dev.db");
  executeSql(path, `pragma journal_mode=${journalMode}; create table item(name); insert into item values ('a')`);
  project.commitAll();
  const server = startDatabaseServer(path);
  await server.execute("insert into item values ('b')");
  const readNames = () => {
    using database = new DatabaseSync(path);
    return database
      .prepare(SELECT_NAMES)
      .all()
      .map(({ name }) => name);
  };
  /** Asserts that the server sees `names`, and that a new connection sees what the server then writes. */
  const assertServerWorks = async (names: string[]) => {
    expect(await server.query(SELECT_NAMES)).toEqual(names);
    await server.execute("insert into item values ('probe')");
    expect(readNames()).toEqual([...names, "probe"]);
    await server.execute("delete from item where name = 'probe'");
  };
  const linksDirectory = join(project.storeDirectory, "open-databases");
  const listLinks = () => (fs.existsSync(linksDirectory) ? fs.readdirSync(linksDirectory) : []);
  return { project, path, server, readNames, assertServerWorks, linksDirectory, listLinks };
}

describe("a database that changes during a long command", () => {
  it("keeps the rows that its server wrote during a test run", async () => {
    const { project, server, readNames } = await startProject("wal");
    const pi = await startPi(project);
    const command = `touch ../started; eval 'sleep 1.2'; ${formatWaitLoop("../written")}; echo 1 > a.txt`;
    const pendingPrompt = pi.sendPrompt("test", callBash(command));
    await expect.poll(() => project.readFile("../started")).toBe("");
    await server.execute("insert into item values ('c')");
    project.writeFiles({ "../written": "" });
    await pi.navigateTree((await pendingPrompt).promptId, CODE_AND_CONVERSATION, "Keep");
    expect([project.readFile("a.txt"), readNames()]).toEqual([undefined, ["a", "b", "c"]]);
  });

  it("is reverted after a migration", async () => {
    const { project, readNames } = await startProject("wal");
    project.writeFiles({ "migrate.sh": `sleep 1.2; node sql.cjs "delete from item"` });
    const pi = await startPi(project);
    const { promptId } = await pi.sendPrompt("migrate", callBash("sh migrate.sh"));
    await pi.navigateTree(promptId, CODE_AND_CONVERSATION);
    expect(readNames()).toEqual(["a", "b"]);
  });
});

describe.each(["wal", "delete"])("an open database with journal_mode=%s", (journalMode) => {
  it("is rewound and redone under its server", async () => {
    const { project, assertServerWorks } = await startProject(journalMode);
    const pi = await startPi(project);
    await pi.sendPrompt("migrate", callBash(`node sql.cjs "update item set name = upper(name)"`));
    await pi.runCommand("/undo", "Restore");
    await assertServerWorks(["a", "b"]);
    await pi.runCommand("/redo", "Overwrite", "Restore");
    await assertServerWorks(["A", "B"]);
  });

  it.each([
    ["git clean -fdxq", true],
    ["rm dev.db", true],
    ["eval 'rm -f dev.db*'", true],
    [`eval 'rm -f dev.db*'; node sql.cjs "create table other(data)"`, true],
    ["mv dev.db dev.db.bak", true],
    ["git clean -fdxq; git checkout -q dev.db", false],
  ])(
    "keeps its server after %s is rewound",
    { tags: [journalMode === "wal" ? "posix" : "linux"] },
    async (command, isIgnored) => {
      const { project, assertServerWorks } = await startProject(journalMode, { isIgnored });
      const pi = await startPi(project);
      const { promptId } = await pi.sendPrompt("reset", callBash(command));
      await pi.navigateTree(promptId, CODE_AND_CONVERSATION);
      expect(pi.uiText).not.toMatch(/Not restored|Restart/);
      await assertServerWorks(["a", "b"]);
    },
  );

  it("keeps its server across a restart of Pi, a redo and a second undo", { tags: ["posix"] }, async () => {
    const { project, path, assertServerWorks, listLinks } = await startProject(journalMode);
    const firstPi = await startPi(project);
    await firstPi.sendPrompt("clean", callBash("git clean -fdxq"));
    const pi = await resumeSession(project, firstPi);
    await pi.runCommand("/undo", "Restore");
    await pi.runCommand("/redo", "Restore");
    expect(fs.existsSync(path)).toBe(false);
    await pi.runCommand("/undo", "Restore");
    await assertServerWorks(["a", "b"]);
    expect(listLinks()).toEqual([]);
  });
});

it("names a database that stays locked, and restores it on the next attempt", async () => {
  const { project, server, assertServerWorks } = await startProject("wal");
  const pi = await startPi(project);
  await pi.sendPrompt("migrate", callBash(`node sql.cjs "delete from item"`));
  await server.execute("begin immediate");
  await pi.runCommand("/undo", "Restore");
  expect(pi.uiText).toMatch(/Not restored:\n.*dev\.db.*locked/);
  await server.execute("rollback");
  await pi.runCommand("/undo", "Restore");
  await assertServerWorks(["a", "b"]);
});

describe("the store's links to open databases", { tags: ["posix"] }, () => {
  it("are private, and go when the server exits or Pi quits", async () => {
    const { project, path, server, linksDirectory, listLinks } = await startProject("wal");
    const pi = await startPi(project);
    await pi.sendPrompt("run a script", callBash("eval true"));
    expect(fs.statSync(join(linksDirectory, listLinks()[0])).mode & 0o077).toBe(0);
    const resumedPi = await resumeSession(project, pi);
    expect(fs.statSync(path).nlink).toBe(1);

    await resumedPi.sendPrompt("delete", callBash("rm dev.db*"));
    await resumedPi.runCommand("/rewind gc");
    expect(listLinks()).toHaveLength(1);
    await server.kill();
    await resumedPi.runCommand("/rewind gc");
    expect(listLinks()).toEqual([]);
  });

  it("are not made for a path that .retraceignore names before the mirror has seen that", async () => {
    const { project, listLinks } = await startProject("wal");
    const pi = await startPi(project);
    await pi.runCommand("/rewind status");
    const excludeDatabase = async () => {
      await sleep(300);
      project.writeFiles({ ".retraceignore": "dev.db\n" });
    };
    await pi.sendPrompt("delete", excludeDatabase, callBash("rm dev.db"));
    expect([project.readFile("dev.db"), listLinks()]).toEqual([undefined, []]);
  });

  it("never hold a path that .retraceignore names", async () => {
    const { project, listLinks } = await startProject("wal");
    const pi = await startPi(project);
    await pi.sendPrompt("run a script", callBash("eval true"));
    expect(listLinks()).toHaveLength(1);
    project.writeFiles({ ".retraceignore": "dev.db\n" });
    await pi.sendPrompt("delete", callBash("rm dev.db"), callBash("eval true"));
    expect(listLinks()).toEqual([]);
  });

  it("are removed by /rewind gc all", async () => {
    const { project, listLinks } = await startProject("wal");
    const pi = await startPi(project);
    await pi.sendPrompt("delete", callBash("rm dev.db*"));
    expect(listLinks()).toHaveLength(1);
    await pi.runCommand("/rewind gc all", "Yes");
    expect(listLinks()).toEqual([]);
  });

  it("are not needed to name a server that still uses the deleted file", { tags: ["linux"] }, async () => {
    const { project, readNames, linksDirectory } = await startProject("wal");
    const pi = await startPi(project);
    await pi.sendPrompt("delete", callBash("rm dev.db*"));
    fs.rmSync(linksDirectory, { recursive: true });
    await pi.runCommand("/undo", "Restore");
    expect(pi.uiText).toContain("Restart the process that has dev.db open");
    expect(readNames()).toEqual(["a", "b"]);
  });
});
