import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { describe, expect, it } from "vitest";
import { FILE_COUNT_PER_WORKER } from "../../src/restore/bulk-writer.ts";
import { createProject, startPi } from "../harness/fixtures.ts";
import { EXTENSION_PATH, HOST } from "../harness/host.ts";
import { callBash, callTool, callWrite } from "../harness/model.ts";
import { CODE_AND_CONVERSATION, CONVERSATION_ONLY } from "../harness/pi.ts";
import { createFiles, type Project } from "../harness/project.ts";

const KILL_STATEMENT = 'process.kill(process.pid, "SIGKILL")';

/** Writes an extension that runs `statement` before each call of `fs[functionName]` on a path that ends in `pathSuffix`. */
function createFaultExtension(project: Project, functionName: string, pathSuffix: string, statement: string): string {
  const source = `import fs from "node:fs";
    import { syncBuiltinESMExports } from "node:module";
    const original = fs.${functionName};
    fs.${functionName} = (...args) => {
      if (args.some((arg) => String(arg).endsWith("${pathSuffix}"))) ${statement};
      return original(...args);
    };
    syncBuiltinESMExports();
    export default () => {};`;
  project.writeFiles({ "../fault.ts": source });
  return project.resolvePath("../fault.ts");
}

describe("after a kill", () => {
  it("the interrupted command is recorded as ambiguous when the session resumes", async () => {
    const project = createProject({ "a.txt": "0", "b.txt": "0" });
    const killedPi = await startPi(project);
    const { sessionFile } = await killedPi.sendPrompt("talk");
    const promptRejection = expect(
      killedPi.sendPrompt("go", callBash("rm b.txt; echo 1 > a.txt; sleep 5")),
    ).rejects.toThrow("exited");
    await expect.poll(() => project.readFile("a.txt")).toBe("1\n");
    await killedPi.kill();
    await promptRejection;

    const pi = await startPi(project, { args: ["--session", sessionFile] });
    await pi.runCommand("/undo", "Restore", "Overwrite");
    expect(pi.dialogs[1]?.title).toContain("found after Pi was killed");
    expect([project.readFile("a.txt"), project.readFile("b.txt")]).toEqual(["0", "0"]);
  });

  it("an interrupted restore is reported, finished without temporary files, and reversed by /redo", async () => {
    const project = createProject(createFiles(10, (index) => [`${index}.txt`, `old ${index}`]));
    const initialSnapshot = project.takeSnapshot();
    const killedPi = await startPi(project, {
      extensions: [createFaultExtension(project, "renameSync", "5.txt", KILL_STATEMENT), EXTENSION_PATH],
    });
    const { sessionFile } = await killedPi.sendPrompt("go", callBash('for f in *.txt; do echo new > "$f"; done'));
    const finalSnapshot = project.takeSnapshot();
    await expect(killedPi.runCommand("/undo", "Restore")).rejects.toThrow("exited");
    // Files are written in the order of their blobs in the store, so any of the others may be restored by now.
    expect(project.readFile("5.txt")).toBe("new\n");
    expect(Object.keys(project.takeSnapshot())).toContainEqual(expect.stringContaining(".retrace-"));

    const pi = await startPi(project, { args: ["--session", sessionFile] });
    expect(pi.uiText).toContain("Run /rewind recover");
    await pi.runCommand("/rewind recover", "Finish");
    expect(project.takeSnapshot()).toEqual(initialSnapshot);
    await pi.runCommand("/redo", "Restore");
    expect(project.takeSnapshot()).toEqual(finalSnapshot);
  });

  it("a restore that is interrupted on its worker threads is finished without temporary files", async () => {
    const project = createProject(createFiles(2 * FILE_COUNT_PER_WORKER, (index) => [`${index}.txt`, `old ${index}`]));
    const initialSnapshot = project.takeSnapshot();
    // The fourth batch belongs to the second worker, if there is one. The kill leaves that worker's temporary file.
    const source = `import { writeFileSync } from "node:fs";
      import { Worker } from "node:worker_threads";
      const { postMessage } = Worker.prototype;
      let batchCount = 0;
      Worker.prototype.postMessage = function (request, transferList) {
        if (!request.writes?.length || ++batchCount < 4) return postMessage.call(this, request, transferList);
        writeFileSync(request.temporaryName, "");
        ${KILL_STATEMENT};
      };
      export default () => {};`;
    project.writeFiles({ "../fault.ts": source });
    const killedPi = await startPi(project, { extensions: [project.resolvePath("../fault.ts"), EXTENSION_PATH] });
    const { sessionFile } = await killedPi.sendPrompt("go", callBash("rm *.txt"));
    await expect(killedPi.runCommand("/undo", "Restore")).rejects.toThrow("exited");
    expect(Object.keys(project.takeSnapshot()).length).toSatisfy((count) => count > 1 && count < FILE_COUNT_PER_WORKER);

    const pi = await startPi(project, { args: ["--session", sessionFile] });
    await pi.runCommand("/rewind recover", "Finish");
    expect(project.takeSnapshot()).toEqual(initialSnapshot);
    await pi.runCommand("/redo", "Restore");
    expect(project.takeSnapshot()).toEqual({});
  });

  it("a file that the user kept does not count as reverted once the restore is recovered", async () => {
    const project = createProject({ "a.txt": "old", "b.txt": "old", "kept.txt": "old" });
    const killedPi = await startPi(project, {
      extensions: [createFaultExtension(project, "renameSync", "b.txt", KILL_STATEMENT), EXTENSION_PATH],
    });
    const paths = ["a.txt", "b.txt", "kept.txt"];
    const { sessionFile } = await killedPi.sendPrompt(
      "go",
      paths.map((path) => callWrite(path, "new")),
    );
    project.writeFiles({ "kept.txt": "user" });
    await expect(killedPi.runCommand("/rewind revert", "1. go", "Restore", "Keep")).rejects.toThrow("exited");

    const pi = await startPi(project, { args: ["--session", sessionFile] });
    await pi.runCommand("/rewind recover", "Finish");
    expect(paths.map((path) => project.readFile(path))).toEqual(["old", "old", "user"]);
    await pi.runCommand("/undo", "Restore", "Overwrite");
    expect(project.readFile("kept.txt")).toBe("old");
  });

  it.each([
    ["a rename", "mv a.txt b.txt; echo agent >> b.txt", "unlinkSync", "b.txt"],
    ["a change of kind", "rm a.txt; mkdir a.txt; echo agent > a.txt/b.txt", "rmdirSync", "a.txt"],
  ])("half of %s is finished, and reversed by /redo", async (_title, command, functionName, pathSuffix) => {
    const project = createProject({ "a.txt": "old\n" });
    const initialSnapshot = project.takeSnapshot();
    const killedPi = await startPi(project, {
      extensions: [createFaultExtension(project, functionName, pathSuffix, KILL_STATEMENT), EXTENSION_PATH],
    });
    const { sessionFile } = await killedPi.sendPrompt("go", callBash(command));
    const finalSnapshot = project.takeSnapshot();
    await expect(killedPi.runCommand("/undo", "Restore")).rejects.toThrow("exited");

    const pi = await startPi(project, { args: ["--session", sessionFile] });
    await pi.runCommand("/rewind recover", "Finish");
    expect(project.takeSnapshot()).toEqual(initialSnapshot);
    await pi.runCommand("/redo", "Restore");
    expect(project.takeSnapshot()).toEqual(finalSnapshot);
  });
});

