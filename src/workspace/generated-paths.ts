// The names of what tools generate. docs/protected-paths.md lists them for users.
import { existsSync } from "node:fs";
import type { AbsolutePath } from "../util/types.ts";

const DEPENDENCY_DIRECTORIES = new Set([
  "node_modules",
  "bower_components",
  ".pnpm-store",
  ".venv",
  ".tox",
  ".nox",
  ".terraform",
]);
const CACHE_DIRECTORIES = new Set([
  ...["__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".gradle", ".cache"],
  ...[".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache"],
]);
const BUILD_DIRECTORY =
  /^(dist|build|out|target|coverage|htmlcov|obj|_build|\.build|\.output|\.dart_tool|\.stack-work|\.?zig-cache|zig-out|DerivedData|Pods|cmake-build-.*|.*\.egg-info)$/;
/** Files whose presence marks a directory as a cache (bford.info/cachedir) or a Python virtual environment. */
const MARKER_NAMES = ["CACHEDIR.TAG", "pyvenv.cfg"];

const BUILD_FILE = /\.(o|a|lo|la|ko|so(\.\d+)*|dylib|dll|class|rlib|gch|pch|log(\.\d+)?(\.gz)?)$/;
/** Bytecode, dependency lists of compilers and Kbuild, and the state of editors and file managers. */
const CACHE_FILE = /\.(py[co]|d|gcda|gcno|tsbuildinfo|sw[op])$|^\..+\.cmd$|^(\.eslintcache|\.DS_Store|Thumbs\.db)$/;

/** Such a directory is generated even if no ignore file names it. */
export function isDependencyOrCacheDirectory(name: string): boolean {
  return DEPENDENCY_DIRECTORIES.has(name) || CACHE_DIRECTORIES.has(name);
}

/** Such a directory is generated only if git ignores it: `build` can also hold source. */
export function isBuildDirectoryName(name: string): boolean {
  return BUILD_DIRECTORY.test(name);
}

export function hasGeneratedMarker(directory: AbsolutePath): boolean {
  return MARKER_NAMES.some((name) => existsSync(`${directory}/${name}`));
}

/** Such a file is generated only if git ignores it. */
export function isGeneratedFileName(name: string): boolean {
  return BUILD_FILE.test(name) || CACHE_FILE.test(name);
}

/** Whether a generated path is recreated without any action of the user, so that its deletion is not a loss. */
export function isCacheName(name: string): boolean {
  return CACHE_DIRECTORIES.has(name) || CACHE_FILE.test(name);
}
