// Decides when open databases get the hard links that let their processes outlive a deletion and a restore.
import { existsSync } from "node:fs";
import { listLinkDirectories } from "../store/database-links.ts";
import { PLATFORM } from "../util/platform/traits.ts";
import { TaskQueue } from "../util/scheduler.ts";
import type { AbsolutePath, WorkspacePath } from "../util/types.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** No method rejects: without a link a database is still captured and restored. */
export class DatabaseLinker {
  readonly #workspace: Workspace;
  readonly #queue = new TaskQueue();
  /** Finding out whether a file is open inspects every process, so scripts cause that only once a prompt. */
  readonly #checkedPaths = new Set<WorkspacePath>();

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  startPrompt(): Promise<void> {
    this.#checkedPaths.clear();
    return this.#enqueueIfLinked(async (links) =>
      links.removeUnusedLinks(this.#workspace.store.directory, (databasePath) => this.#isExcluded(databasePath)),
    );
  }

  /** For the databases that any script may delete. */
  linkOncePerPrompt(paths: WorkspacePath[]): Promise<void> {
    // Without /proc the inspection starts lsof, so it needs a sign that the database is open.
    const mayBeOpen = (path: WorkspacePath): boolean =>
      PLATFORM.hasLinuxKernel || existsSync(`${this.#workspace.toAbsolutePath(path)}-shm`);
    return this.linkDatabases(paths.filter((path) => !this.#checkedPaths.has(path) && mayBeOpen(path)));
  }

  /** Also waits for the earlier calls of this class, one of which may be linking the same paths. */
  linkDatabases(paths: WorkspacePath[]): Promise<void> {
    if (paths.length === 0) return this.#queue.waitUntilIdle();
    for (const path of paths) this.#checkedPaths.add(path);
    const absolutePaths = paths.map((path) => this.#workspace.toAbsolutePath(path));
    return this.#enqueueTask(async (links) => {
      // The mirror lists a database until its next refresh, although the user may have excluded it since the last one.
      const includedPaths = absolutePaths.filter((path) => !this.#isExcluded(path));
      await links.linkOpenDatabases(this.#workspace.store.directory, includedPaths);
    });
  }

  async close(): Promise<void> {
    await this.#queue.waitUntilIdle();
    await this.#enqueueIfLinked((links) => links.releaseLinks(this.#workspace.store.directory));
  }

  #isExcluded(databasePath: AbsolutePath): boolean {
    return this.#workspace.isRetraceignored(this.#workspace.toWorkspacePath(databasePath));
  }

  async #enqueueIfLinked(task: LinkTask): Promise<void> {
    const linkDirectories = await Promise.try(listLinkDirectories, this.#workspace.store.directory).catch(() => []);
    if (linkDirectories.length > 0) await this.#enqueueTask(task);
  }

  #enqueueTask(task: LinkTask): Promise<void> {
    return this.#queue
      .run(async () => task(await importLinkModule()))
      .catch((error: unknown) => this.#workspace.store.debugLog.write("databaseLinkFailed", { error: String(error) }));
  }
}

type LinkTask = (links: Awaited<ReturnType<typeof importLinkModule>>) => Promise<void>;

function importLinkModule() {
  return import("../workspace/sqlite-links.ts");
}