describe("/redo restores the content that Overwrite replaced", () => {
  async function overwriteWithFault(functionName: string, pathSuffix: string, statement: string) {
    const project = createProject({ "a.txt": "old", "b.txt": "old" });
    const faultExtension = createFaultExtension(project, functionName, pathSuffix, statement);
    const pi = await startPi(project, { extensions: [faultExtension, EXTENSION_PATH] });
    const { sessionFile } = await pi.sendPrompt("go", [callWrite("a.txt", "new"), callWrite("b.txt", "new")]);
    project.writeFiles({ "a.txt": "mine" });
    await Promise.allSettled([pi.runCommand("/undo", "Restore", "Overwrite")]);
    expect(project.readFile("a.txt")).toBe("old");
    await pi.quit();
    return { project, sessionFile, uiText: pi.uiText };
  }

  async function expectRedoRestoresUserEdit(project: Project, sessionFile: string) {
    const pi = await startPi(project, { args: ["--session", sessionFile] });
    await pi.runCommand("/rewind recover", "Finish", "Keep");
    await pi.runCommand("/redo", "Restore", "Overwrite");
    expect(project.readFile("a.txt")).toBe("mine");
  }

  it("if the file was edited again after a kill", async () => {
    const { project, sessionFile } = await overwriteWithFault("renameSync", "b.txt", KILL_STATEMENT);
    project.writeFiles({ "a.txt": "edited again" });
    await expectRedoRestoresUserEdit(project, sessionFile);
  });

  it("if the restore was finished in a session that was never saved", async () => {
    const { project, sessionFile } = await overwriteWithFault("renameSync", "b.txt", KILL_STATEMENT);
    const unsavedPi = await startPi(project);
    await unsavedPi.runCommand("/rewind recover", "Finish");
    await unsavedPi.quit();
    await expectRedoRestoresUserEdit(project, sessionFile);
  });

  it("if the session file could not be written", async () => {
    const diskFullStatement = `if (args[1].includes('"restore"')) throw new Error("disk full")`;
    const { project, sessionFile, uiText } = await overwriteWithFault("appendFileSync", ".jsonl", diskFullStatement);
    expect(uiText).toMatch(/cannot be written \(disk full\).*Restored 2 files/s);
    await expectRedoRestoresUserEdit(project, sessionFile);
  });
});

