import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it } from "vitest";
import { createProject, startPi } from "../harness/fixtures.ts";
import { EXTENSION_PATH, formatShellCommand, getPiCommand } from "../harness/host.ts";
import { callBash, callTool, callWrite, formatWaitLoop } from "../harness/model.ts";
import { CODE_AND_CONVERSATION } from "../harness/pi.ts";
import { createFiles } from "../harness/project.ts";

describe.each(["on", "off"])("with the watcher %s", (watch) => {
  const env = { PI_RETRACE_WATCH: watch };

  it("rewinds files, modes, symlinks, directories and a reset of uncommitted work", { tags: ["posix"] }, async () => {
    const project = createProject({ "src/a.js": "a", "src/lib/b.js": "b", "run.sh": "run", "c.txt": "c" }).commitAll();
    project.writeFiles({ "c.txt": "uncommitted", "untracked.txt": "only copy" });
    const initialSnapshot = project.takeSnapshot();
    const pi = await startPi(project, { env });
    const { promptId, replyId } = await pi.sendPrompt(
      "delete files",
      callBash("git reset -q --hard; git clean -fdq"),
      [callBash("rm -r src; echo file > src; chmod +x run.sh; ln -s run.sh link"), callWrite("new/file.txt", "new")],
      callBash("rm c.txt; mkdir -p c.txt/empty"),
    );
    const finalSnapshot = project.takeSnapshot();
    await pi.navigateTree(promptId, CODE_AND_CONVERSATION);
    expect(project.takeSnapshot()).toEqual(initialSnapshot);
    await pi.navigateTree(replyId, CODE_AND_CONVERSATION);
    expect(project.takeSnapshot()).toEqual(finalSnapshot);
  });

  it("keeps the user's edits between commands, and the changes of the user's !command", async () => {
    const project = createProject({ "agent.txt": "0", "mine.txt": "0", "bang.txt": "0" });
    const pi = await startPi(project, { env });
    const saveUserEdit = () => sleep(50).then(() => project.writeFiles({ "mine.txt": "saved" }));
    const { promptId } = await pi.sendPrompt(
      "one",
      callBash("echo 1 > agent.txt"),
      saveUserEdit,
      callBash("echo 2 > agent.txt"),
    );
    await pi.sendRequest({ type: "bash", command: "printf bang > bang.txt" });
    await pi.sendPrompt("two", callBash("true"));
    await pi.navigateTree(promptId, CODE_AND_CONVERSATION);
    expect(["agent.txt", "mine.txt", "bang.txt"].map((path) => project.readFile(path))).toEqual(["0", "saved", "bang"]);
  });

  it("keeps another Pi's edit made while a command runs", async () => {
    const project = createProject({ "ours.txt": "0", "theirs.txt": "0" });
    const [pi, otherPi] = [await startPi(project, { env }), await startPi(project, { env })];
    const pendingPrompt = pi.sendPrompt("ours", callBash(`echo 1 > ours.txt; ${formatWaitLoop("../continue")}`));
    await expect.poll(() => project.readFile("ours.txt")).toBe("1\n");
    await otherPi.sendPrompt("theirs", callWrite("theirs.txt", "1"));
    project.writeFiles({ "../continue": "" });
    await pi.navigateTree((await pendingPrompt).promptId, CODE_AND_CONVERSATION);
    expect([project.readFile("ours.txt"), project.readFile("theirs.txt")]).toEqual(["0", "1"]);
  });
});

it("asks about changes made while commands of two Pis overlap", async () => {
  const project = createProject();
  const [pi, otherPi] = [await startPi(project), await startPi(project)];
  const otherPrompt = otherPi.sendPrompt(
    "theirs",
    callBash(`touch ../started; ${formatWaitLoop("ours")}; eval 'touch theirs'; ${formatWaitLoop("../continue")}`),
  );
  await expect.poll(() => project.readFile("../started")).toBe("");
  const { promptId } = await pi.sendPrompt("ours", callBash(`eval "touch ours"; ${formatWaitLoop("theirs")}`));
  project.writeFiles({ "../continue": "" });
  await otherPrompt;
  await pi.navigateTree(promptId, CODE_AND_CONVERSATION, "Keep");
  expect([project.readFile("theirs"), pi.dialogs[1]?.title]).toEqual(["", expect.stringMatching(/theirs.*another Pi/)]);
});

