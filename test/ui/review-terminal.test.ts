// The review screen in the real Pi.
import { describe, expect, it } from "vitest";
import { createProject, startTerminal } from "../harness/fixtures.ts";
import { HOST } from "../harness/host.ts";
import { callBash, callWrite } from "../harness/model.ts";
import { createFiles, createLines } from "../harness/project.ts";
import { HAS_TMUX } from "../harness/terminal.ts";

const WHEEL_DOWN = "\x1b[<65;60;18M";
const TOP = { 3: "top" };
const BOTTOM = { 25: "bottom" };

const getPath = (index) => `src/file${String(index).padStart(2, "0")}.ts`;

async function startWithEditedFiles(fileCount, options) {
  const project = createProject(createFiles(fileCount, (index) => [getPath(index), createLines(30)]));
  const terminal = await startTerminal(project, options);
  await terminal.sendPrompt("edit all", callBash("perl -pi -e 's/line 3$/top/; s/line 25/bottom/' src/*.ts"));
  const readFiles = () => Array.from({ length: fileCount }, (_, index) => project.readFile(getPath(index)));
  return { project, terminal, readFiles };
}

/** A line that is too wide would wrap, and push the title or the hints off the screen. */
async function expectWholeScreen(terminal, rowCount, title, expected) {
  const lines = (await terminal.waitForText(expected)).split("\n");
  expect([lines[0], lines.slice(rowCount - 2, rowCount).join()]).toEqual([
    expect.stringContaining(title),
    expect.stringContaining("esc cancel"),
  ]);
}

