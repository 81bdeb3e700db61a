// The thread of `BulkWriter`. It ignores errors: the main thread writes such a file itself, and reports them.
import { closeSync, fchmodSync, lstatSync, openSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { parentPort } from "node:worker_threads";
import { readExactStats } from "../util/platform/inodes.mjs";

parentPort.on("message", ({ writes, content, temporaryName }) => {
  let offset = 0;
  const results = writes.map((write) => {
    const bytes = content.subarray(offset, offset + write.size);
    offset += write.size;
    return writeFile(write, bytes, `${write.directory}/${temporaryName}`);
  });
  parentPort.postMessage(results);
});

/** Returns true if the file was written, and false if it is untouched. */
function writeFile({ path, directory, directoryInode, mode, expectedStat }, bytes, temporaryPath) {
  try {
    // An ancestor may have become a symlink since the main thread validated it.
    const directoryStats = readExactStats(lstatSync, directory);
    if (!directoryStats?.isDirectory() || directoryStats.ino !== directoryInode) return false;
    createFile(temporaryPath, bytes, mode);
    if (hasSignature(readExactStats(lstatSync, path), expectedStat)) {
      renameSync(temporaryPath, path);
      return true;
    }
  } catch {}
  try {
    rmSync(temporaryPath, { force: true });
  } catch {}
  return false;
}

function createFile(path, bytes, mode) {
  const fd = openSync(path, "wx", 0o600);
  try {
    writeFileSync(fd, bytes);
    fchmodSync(fd, mode);
  } finally {
    closeSync(fd);
  }
}

/** Without a `signature`, the path has to be absent. */
function hasSignature(stats, signature) {
  if (!stats || !signature) return stats === signature;
  return Object.keys(signature).every((field) => stats[field] === signature[field]);
}