it("does not take the files that another Pi is still copying for its own", async () => {
  const project = createProject({ "source/a.txt": "0" });
  const [pi, otherPi] = [await startPi(project), await startPi(project)];
  const otherPrompt = otherPi.sendPrompt(
    "theirs",
    callBash(`touch ../started; ${formatWaitLoop("ours")}; cp -r source copy; ${formatWaitLoop("../continue")}`),
  );
  await expect.poll(() => project.readFile("../started")).toBe("");
  const { promptId } = await pi.sendPrompt("ours", callBash(`eval "touch ours"; ${formatWaitLoop("copy/a.txt")}`));
  project.writeFiles({ "../continue": "" });
  await otherPrompt;
  await pi.navigateTree(promptId, CODE_AND_CONVERSATION, "Keep");
  expect(project.readFile("copy/a.txt")).toBe("0");
  expect(pi.dialogs[1]?.title).toMatch(/copy\/a\.txt.*another Pi/);
});

it("tracks the directory that contains the session file, but not that file", async () => {
  const project = createProject({ "docs/a.txt": "0" });
  const pi = await startPi(project, { args: ["--session", "docs/chat.jsonl"] });
  await pi.sendPrompt("go", [callBash("echo 1 > docs/a.txt"), callBash("sleep 0.1")]);
  await pi.runCommand("/undo", "Restore");
  expect([project.readFile("docs/a.txt"), pi.uiText]).toEqual(["0", expect.stringContaining("Restored 1 file.")]);
});

it("reverts a subagent's edit with the parent's prompt", async () => {
  const project = createProject({ "a.txt": "0" });
  const pi = await startPi(project);
  const subagentCall = callBash(`${formatShellCommand(getPiCommand([EXTENSION_PATH], "-p", "edit it"))} < /dev/null`);
  const { promptId } = await pi.sendPrompt(
    "delegate",
    subagentCall,
    callWrite("a.txt", "by the child"),
    "The child is done.",
  );
  expect(project.readFile("a.txt")).toBe("by the child");
  await pi.navigateTree(promptId, CODE_AND_CONVERSATION, "Overwrite");
  expect(project.readFile("a.txt")).toBe("0");
});

it("treats a custom tool as a command", async () => {
  const project = createProject({ "a.txt": "0" });
  const toolExtension = join(project.baseDirectory, "tool.ts");
  writeFileSync(
    toolExtension,
    `import { writeFileSync } from "node:fs";
     export default (pi) => pi.registerTool({
       name: "generate", label: "", description: "", parameters: { type: "object", properties: {} },
       execute: async () => (writeFileSync("a.txt", "generated"), { content: [] }),
     });`,
  );
  const pi = await startPi(project, { extensions: [EXTENSION_PATH, toolExtension] });
  const { promptId } = await pi.sendPrompt("go", callTool("generate"));
  expect(project.readFile("a.txt")).toBe("generated");
  await pi.navigateTree(promptId, CODE_AND_CONVERSATION);
  expect(project.readFile("a.txt")).toBe("0");
});

it("names the command's commit, and leaves it when only the files are restored", async () => {
  const project = createProject({ "a.txt": "0" }).commitAll();
  const pi = await startPi(project);
  const { promptId } = await pi.sendPrompt("commit", callBash("echo 1 > a.txt; git commit -qam next"));
  const headCommit = project.runShell("git rev-parse HEAD");
  await pi.navigateTree(promptId, CODE_AND_CONVERSATION);
  expect(pi.dialogs.map(({ title }) => title)).toEqual([expect.stringContaining("git: 1 commit on")]);
  expect([project.readFile("a.txt"), project.runShell("git rev-parse HEAD")]).toEqual(["0", headCommit]);
});

