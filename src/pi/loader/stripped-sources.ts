// The extension's sources as JavaScript, cached in the directory for temporary files.
import { hash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { closeSync, fstatSync, openSync, readdirSync, readFileSync, statSync } from "node:fs";
import { rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { Worker } from "node:worker_threads";

export interface StrippedSources {
  /** Changes with any source file. */
  signature: string;
  /** By path relative to the source directory, in native form. Unlike strings, bytes are deserialized without decoding. */
  codeByPath: Record<string, Uint8Array>;
}

export class SourceCache {
  readonly #sourceDirectory: string;
  readonly #relativePaths: string[];
  readonly #signature: string;
  readonly #cachePath: string;

  constructor(sourceDirectory: string) {
    this.#sourceDirectory = sourceDirectory;
    const names = readdirSync(sourceDirectory, { recursive: true, encoding: "utf8" });
    this.#relativePaths = names.filter((name) => name.endsWith(".ts"));
    const fileSignatures = this.#relativePaths.map(
      (path) => `${path}:${statSync(join(sourceDirectory, path)).ctimeMs}`,
    );
    this.#signature = hash("sha256", fileSignatures.join()).slice(0, 16);
    const installId = hash("sha256", `${process.getuid?.()}:${sourceDirectory}`).slice(0, 16);
    this.#cachePath = join(tmpdir(), `pi-retrace-${installId}.cache`);
  }

  /** Returns undefined if the cache is missing, outdated or corrupt, or if another user could have written it. */
  read(): StrippedSources | undefined {
    try {
      using stack = new DisposableStack();
      const fd = stack.adopt(openSync(this.#cachePath, "r"), closeSync);
      const { uid, mode } = fstatSync(fd);
      if (process.getuid && (uid !== process.getuid() || (mode & 0o022) !== 0)) return undefined;
      const sources: StrippedSources = deserialize(readFileSync(fd));
      return sources.signature === this.#signature ? sources : undefined;
    } catch {
      return undefined;
    }
  }

  /** Strips the sources, and caches them if it can. */
  async build(): Promise<StrippedSources> {
    const worker = new Worker(join(this.#sourceDirectory, "pi", "loader", "strip-types-worker.mjs"), {
      workerData: { sourceDirectory: this.#sourceDirectory, relativePaths: this.#relativePaths },
      // Node warns that `stripTypeScriptTypes` is experimental, which would garble Pi's screen.
      execArgv: ["--no-warnings"],
    });
    const [codeByPath] = await once(worker, "message");
    const sources: StrippedSources = { signature: this.#signature, codeByPath };
    await writePrivately(this.#cachePath, serialize(sources)).catch(() => undefined);
    return sources;
  }
}

/** The temporary file is created exclusively, because other users can create symlinks in the same directory. */
async function writePrivately(path: string, bytes: Buffer): Promise<void> {
  const temporaryPath = `${path}.${randomUUID()}`;
  try {
    await writeFile(temporaryPath, bytes, { flag: "wx", mode: 0o600 });
    await rename(temporaryPath, path);
  } finally {
    await rm(temporaryPath, { force: true });
  }
}