describe.runIf(HAS_TMUX)("in Pi's terminal", () => {
  it.each([
    [80, 24, "dark", "fullscreen"],
    [80, 24, "light", "regular"],
    [200, 50, "dark", "regular"],
    [200, 50, "light", "fullscreen"],
  ])(
    "%i×%i, %s, %s: keeps two files and one hunk of 50 files, and /redo reverses that",
    async (columns, rows, theme, tuiMode) => {
      const { terminal, readFiles } = await startWithEditedFiles(50, { columns, rows, theme, settings: { tuiMode } });
      const editedFiles = readFiles();
      await terminal.waitForText("50 files +100 −100 · /changes · /undo");
      await terminal.submitText("/changes");
      await expectWholeScreen(terminal, rows, "Changes of prompt 1", /1 of 50 files.*3 top/s);
      await terminal.pressKeys("PageDown", "PageDown", "PageDown");
      await expectWholeScreen(terminal, rows, "Changes of prompt 1", /─ ([2-9]|1\d) of 50 files/);
      await terminal.pressKeys("Enter");
      await terminal.waitForText("retrace: protecting");
      expect(readFiles()).toEqual(editedFiles);

      await terminal.submitText("/rewind 1");
      await expectWholeScreen(terminal, rows, "Restore the files too?", "→ Restore code and conversation");
      await terminal.pressKeys("Space", "End", "Space");
      await terminal.typeText("file07");
      await terminal.pressKeys("]", "]", "Space");
      await expectWholeScreen(terminal, rows, "Restore the files too?", "[~] M src/file07.ts");
      await terminal.pressKeys("Enter");
      await terminal.waitForText(
        /Restored 48 files.*file07\.ts \(some hunks\).*Kept:\n +src\/file00\.ts\n +src\/file49\.ts/s,
      );
      const expectedFiles = editedFiles.map((edited, index) =>
        [0, 49].includes(index) ? edited : createLines(30, index === 7 ? BOTTOM : {}),
      );
      expect(readFiles()).toEqual(expectedFiles);

      await terminal.pressKeys("C-u");
      await terminal.submitText("/redo");
      await expectWholeScreen(terminal, rows, "Reverse the last restore", "→ Restore 48 files");
      await terminal.pressKeys("Enter");
      await terminal.waitForText(/Done \(1\).*Restored 48 files\.\n/s);
      expect(readFiles()).toEqual(editedFiles);
    },
  );

  it("/changes reverts a hunk around the user's edit, and then shows and reverts what is left", async () => {
    const { project, terminal, readFiles } = await startWithEditedFiles(2);
    project.writeFiles({ [getPath(0)]: createLines(30, { ...TOP, ...BOTTOM, 12: "mine" }) });
    await terminal.submitText("/changes");
    await terminal.waitForText("hunk 1 of 2");
    await terminal.pressKeys("]", "Space", "Enter");
    await terminal.waitForText("file00.ts (some hunks)");
    const otherFile = createLines(30, { ...TOP, ...BOTTOM });
    expect(readFiles()).toEqual([createLines(30, { ...BOTTOM, 12: "mine" }), otherFile]);

    await terminal.submitText("/changes");
    await terminal.waitForText(/M src\/file00\.ts +\+1 −1/);
    await terminal.pressKeys("Space", "Enter");
    await terminal.waitForText("(•) merge");
    await terminal.pressKeys("Enter");
    await terminal.waitForText("merged with your edits");
    expect(readFiles()).toEqual([createLines(30, { 12: "mine" }), otherFile]);
  });

  it("/changes opens while a command runs, and stops the agent to revert", async () => {
    const project = createProject({ a: "0\n", b: "0\n" });
    const terminal = await startTerminal(project);
    terminal.model.script = [[callWrite("a", "1\n"), callWrite("b", "1\n")], callBash("sleep 30")];
    await terminal.submitText("work");
    await terminal.waitForText("$ sleep 30");
    await terminal.submitText("/changes");
    await terminal.waitForText("1 of 2 files");
    await terminal.pressKeys("Space", "Enter");
    await terminal.waitForText("→ Stop the agent and restore");
    await terminal.pressKeys("Enter");
    await terminal.waitForText("Restored 1 file");
    expect([project.readFile("a"), project.readFile("b")]).toEqual(["0\n", "1\n"]);
  });

  it("/changes reverts only the checked file after it has stopped a process that wrote another", async () => {
    const project = createProject({ a: createLines(30), b: "0\n" });
    const terminal = await startTerminal(project);
    const command = "(trap 'echo 1 > b; exit' TERM; sleep 20 & wait) >/dev/null 2>&1 &";
    await terminal.sendPrompt("serve", [
      callWrite("a", createLines(30, TOP)),
      callWrite("b", "1\n"),
      callBash(command),
    ]);
    // The first plan has a conflict for a, and nothing to do for b.
    project.writeFiles({ a: createLines(30, { ...TOP, 12: "mine" }), b: "0\n" });
    await terminal.submitText("/changes");
    await terminal.waitForText("1 of 2 files");
    await terminal.pressKeys("Space", "Enter");
    await terminal.waitForText("(•) merge");
    await terminal.pressKeys("Enter");
    await terminal.waitForText("Stop 1 process");
    await terminal.pressKeys("Down", "Enter");
    await terminal.waitForText("Stopped 1 process");
    expect([project.readFile("a"), project.readFile("b")]).toEqual([createLines(30, { 12: "mine" }), "1\n"]);
  });

  it("gives each conflict its own choice, and Enter alone keeps the user's lines", async () => {
    const { project, terminal, readFiles } = await startWithEditedFiles(3);
    project.writeFiles({
      [getPath(0)]: createLines(30, { ...TOP, ...BOTTOM, 12: "mine" }),
      [getPath(1)]: "mine\n",
      [getPath(2)]: "mine\n",
    });
    await terminal.submitText("/undo");
    await terminal.waitForText(/file00\.ts +merge\n.*file01\.ts +keep\n.*file02\.ts +keep\n/);
    await terminal.pressKeys("End", "Space");
    await terminal.waitForText(/\(•\) overwrite\n +- {2}1 mine/);
    await terminal.pressKeys("Enter");
    expect(await terminal.waitForText("Restored 2 files")).not.toMatch(/Warning: Restored/);
    expect(readFiles()).toEqual([createLines(30, { 12: "mine" }), "mine\n", createLines(30)]);
  });

  it("the picker opens on a change, compares two rows, marks reverted prompts and shows other branches", async () => {
    const terminal = await startTerminal(createProject({ a: "v0\n" }));
    for (const version of ["v1", "v2", "v3"])
      await terminal.sendPrompt(`write ${version}`, callWrite("a", `${version}\n`));
    await terminal.sendPrompt("only talk");
    await terminal.typeText("a draft");
    await terminal.pressKeys("M-r");
    await terminal.waitForText(/→ 3\. write v3 +\+1 −1/);
    await terminal.pressKeys("*", "Down");
    await terminal.waitForText(/- {2}1 v1\n \+ {2}1 v3/);
    await terminal.pressKeys("Escape");
    await terminal.waitForText(/─\n ?a draft/);

    await terminal.pressKeys("C-u");
    await terminal.submitText("/rewind 3");
    await terminal.waitForText("Restore the files too?");
    await terminal.pressKeys("Enter");
    await terminal.waitForText("Restored 1 file");
    await terminal.pressKeys("M-r");
    expect(await terminal.waitForText("→ 2. write v2")).not.toContain("write v3");
    await terminal.pressKeys("C-a");
    await terminal.waitForText(/3\. write v3 +\+1 −1 +other branch +reverted/);
  });

  it.skipIf(HOST === "legacy")("the mouse wheel scrolls the diff (current host)", async () => {
    const { terminal } = await startWithEditedFiles(9);
    await terminal.submitText("/changes");
    await terminal.waitForText("hunk 2 of 2");
    await terminal.typeText(WHEEL_DOWN.repeat(20));
    await terminal.waitForText(/[2-9] of 9 files/);
  });
});
