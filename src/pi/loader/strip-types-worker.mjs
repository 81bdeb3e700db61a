// Strips the types from the extension's sources. It is plain JavaScript, because a worker cannot load TypeScript from
// under node_modules, and it is a worker, because the stripper takes about 50 MB that are freed only with its thread.
import { readFileSync } from "node:fs";
import { stripTypeScriptTypes } from "node:module";
import { join } from "node:path";
import { parentPort, workerData } from "node:worker_threads";

const { sourceDirectory, relativePaths } = workerData;
const stripFile = (relativePath) =>
  new TextEncoder().encode(stripTypeScriptTypes(readFileSync(join(sourceDirectory, relativePath), "utf8")));
parentPort.postMessage(
  Object.fromEntries(relativePaths.map((relativePath) => [relativePath, stripFile(relativePath)])),
);
