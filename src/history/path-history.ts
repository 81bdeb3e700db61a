// Follows each file through the selected records, across renames.
import type { WorkspacePath } from "../util/types.ts";
import type { ChangeRecord } from "./record.ts";
import { getFirstRecordId, type SelectedRecord, type Selection } from "./select.ts";
import type { Transition } from "./transitions.ts";
import { ABSENT } from "./version.ts";

/** The recorded transitions of one file, from the first that is to be reverted. Empty if none is. */
export interface PathHistory {
  transitions: Transition[];
  /** Where the file is now. Undefined if a rename replaced it. */
  currentPath: WorkspacePath | undefined;
}

/** The paths that renames connect, with their files. Without a rename, that is one path and one history. */
export interface PathGroup {
  paths: WorkspacePath[];
  histories: PathHistory[];
}

/** Returns the groups that have something to revert. */
export function buildPathGroups(selection: Selection): PathGroup[] {
  const builder = new PathGroupBuilder();
  for (const selected of selection) builder.addRecord(selected);
  return builder.getGroups().filter(({ histories }) => histories.some(({ transitions }) => transitions.length > 0));
}

/** Returns `groups` with the groups of the paths in each of `pathSets` joined into one. It modifies the groups. */
export function joinPathGroups(groups: PathGroup[], pathSets: WorkspacePath[][]): PathGroup[] {
  if (pathSets.length === 0) return groups;
  const groupByPath = new Map(groups.flatMap((group) => group.paths.map((path) => [path, group] as const)));
  for (const [firstPath = "", ...otherPaths] of pathSets) {
    for (const otherPath of otherPaths) joinGroups(groupByPath, firstPath, otherPath);
  }
  return [...new Set(groupByPath.values())];
}

function joinGroups(
  groupByPath: Map<WorkspacePath, PathGroup>,
  firstPath: WorkspacePath,
  secondPath: WorkspacePath,
): void {
  const [first, second] = [groupByPath.get(firstPath), groupByPath.get(secondPath)];
  if (!first || !second || first === second) return;
  const [larger, smaller] = first.paths.length >= second.paths.length ? [first, second] : [second, first];
  for (const history of smaller.histories) larger.histories.push(history);
  for (const path of smaller.paths) {
    larger.paths.push(path);
    groupByPath.set(path, larger);
  }
}

class PathGroupBuilder {
  readonly #historyByPath = new Map<WorkspacePath, PathHistory>();
  readonly #groupByPath = new Map<WorkspacePath, PathGroup>();
  readonly #records: ChangeRecord[] = [];
  readonly #recordIndexById = new Map<string | undefined, number>();
  readonly #recordIndexByTransition = new Map<Transition, number>();

  getGroups(): PathGroup[] {
    return [...new Set(this.#groupByPath.values())];
  }

  /**
   * The renames of one record are simultaneous, as in a swap, so all sources are detached before any destination is set.
   * Example: after `mv a b; echo new > a`, the history of a continues at b, that of b ends, and a starts a new one.
   */
  addRecord({ record, changes }: SelectedRecord): void {
    this.#recordIndexById.set(record.id, this.#records.push(record) - 1);
    const renames = findRenames(changes);
    const historyBySource = new Map(
      renames.values().map((source) => [source, this.#detachHistory(source.change.path)]),
    );
    for (const selected of changes) {
      const { change, role } = selected;
      const { path, after } = change;
      const from = historyBySource.has(selected) ? ABSENT : change.before;
      const inPlace: Transition = { kind: role, from, to: after, fromPath: path, toPath: path, change };
      const source = renames.get(selected);
      const movedHistory = source && historyBySource.get(source);
      if (!source || !movedHistory) {
        this.#addTransition(this.#getHistory(path), inPlace);
        continue;
      }
      const kind = source.role === "revert" ? "revert" : role;
      this.#addTransition(this.#detachHistory(path), { ...inPlace, kind, to: ABSENT });
      this.#addTransition(movedHistory, { ...inPlace, kind, from: source.change.before, fromPath: source.change.path });
      movedHistory.currentPath = path;
      this.#historyByPath.set(path, movedHistory);
      joinGroups(this.#groupByPath, source.change.path, path);
    }
  }

  #addTransition(history: PathHistory, transition: Transition): void {
    if (history.transitions.length === 0 && transition.kind !== "revert") return;
    const overwrite = this.#findReversedOverwrite(history);
    if (overwrite) overwrite.reversedBy ??= transition;
    this.#recordIndexByTransition.set(transition, this.#records.length - 1);
    history.transitions.push(transition);
  }

  /** If the newest record is a restore, returns the first transition that it reverted, provided that was an Overwrite. */
  #findReversedOverwrite({ transitions }: PathHistory): Transition | undefined {
    const restore = this.#records.at(-1);
    const startIndex = restore?.kind === "restore" && this.#recordIndexById.get(getFirstRecordId(restore.intent));
    if (typeof startIndex !== "number") return undefined;
    const getRecordIndex = (transition: Transition): number => this.#recordIndexByTransition.get(transition) ?? 0;
    const first = transitions.find((transition) => getRecordIndex(transition) >= startIndex);
    const record = first && this.#records[getRecordIndex(first)];
    return record?.kind === "restore" && record.isOverwrite ? first : undefined;
  }

  #getHistory(path: WorkspacePath): PathHistory {
    return this.#historyByPath.getOrInsertComputed(path, () => {
      const history: PathHistory = { transitions: [], currentPath: path };
      this.#getGroup(path).histories.push(history);
      return history;
    });
  }

  #detachHistory(path: WorkspacePath): PathHistory {
    const history = this.#getHistory(path);
    history.currentPath = undefined;
    this.#historyByPath.delete(path);
    return history;
  }

  #getGroup(path: WorkspacePath): PathGroup {
    return this.#groupByPath.getOrInsertComputed(path, () => ({ paths: [path], histories: [] }));
  }
}

type SelectedChange = SelectedRecord["changes"][number];

/** Maps the destination of each rename to its source. A path that changes twice in the record takes part in none. */
function findRenames(changes: SelectedChange[]): Map<SelectedChange, SelectedChange> {
  const renames = new Map<SelectedChange, SelectedChange>();
  const destinations = changes.filter(({ change }) => change.renamedFrom !== undefined);
  if (destinations.length === 0) return renames;
  const changesByPath = Map.groupBy(changes, ({ change }): string | undefined => change.path);
  const usedSources = new Set<SelectedChange>();
  for (const destination of destinations) {
    const { path, renamedFrom } = destination.change;
    const [source, ...others] = changesByPath.get(renamedFrom) ?? [];
    if (!source || others.length > 0 || changesByPath.get(path)?.length !== 1 || usedSources.has(source)) continue;
    usedSources.add(source);
    renames.set(destination, source);
  }
  return renames;
}
