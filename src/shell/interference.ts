import { existsSync } from "node:fs";
import { basename, dirname } from "node:path";
import { foldPath, iterateSelfAndAncestors } from "../util/platform/paths.ts";
import type { Dependency, Footprint, Mutation, UnknownReason, WriteScope } from "./types.ts";

function hasSelfOrAncestor(foldedPaths: Set<string>, foldedPath: string): boolean {
  return foldedPaths.size > 0 && iterateSelfAndAncestors(foldedPath).some((ancestor) => foldedPaths.has(ancestor));
}

/** A set of mutations that tells whether they invalidate a dependency. It folds paths, since the file system may. */
export class MutationIndex {
  readonly #changedNamesByDirectory = new Map<string, Set<string>>();
  readonly #entries = new Set<string>();
  readonly #trees = new Set<string>();
  readonly #links = new Set<string>();
  readonly #linkAncestors = new Set<string>();

  /** Grows with every mutation that the index did not hold yet. */
  get size(): number {
    return this.#entries.size + this.#trees.size + this.#links.size;
  }

  add({ kind, absolutePath }: Mutation): void {
    const foldedPath = foldPath(absolutePath);
    this.#entries.add(foldedPath);
    this.#changedNamesByDirectory.getOrInsertComputed(dirname(foldedPath), () => new Set()).add(basename(absolutePath));
    if (kind === "entry") return;
    this.#trees.add(foldedPath);
    if (kind === "tree") return;
    this.#links.add(foldedPath);
    for (const ancestor of iterateSelfAndAncestors(foldedPath)) this.#linkAncestors.add(ancestor);
  }

  invalidates(dependency: Dependency): boolean {
    if (this.#entries.size === 0) return false;
    const foldedPath = foldPath(dependency.absolutePath);
    switch (dependency.kind) {
      case "no-link":
        return hasSelfOrAncestor(this.#links, foldedPath);
      case "no-link-below":
        return hasSelfOrAncestor(this.#links, foldedPath) || this.#linkAncestors.has(foldedPath);
      case "type":
        return this.#entries.has(foldedPath) || hasSelfOrAncestor(this.#trees, foldedPath);
      case "entries": {
        const changedNames = this.#changedNamesByDirectory.get(foldedPath)?.values();
        return (
          changedNames?.some((name) => dependency.pattern.test(name)) || hasSelfOrAncestor(this.#trees, foldedPath)
        );
      }
    }
  }
}

/** Returns a reason if a mutation of a footprint invalidates a dependency of one that precedes it in `footprints`. */
export function findBackwardInterference(footprints: Footprint[]): UnknownReason | undefined {
  const laterMutations = new MutationIndex();
  for (const { dependencies, mutations } of footprints.toReversed()) {
    const invalidated = dependencies.find((dependency) => laterMutations.invalidates(dependency));
    if (invalidated) return { kind: "interference", absolutePath: invalidated.absolutePath };
    for (const mutation of mutations) laterMutations.add(mutation);
  }
  return undefined;
}

function getFootprint(scope: WriteScope): Footprint {
  if (scope.kind === "none") return { dependencies: [], mutations: [] };
  if (scope.footprint) return scope.footprint;
  // The scope of a tool such as `write`, which may create the path and any of its ancestors.
  const mutations = scope.declaredPaths.flatMap(({ absolutePath, isRecursive }): Mutation[] => [
    { kind: isRecursive ? "link" : "entry", absolutePath },
    ...iterateSelfAndAncestors(dirname(absolutePath))
      .filter((ancestor) => !existsSync(ancestor))
      .map((ancestor): Mutation => ({ kind: "entry", absolutePath: ancestor })),
  ]);
  return { dependencies: [], mutations };
}

/**
 * Returns a reason if either of two parallel calls may change what an operand or glob of the other refers to, as
 * `touch new.txt` does for `rm *.txt`. The declared paths of both are then incomplete. Call it before either runs.
 */
export function findInterference(first: WriteScope, second: WriteScope): UnknownReason | undefined {
  const footprints = [getFootprint(first), getFootprint(second)];
  return findBackwardInterference(footprints) ?? findBackwardInterference(footprints.toReversed());
}