describe("no false result", () => {
  it("a /redo that restores no file does not move the conversation", async () => {
    const project = createProject({ "a.txt": "old" });
    const pi = await startPi(project);
    await pi.sendPrompt("first");
    const { promptId, replyId } = await pi.sendPrompt("second", callWrite("a.txt", "new"));
    await pi.navigateTree(promptId, CODE_AND_CONVERSATION);
    project.writeFiles({ "a.txt": "user" });
    await pi.runCommand("/redo", "Restore", "Keep those files");
    expect(project.readFile("a.txt")).toBe("user");
    expect((await pi.getPosition()).replyId).not.toBe(replyId);
  });

  it("the menu offers no restore of code once the store is gone", async () => {
    const project = createProject({ "a.txt": "old" });
    const pi = await startPi(project, { env: { PI_RETRACE_SHELL: "0" } });
    const { promptId } = await pi.sendPrompt("go", callWrite("a.txt", "new"));
    project.deleteStore();
    await pi.navigateTree(promptId);
    expect(pi.dialogs[0].title).toContain("a.txt");
    expect(pi.dialogs[0].options).toEqual([CONVERSATION_ONLY, "Cancel"]);
  });

  it("a failure of a fork's restore, which runs during the shutdown, is shown", async () => {
    const project = createProject({ "a.txt": "old" });
    const failJournalWrite = `if (args[1].includes('"restore"')) throw new Error("disk full")`;
    const faultExtension = createFaultExtension(project, "appendFileSync", ".open", failJournalWrite);
    const pi = await startPi(project, { extensions: [faultExtension, EXTENSION_PATH] });
    await pi.sendPrompt("talk");
    const { promptId } = await pi.sendPrompt("go", callWrite("a.txt", "new"));
    await pi.fork(promptId, "Restore code");
    await expect.poll(() => pi.uiText).toMatch(/journal entry cannot be written: disk full/);
    expect(project.readFile("a.txt")).toBe("new");
  });

  it("undo_files moves past a batch that it had to skip", async () => {
    const project = createProject({ "a.txt": "old", "../outside.txt": "old" });
    const pi = await startPi(project);
    const writes = [callWrite("a.txt", "new"), callWrite(project.resolvePath("../outside.txt"), "new")];
    await pi.sendPrompt("go", ...writes, callTool("undo_files"), callTool("undo_files"));
    expect([project.readFile("a.txt"), project.readFile("../outside.txt")]).toEqual(["old", "new"]);
  });

  it.runIf(HOST === "current")('undo_files is usable with codemode.mode "only" (current host)', async () => {
    const settings = JSON.stringify({ defaultTools: ["+codemode"], codemode: { mode: "only" } });
    const project = createProject({ "a.txt": "old", "../home/agent/settings.json": settings });
    const pi = await startPi(project);
    await pi.sendPrompt("go", callTool("codemode", { code: 'await tools.write({ path: "a.txt", content: "new" })' }));
    expect(project.readFile("a.txt")).toBe("new");
    expect(JSON.parse(pi.model.lastRequest).tools.map((tool) => tool.function.name)).toContain("undo_files");
    await pi.sendPrompt("undo", callTool("undo_files"));
    expect(project.readFile("a.txt")).toBe("old");
  });
});

