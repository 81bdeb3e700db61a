import { expect, it } from "vitest";
import { Store } from "../../../src/store/store.ts";
import { createEngine, createProject } from "../../harness/fixtures.ts";
import { createFiles } from "../../harness/project.ts";
import { overrideTraits, wrapFunction } from "./models.ts";

it("without /proc, a crashed instance is found although a live process has its pid", () => {
  overrideTraits({ hasLinuxKernel: false });
  const project = createProject();
  const [crashed, observer] = [new Store(project.storeDirectory), new Store(project.storeDirectory)];
  crashed.journalFiles.create(crashed.instanceId, project.directory);
  expect(observer.journalFiles.listAbandoned([project.directory])).toEqual([]);
  // The kernel does this when a process dies. The pid in the instance id is that of this live process.
  crashed.instanceLocks.release(crashed.instanceId);
  expect(observer.journalFiles.listAbandoned([project.directory])).toMatchObject([{ instanceId: crashed.instanceId }]);
});

// On macOS each fsync is an F_FULLFSYNC, which waits for the drive.
it("the number of fsync calls of a capture and a restore does not follow the number of files", async () => {
  const project = createProject(createFiles(200, (index) => [`${index}`, `old ${index}`]));
  const engine = createEngine(project);
  let flushCount = 0;
  const countFlush = (flush, ...args) => ++flushCount && flush(...args);
  for (const name of ["fsync", "fsyncSync"]) wrapFunction(name, countFlush);

  await engine.runTool(() => project.writeFiles(createFiles(200, (index) => [`${index}`, `new ${index}`])));
  expect((await engine.restore()).record.changes).toHaveLength(200);
  expect(flushCount).toSatisfy((count) => count > 0 && count <= 40);
});
