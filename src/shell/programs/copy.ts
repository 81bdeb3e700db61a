import { posix, resolve } from "node:path";
import { toForwardSlashes } from "../../util/platform/paths.ts";
import { PLATFORM } from "../../util/platform/traits.ts";
import { type Access, declareField, declarePath, declareResolvedPath, resolveOperand } from "../declare-path.ts";
import { getPathType, isHardLinked, mayContainLinks, readDirectory, readStats } from "../file-system.ts";
import { isOutputDevice, toNativePath } from "../native-path.ts";
import { createField, type Field } from "../words/expand.ts";
import { addUnlistedCommand, type Invocation } from "./invocation.ts";
import { getOptionValues, hasOption, type ParsedArguments, parseReadings } from "./options.ts";

interface Destination {
  shellPath: string;
  isUpperBound: boolean;
  /** Set if it receives one entry of the source, and not the source itself. */
  entryName?: string;
}

interface Target extends Destination {
  isDirectory: boolean | undefined;
}

function getBaseName(shellPath: string): string {
  return posix.basename(toForwardSlashes(shellPath));
}

/** Returns whether the sources go into `target` rather than onto it, or undefined if either is possible. */
function isTargetDirectory(invocation: Invocation, reading: ParsedArguments, target: string): boolean | undefined {
  if (hasOption(reading, "-T --no-target-directory") || isOutputDevice(target)) return false;
  const followsSymlink = invocation.program !== "ln" || !hasOption(reading, "-n -h --no-dereference");
  const absolutePath = resolveOperand(invocation, target, followsSymlink);
  const type = absolutePath === undefined ? "uncertain" : getPathType(invocation.analysis, absolutePath);
  return type === "uncertain" ? undefined : type === "directory";
}

/** Returns true if `source` is a regular file with one name, so that no link can arrive with it. */
function isPlainFile(invocation: Invocation, source: string): boolean {
  const { analysis } = invocation;
  const absolutePath = resolveOperand(invocation, source, false);
  if (absolutePath === undefined) return false;
  return getPathType(analysis, absolutePath) === "file" && !isHardLinked(readStats(analysis, absolutePath));
}

function analyzeMove(invocation: Invocation, source: string, destinations: Destination[], isUpperBound: boolean): void {
  const isRecursive = !isPlainFile(invocation, source);
  const movedFrom = resolveOperand(invocation, source, false);

  const operation = isRecursive ? "link" : "replace";
  for (const destination of destinations) {
    declarePath(invocation, destination.shellPath, { ...destination, operation, isRecursive, movedFrom });
  }
  declarePath(invocation, source, { operation: "delete", isRecursive, isUpperBound });
  // A shell that is inside the source moves with it.
  if (isRecursive && movedFrom !== undefined)
    invocation.analysis.addMutation({ kind: "link", absolutePath: movedFrom });
}

/** The scope does not depend on what a command reads, so `source` is resolved without the file system. */
function getCopySource({ directory }: Invocation, source: string, { entryName = "" }: Destination): string | undefined {
  const nativePath = toNativePath(source);
  return directory && nativePath && resolve(directory.physicalPath, nativePath, entryName);
}

/** Declares the destination of a `cp` that may copy a directory, a symlink or a hard link. */
function declareTreeCopy(invocation: Invocation, { shellPath, isUpperBound }: Destination, copiedFrom?: string): void {
  const { analysis } = invocation;
  const absolutePath = resolveOperand(invocation, shellPath, true);
  if (absolutePath === undefined) return;
  // `cp` writes through the links that it finds at the destination, or replaces them.
  if (isHardLinked(readStats(analysis, absolutePath)) || mayContainLinks(analysis, absolutePath, true)) {
    analysis.markUnknown({ kind: "linked-path", absolutePath });
  }
  const entryPath = resolveOperand(invocation, shellPath, false) ?? absolutePath;
  for (const path of new Set([absolutePath, entryPath])) {
    declareResolvedPath(analysis, path, { operation: "link", isRecursive: true, isUpperBound, copiedFrom });
  }
}

function analyzeCopy(invocation: Invocation, reading: ParsedArguments, source: string, destination: Destination): void {
  const { shellPath, isUpperBound } = destination;
  const copiedFrom = getCopySource(invocation, source, destination);
  const mayCopyTree = hasOption(reading, "-r -R -a -P --recursive --archive --no-dereference --preserve");
  if (mayCopyTree && !isPlainFile(invocation, source)) {
    declareTreeCopy(invocation, destination, copiedFrom);
    return;
  }
  declarePath(invocation, shellPath, { operation: "open", isUpperBound, copiedFrom });
  // With -f, a symlink whose target cannot be opened is replaced.
  if (hasOption(reading, "-f --force") && !isOutputDevice(shellPath)) {
    declarePath(invocation, shellPath, { operation: "replace", isUpperBound: true });
  }
}

