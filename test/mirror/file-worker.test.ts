import { randomBytes } from "node:crypto";
import { availableParallelism } from "node:os";
import { DatabaseSync } from "node:sqlite";
import { expect, it } from "vitest";
import { MIN_READ_AHEAD_COUNT } from "../../src/mirror/content-ingester.ts";
import { FILE_COUNT_PER_THREAD } from "../../src/mirror/stat-scan.ts";
import { readPathState } from "../../src/workspace/path-state.ts";
import { interceptFileSystem } from "../harness/faults.ts";
import { createProject, WINDOWS } from "../harness/fixtures.ts";
import { createFiles } from "../harness/project.ts";
import { beforeFirstWorkerRequest, breakWorkers, recordWorkerRequests } from "../harness/workers.ts";
import { createMirror, type MirrorFixture, waitUntilNotRacy } from "./mirror-fixture.ts";

const ordinaryFiles = createFiles(MIN_READ_AHEAD_COUNT, (index) => [`many/${index}`, `content ${index}`]);

/** Checks each file in the mirror against a read on the main thread, and returns their number. */
async function verifyFiles({ manager, workspace, store }: MirrorFixture): Promise<number> {
  const files = [...manager.mirror.tree.walk()].filter(([, entry]) => entry.kind === "file");
  for (const [path, entry] of files) {
    const { version, stats, bytes } = await readPathState(workspace.toAbsolutePath(path), workspace.maxFileBytes);
    expect([path, entry.version, entry.ino, entry.mtimeMs]).toEqual([path, version, stats.ino, stats.mtimeMs]);
    if (bytes) expect((await store.blobs.get(version.hash)).equals(bytes)).toBe(true);
  }
  return files.length;
}

it("gives the versions that the main thread would, without opening ordinary files there", async () => {
  const largeFiles = createFiles(4, (index) => [`large/${index}`, randomBytes(2 ** 20 * (index + 2))]);
  const project = createProject({ ...ordinaryFiles, ...largeFiles, empty: "" });
  if (!WINDOWS) project.runShell("ln -s empty link; chmod 751 many/1");
  using openDatabase = new DatabaseSync(project.resolvePath("open.db"));
  openDatabase.exec("PRAGMA journal_mode = WAL; CREATE TABLE rows (value)");
  {
    using closedDatabase = new DatabaseSync(project.resolvePath("closed.db"));
    closedDatabase.exec("CREATE TABLE rows (value)");
  }
  const mirror = createMirror(project);
  const openedPaths: string[] = [];
  const stop = interceptFileSystem((name, [path]) => name === "openSync" && openedPaths.push(String(path)));
  await mirror.manager.build().finally(stop);
  expect(openedPaths.filter((path) => path.includes("/many/"))).toEqual([]);
  expect(await verifyFiles(mirror)).toBe(MIN_READ_AHEAD_COUNT + (WINDOWS ? 7 : 8));
});

it("reads a file that changes or disappears after the walk", async () => {
  const project = createProject(ordinaryFiles);
  beforeFirstWorkerRequest(() => project.runShell("echo longer content > many/1; printf c > many/2; rm many/3"));
  const mirror = createMirror(project);
  await mirror.manager.build();
  expect(await verifyFiles(mirror)).toBe(MIN_READ_AHEAD_COUNT - 1);
});

it("reads on the main thread if the workers fail", async () => {
  const project = createProject(ordinaryFiles);
  breakWorkers();
  const mirror = createMirror(project);
  await mirror.manager.build();
  expect(await verifyFiles(mirror)).toBe(MIN_READ_AHEAD_COUNT);
});

it.skipIf(availableParallelism() < 2)(
  "scans a large tree with workers, or without them if they fail",
  { timeout: 600_000 },
  async () => {
    const fileCount = 2 * FILE_COUNT_PER_THREAD;
    const project = createProject(createFiles(fileCount, (index) => [`${index % 70}/${index}`, ""]));
    project.writeFiles({ "9/text": "old" });
    await waitUntilNotRacy();
    const mirror = createMirror(project, { shouldWatch: false });
    await mirror.manager.build();
    const requests = recordWorkerRequests();
    let lstatCount = 0;
    const stop = interceptFileSystem((name) => name === "lstatSync" && lstatCount++);
    const command = "touch -r 9/text ../time; printf new > 9/text; touch -r ../time 9/text; rm 69/69; echo a > 0/new";
    expect(await mirror.runCommand(command).finally(stop)).toEqual({
      "9/text": '"old" -> "new"',
      "69/69": '"" -> absent',
      "0/new": 'absent -> "a"',
    });
    expect(lstatCount).toBeLessThan(2 * fileCount - 500);
    // The command has two scans of all files. The main thread examines its own share, and few other paths.
    const workerPaths = requests
      .flatMap(({ directories }) => directories)
      .flatMap(([prefix, names]) => names.map((name) => prefix + name));
    expect(lstatCount - (2 * fileCount - workerPaths.length)).toBeLessThan(1000);

    // A worker takes the first batch of every scan, so only a worker can find this change.
    const path = mirror.workspace.toWorkspacePath(workerPaths.find((workerPath) => /\/\d+$/.test(workerPath)));
    expect(await mirror.runCommand(`printf w > ${path}`)).toEqual({ [path]: '"" -> "w"' });

    breakWorkers();
    expect(await mirror.runCommand("echo a > 1/1")).toEqual({ "1/1": '"" -> "a"' });
  },
);