it("records what a command changed before it was aborted", async () => {
  const project = createProject({ "a.txt": "0" });
  const pi = await startPi(project);
  const pendingPrompt = pi.sendPrompt("go", callBash("echo 1 > a.txt; sleep 60"));
  await expect.poll(() => project.readFile("a.txt")).toBe("1\n");
  await pi.sendRequest({ type: "abort" });
  await pendingPrompt;
  await pi.runCommand("/undo", "Restore");
  expect(project.readFile("a.txt")).toBe("0");
});

it("keeps the session file small when a command changes many files", async () => {
  const project = createProject(createFiles(600, (index) => [`many/${index}.txt`, `file ${index}`]));
  const initialSnapshot = project.takeSnapshot();
  const pi = await startPi(project);
  const { promptId, sessionFile } = await pi.sendPrompt("go", callBash("rm -r many"));
  await pi.navigateTree(promptId, CODE_AND_CONVERSATION);
  expect(project.takeSnapshot()).toEqual(initialSnapshot);
  expect(pi.uiText.split("\n").length).toBeLessThan(20);
  expect(readFileSync(sessionFile).length).toBeLessThan(10_000);
});

it("reports an invalid setting once, and captures only edits with PI_RETRACE_SHELL=off", async () => {
  const project = createProject({ "a.txt": "0", "b.txt": "0" });
  const pi = await startPi(project, { env: { PI_RETRACE_SHELL: "off", PI_RETRACE_KEEP_DAYS: "soon" } });
  expect(pi.uiText.match(/PI_RETRACE_KEEP_DAYS is "soon"/g)).toHaveLength(1);
  const { promptId } = await pi.sendPrompt("go", callBash("printf 1 > a.txt"), callWrite("b.txt", "1"));
  await pi.navigateTree(promptId, CODE_AND_CONVERSATION);
  expect([project.readFile("a.txt"), project.readFile("b.txt")]).toEqual(["1", "0"]);
});

describe("while the mirror is off", () => {
  const WARNING = "Changes by scripts and other tools are not captured: the shell setting is off.";
  const deleteByScript = callBash("eval 'rm a.txt'");
  const startWithoutMirror = () => startPi(createProject({ "a.txt": "0" }), { env: { PI_RETRACE_SHELL: "off" } });
  const getNotices = (pi) => pi.uiEvents.flatMap(({ method, message }) => (method === "notify" ? message : []));
  const countWarnings = (pi) => getNotices(pi).join("\n").split(WARNING).length - 1;

  it("warns that scripts are not captured where there is nothing to restore", async () => {
    const pi = await startWithoutMirror();
    const { promptId, replyId } = await pi.sendPrompt("go", deleteByScript);
    for (const command of ["/undo", "/rewind revert", "/rewind file a.txt", "/rewind 1"]) {
      await pi.runCommand(command);
      expect([command, countWarnings(pi)]).toEqual([command, 1]);
    }
    await pi.navigateTree(replyId);
    await pi.fork(promptId);
    await expect.poll(() => countWarnings(pi)).toBe(1);
  });

  it("warns in the preview and the report of each restore but a redo", async () => {
    const pi = await startWithoutMirror();
    const { promptId } = await pi.sendPrompt("go", deleteByScript, callWrite("b.txt", "1"));
    for (const command of ["/undo", "/rewind revert 1", "/rewind 1"]) {
      await pi.runCommand(command, "Restore");
      expect(pi.dialogs[0].title).toContain(WARNING);
      expect(getNotices(pi)).toContain(`Restored 1 file. /redo reverses this.\n  b.txt (removed)\n${WARNING}`);
      await pi.runCommand("/redo", "Restore");
      expect(pi.uiText).toContain("Restored 1 file");
      expect(pi.uiText).not.toContain(WARNING);
    }
    await pi.fork(promptId, "Restore code");
    await expect.poll(() => countWarnings(pi)).toBe(1);
    expect(getNotices(pi)).toContain("Restored 1 file. /redo reverses this.\n  b.txt (removed)");
  });
});