/** Returns where `cp -r source/. target` puts the entries of `source`. BSD's reads `source/` the same way. */
function listContentDestinations(invocation: Invocation, source: string, target: string): Destination[] {
  const { analysis } = invocation;
  const absolutePath = resolveOperand(invocation, source, true);
  const isStable = absolutePath && analysis.tryAddDependency({ kind: "entries", absolutePath, pattern: /^/ });
  const entries = isStable ? readDirectory(analysis, absolutePath) : undefined;
  if (!entries) return [{ shellPath: target, isUpperBound: true }];
  const isUpperBound = getBaseName(source) !== ".";
  return entries.map(({ name }) => ({ shellPath: `${target}/${name}`, isUpperBound, entryName: name }));
}

function analyzeSource(invocation: Invocation, reading: ParsedArguments, source: string, target: Target): void {
  const { program } = invocation;
  const { shellPath, isDirectory } = target;
  const isUpperBound = target.isUpperBound || isDirectory === undefined;
  const name = getBaseName(source);
  if (name === ".." || name === "") addUnlistedCommand(invocation, createField(source));
  const destinations: Destination[] = [];
  const copiesContent = program === "cp" && isDirectory === true && (name === "." || source.endsWith("/"));
  if (copiesContent) destinations.push(...listContentDestinations(invocation, source, shellPath));
  if (isDirectory !== false && name !== ".." && !(copiesContent && name === ".")) {
    destinations.push({ shellPath: `${shellPath}/${name}`, isUpperBound });
  }
  // Where the file system ignores case, `mv Lib lib` renames the directory that seems to be its target.
  const changesCase = name !== getBaseName(shellPath) && name.toLowerCase() === getBaseName(shellPath).toLowerCase();
  if (isDirectory !== true || changesCase)
    destinations.push({ shellPath, isUpperBound: isUpperBound || isDirectory === true });

  if (program === "mv") {
    analyzeMove(invocation, source, destinations, target.isUpperBound);
  } else if (program === "cp") {
    for (const destination of destinations) analyzeCopy(invocation, reading, source, destination);
    // `cp -a` also copies the mode of the source directory.
    if (copiesContent) declarePath(invocation, `${shellPath}/.`, { operation: "replace", isUpperBound: true });
  } else {
    // Git Bash's `ln -s` copies its source by default.
    const access: Access = { operation: "link", isRecursive: PLATFORM.hasGitBash, isUpperBound };
    for (const destination of destinations) {
      const copiedFrom = getCopySource(invocation, source, destination);
      declarePath(invocation, destination.shellPath, { ...access, copiedFrom });
    }
  }
}

function analyzeReading(invocation: Invocation, reading: ParsedArguments, isUpperBound: boolean): void {
  const sources = [...reading.operands];
  const explicitTarget = getOptionValues(reading, "-t --target-directory").at(-1);
  const isImplicit = invocation.program === "ln" && sources.length === 1;
  const target: Field | undefined = explicitTarget ?? (isImplicit ? createField(".") : sources.pop());
  if (!target) return;
  if (target.isUnordered) addUnlistedCommand(invocation, target);
  const shellPath = target.value;
  const isDirectory = shellPath ? isTargetDirectory(invocation, reading, shellPath) : false;
  const requiresDirectory = explicitTarget !== undefined || sources.length > 1;
  if (isUpperBound && requiresDirectory && isDirectory === false) return;
  for (const source of sources) {
    if (source.value && shellPath) {
      const resolvedTarget = { shellPath, isUpperBound, isDirectory: requiresDirectory || isDirectory };
      analyzeSource(invocation, reading, source.value, resolvedTarget);
    } else if (invocation.program === "mv") {
      declareField(invocation, source, { operation: "delete", isRecursive: true });
    }
    if (source.value === undefined && shellPath && isDirectory === false) {
      declarePath(invocation, shellPath, { operation: invocation.program === "cp" ? "open" : "link" });
    }
  }
}

/** Analyses `cp`, `mv` and `ln`. */
export function analyzeTransfer(invocation: Invocation, optionList: string): void {
  const [gnuReading, bsdReading] = parseReadings(invocation, optionList);
  analyzeReading(invocation, gnuReading, false);
  if (bsdReading) analyzeReading(invocation, bsdReading, true);
}