describe("after a store failure", () => {
  it("warns and lets the agent work if the store cannot be created", async () => {
    const project = createProject({ "a.txt": "0", "../file": "" });
    const pi = await startPi(project, { env: { PI_RETRACE_DIR: join(project.baseDirectory, "file", "store") } });
    await expect.poll(() => pi.uiText).toContain("cannot use its store");
    const { promptId } = await pi.sendPrompt("go", callWrite("a.txt", "1"), callBash("echo 1 > b.txt"));
    await pi.navigateTree(promptId, CODE_AND_CONVERSATION);
    expect(pi.uiText).toMatch(/a\.txt.*not stored/);
    expect([project.readFile("a.txt"), project.readFile("b.txt")]).toEqual(["1", "1\n"]);
  });

  it("names the file of a corrupt blob in the menu, and restores the other files", async () => {
    const project = createProject({ "a.txt": "old a", "b.txt": "old b" });
    // The mirror would hold an intact copy.
    const pi = await startPi(project, { env: { PI_RETRACE_SHELL: "0" } });
    const { promptId } = await pi.sendPrompt("go", [callWrite("a.txt", "new a"), callWrite("b.txt", "new b")]);
    writeFileSync(project.getBlobPath("old a"), "OLD A");
    await pi.navigateTree(promptId, CODE_AND_CONVERSATION);
    expect(pi.dialogs[0]?.title).toMatch(/a\.txt.*missing or corrupt/);
    expect([project.readFile("a.txt"), project.readFile("b.txt")]).toEqual(["new a", "old b"]);
  });

  it("continues to capture after the store is deleted, or cleared by gc all", async () => {
    const project = createProject({ "a.txt": "a", "b.txt": "b" });
    const pi = await startPi(project);
    await pi.sendPrompt("warm up", callBash("echo c > c.txt"));
    for (const clearStore of [() => project.deleteStore(), () => pi.runCommand("/rewind gc all", "Yes")]) {
      await clearStore();
      expect(existsSync(project.getBlobPath("c\n"))).toBe(false);
      const snapshot = project.takeSnapshot();
      await pi.sendPrompt("go", callBash("rm *.txt"));
      await pi.runCommand("/undo", "Restore");
      expect(project.takeSnapshot()).toEqual(snapshot);
    }
  });

  it("gc keeps the blobs of a session in a custom directory, and deletes them once the session is deleted", async () => {
    const project = createProject({ "a.txt": "old" });
    // Without a mirror, whose build can overlap with the deletion and pack the content, the blob is always a loose one.
    const firstPi = await startPi(project, { args: ["--session-dir", "chats"], env: { PI_RETRACE_SHELL: "off" } });
    await firstPi.sendPrompt("talk");
    project.deleteStore();
    const position = await firstPi.sendPrompt("go", callWrite("a.txt", "new"));
    const sessionFile = resolve(project.directory, position.sessionFile);
    await firstPi.quit();
    project.directory = createProject().directory;
    const pi = await startPi(project, { env: { PI_RETRACE_KEEP_DAYS: "0" } });
    await pi.runCommand("/rewind gc");
    expect(existsSync(project.getBlobPath("old"))).toBe(true);
    rmSync(sessionFile);
    await pi.runCommand("/rewind gc");
    expect(existsSync(project.getBlobPath("old"))).toBe(false);
  });
});

it("skips records that are corrupt, unsafe or of a newer format, with one warning", async () => {
  const names = ["good", "newer", "corrupt", "traversal", "git"];
  const project = createProject(Object.fromEntries(names.map((name) => [name, "old"])));
  const firstPi = await startPi(project);
  const { promptId, sessionFile } = await firstPi.sendPrompt("go", ...names.map((name) => callWrite(name, "new")));
  await firstPi.quit();
  const corruptLine = (line: string) =>
    (line.includes('"path":"newer"') ? line.replace('"format":2', '"format":3') : line)
      .replace('"path":"corrupt","before"', '"path":"corrupt","b"')
      .replace('"path":"traversal","before"', '"path":"../traversal","before"')
      .replace('"path":"git","before"', '"path":".git/hooks/pre-commit","before"');
  writeFileSync(sessionFile, readFileSync(sessionFile, "utf8").split("\n").map(corruptLine).join("\n"));

  const pi = await startPi(project, { args: ["--session", sessionFile] });
  await pi.navigateTree(promptId, CODE_AND_CONVERSATION, "Overwrite");
  expect(pi.uiText.match(/Skipped 4 records/g)).toHaveLength(1);
  expect(names.map((name) => project.readFile(name))).toEqual(["old", "new", "new", "new", "new"]);
  expect([project.readFile("../traversal"), project.readFile(".git/hooks/pre-commit")]).toEqual([undefined, undefined]);
});
