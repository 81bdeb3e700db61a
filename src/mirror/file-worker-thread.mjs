// The thread of `FileWorker`.
// It ignores errors: the main thread examines such a path again, and reports them.
import { hash } from "node:crypto";
import { closeSync, lstatSync, openSync, readSync } from "node:fs";
import { parentPort } from "node:worker_threads";
import { readExactStats } from "../util/platform/inodes.mjs";

parentPort.on("message", (request) => (request.kind === "read" ? readFiles(request) : statFiles(request)));

function readFiles({ paths, sizes, buffer, flags }) {
  let offset = 0;
  const results = paths.map((path, index) => {
    const bytes = Buffer.from(buffer, offset, sizes[index]);
    offset += bytes.length;
    return readFile(path, bytes, flags);
  });
  parentPort.postMessage(results);
}

/** Returns a `FileResult`, or undefined unless `path` is a readable regular file that fills `bytes` exactly. */
function readFile(path, bytes, flags) {
  try {
    const stats = readExactStats(lstatSync, path);
    const statTimeMs = Date.now();
    if (!stats?.isFile() || stats.size !== bytes.length) return undefined;
    using stack = new DisposableStack();
    const fd = stack.adopt(openSync(path, flags), closeSync);
    if (readSync(fd, bytes) !== bytes.length) return undefined;
    const { mtimeMs, ctimeMs, birthtimeMs, ino, mode, nlink, uid, gid } = stats;
    return [hash("sha256", bytes), statTimeMs, mtimeMs, ctimeMs, birthtimeMs, ino, mode, nlink, uid, gid];
  } catch {
    return undefined;
  }
}

function statFiles({ directories }) {
  const numbers = [];
  for (const [prefix, names] of directories) for (const name of names) numbers.push(...readSignature(prefix + name));
  const response = Float64Array.from(numbers);
  parentPort.postMessage(response, [response.buffer]);
}

function readSignature(path) {
  try {
    const { size, mtimeMs, ctimeMs, ino, mode } = readExactStats(lstatSync, path);
    return [size, mtimeMs, ctimeMs, ino, mode];
  } catch {
    return [0, 0, 0, 0, 0];
  }
}
