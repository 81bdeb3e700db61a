import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import * as fs from "node:fs";
import { join } from "node:path";
import { describe, expect, it, onTestFinished } from "vitest";
import { JournalFiles } from "../../src/store/journal-files.ts";
import { getLockState } from "../../src/util/file-lock.ts";
import { createSystemError, interceptFileSystem } from "../harness/faults.ts";
import { StoreFixture, setAge } from "./store-fixture.ts";

const STORE_MODULE_URL = new URL("../../src/store/store.ts", import.meta.url).href;
const UNSHARE = ["unshare", "--pid", "--fork", "--mount-proc"];
const CAN_UNSHARE = spawnSync(UNSHARE[0], [...UNSHARE.slice(1), "true"]).status === 0;

/** Starts a process with an open instance. When its input ends, it exits without closing the instance. */
async function startInstanceProcess(storeDirectory: string, commandPrefix: string[] = []) {
  const script = `
    const store = new (await import(${JSON.stringify(STORE_MODULE_URL)})).Store(process.argv[1]);
    await store.register(undefined, "/workspace");
    process.stdout.write(store.instanceId);
    process.stdin.resume().on("end", () => process.exit(store.isInstanceAlive(store.instanceId) ? 0 : 1));`;
  const [program, ...args] = [...commandPrefix, process.execPath, "--input-type=module", "-e", script, storeDirectory];
  const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
  onTestFinished(() => void child.stdin.end());
  const [instanceId] = await once(child.stdout, "data");
  return { child, instanceId: String(instanceId) };
}

describe("an instance", () => {
  it("is alive until its process is killed", async () => {
    const { directory, store } = new StoreFixture();
    const { child, instanceId } = await startInstanceProcess(directory);
    expect([store.isInstanceAlive(instanceId), store.journalFiles.listAbandoned(["/workspace"])]).toEqual([true, []]);
    child.kill("SIGKILL");
    await once(child, "exit");
    expect(store.isInstanceAlive(instanceId)).toBe(false);
    expect(store.journalFiles.listAbandoned(["/workspace"])).toMatchObject([{ instanceId }]);
  });

  it.skipIf(!CAN_UNSHARE)("differs from another with pid 1 in its own namespace (Linux, as root)", async () => {
    const { directory, store } = new StoreFixture();
    const instances = [await startInstanceProcess(directory, UNSHARE), await startInstanceProcess(directory, UNSHARE)];
    expect(instances.map(({ instanceId }) => instanceId.split("-")[0])).toEqual(["1", "1"]);
    instances[0].child.stdin.end();
    expect(await once(instances[0].child, "exit")).toEqual([0, null]);
    expect(instances.map(({ instanceId }) => store.isInstanceAlive(instanceId))).toEqual([false, true]);
  });

  it("ends when it is closed, while others in its process stay alive", async () => {
    const fixture = new StoreFixture();
    const stores = [fixture.openStore(), fixture.openStore()];
    for (const store of stores) await store.register(undefined, "/workspace");
    stores[0].close(true);
    expect(stores.map(({ instanceId }) => fixture.store.isInstanceAlive(instanceId))).toEqual([false, true]);
    expect(fixture.store.journalFiles.listAbandoned(["/workspace"])).toHaveLength(1);
  });

  it("has ended if its lock is free, although its pid is in use", () => {
    const fixture = new StoreFixture();
    const instanceId = fixture.openStore().instanceId;
    fixture.writeFile(`locks/${instanceId}.lock`, "");
    expect(fixture.store.isInstanceAlive(instanceId)).toBe(false);
  });

  it("of another kernel counts as alive, unless it started before this kernel booted", () => {
    const fixture = new StoreFixture();
    const instanceId = "1-1-1000-abcd-00000000";
    const lockPath = fixture.writeFile(`locks/${instanceId}.lock`, "");
    expect(fixture.store.isInstanceAlive(instanceId)).toBe(true);
    setAge(lockPath, 10_000);
    expect(fixture.store.isInstanceAlive(instanceId)).toBe(false);
  });

  it("counts as alive if its lock cannot be tested", () => {
    const { directory, store } = new StoreFixture();
    fs.mkdirSync(join(directory, "locks", "99999999-1-1000-abcd.lock"), { recursive: true });
    expect(store.isInstanceAlive("99999999-1-1000-abcd")).toBe(true);
  });

  it("takes its lock again after the store was deleted", { tags: ["posix"] }, async () => {
    const { directory, store } = new StoreFixture();
    await store.register(undefined, "/workspace");
    fs.rmSync(directory, { recursive: true });
    store.journalFiles.append(store.instanceId, {});
    expect(getLockState(store.instanceLocks.getPath(store.instanceId))).toBe("held");
  });
});

describe("journals", () => {
  it("are listed as abandoned only for their workspace, also in format 1", async () => {
    const fixture = new StoreFixture();
    await fixture.store.register(undefined, "/a");
    fixture.store.close(true);
    fixture.writeFile("journals/99999999-1-1000-abc.open", '\n{"id":"x","root":"/b"}\n');
    const journalFiles = new JournalFiles(fixture.directory);
    const listIds = (root: string) => journalFiles.listAbandoned([root]).map(({ instanceId }) => instanceId);
    expect(["/a", "/b", "/c"].map(listIds)).toEqual([[fixture.store.instanceId], ["99999999-1-1000-abc"], []]);
  });

  it("of an ended instance can be continued and closed by another", async () => {
    const fixture = new StoreFixture();
    const { instanceId } = fixture.store;
    await fixture.store.register(undefined, "/a");
    await fixture.store.journalFiles.appendDurably(instanceId, { state: "open" });
    fixture.store.close(true);
    const { journalFiles } = fixture.openStore();
    const [journal] = journalFiles.listAbandoned(["/a"]);
    fs.appendFileSync(journal.path, '{"truncated');
    journalFiles.append(instanceId, { state: "done" });
    journalFiles.close(instanceId);
    expect(journalFiles.list()).toMatchObject([{ instanceId, isOpen: false }]);
    expect((await journalFiles.read(journal)).entries).toEqual([{ state: "open" }, undefined, { state: "done" }]);
  });

  it("reject a durable entry that cannot be flushed", async () => {
    const { store } = new StoreFixture();
    const stopIntercepting = interceptFileSystem((name) => {
      if (name === "fsync") throw createSystemError("EIO", "fsync");
    });
    const appended = store.journalFiles.appendDurably(store.instanceId, {}).finally(stopIntercepting);
    await expect(appended).rejects.toThrow("EIO");
  });
});
