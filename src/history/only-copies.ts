// Reverting a copy or a hard link deletes it. If the agent has since deleted or rewritten the source, the copy may be the
// only file that holds the user's lines. Within one record that is a rename; this file covers the other cases.
import type { WorkspacePath } from "../util/types.ts";
import { type ContentRemoval, type Copy, CopyIndex, listKeptRemovals, listRemovals } from "./copy-index.ts";
import type { PathGroup, PathHistory } from "./path-history.ts";
import { isAmbiguous } from "./resolve.ts";
import type { Selection } from "./select.ts";
import { SuccessorIndex } from "./successor-index.ts";
import { insertExternalEdits, removeCycles, type Transition } from "./transitions.ts";
import { ABSENT, type Version } from "./version.ts";

/** A file whose content the agent has replaced or deleted. */
interface Source {
  /** The path to which the restore brings that content back, or undefined if it does not. */
  restoredPath?: WorkspacePath;
  removals: ContentRemoval[];
  /** Set if the agent deleted the file after an external edit: the transition before that edit, and the deletion. */
  editedSpan?: [earlier: Transition, deletion: Transition];
}

/**
 * Marks a copy as ambiguous if the restore cannot bring its source back, and returns the sets of paths, a source and its
 * copies, that must be restored together. Examples, each after `cp a b` and a later `rm a`:
 * - The agent had created a and the user had edited it. A rewind of all that leaves a absent, so b is ambiguous.
 * - Only the `cp` is reverted, so b is ambiguous.
 * - The user's a is restored. If that is skipped or fails, b must stay, so they are a set.
 */
export function protectOnlyCopies(
  groups: PathGroup[],
  selection: Selection,
  getPresent: (path: WorkspacePath) => Version,
): WorkspacePath[][] {
  const histories = groups.flatMap((group) => group.histories);
  const sources = histories.flatMap((history) =>
    describeSource(history, history.currentPath === undefined ? ABSENT : getPresent(history.currentPath)),
  );
  sources.push({ removals: listKeptRemovals(histories, selection) });
  const { lost = [], restored = [] } = Object.groupBy(
    sources.filter(({ removals }) => removals.length > 0),
    ({ restoredPath }) => (restoredPath === undefined ? "lost" : "restored"),
  );
  const [onlyCopies, restoredCopies] = [
    findCopies(lost, histories, selection),
    findCopies(restored, histories, selection),
  ];
  for (const { transition } of [...onlyCopies.values()].flat()) markAmbiguous(transition);
  return [...restoredCopies].map(([{ restoredPath = "" }, copies]) => [
    restoredPath,
    ...copies.map(({ transition }) => transition.toPath),
  ]);
}

/** A file is a source for what a merge leaves gone, for an external edit lost with a cycle, and for what comes back. */
function describeSource(history: PathHistory, present: Version): Source[] {
  const [first] = history.transitions;
  if (!first) return [];
  const transitions = insertExternalEdits(history.transitions, present);
  const firstEditIndex = transitions.findIndex(isExternal);
  if (firstEditIndex < 0 && present.kind !== "absent") return [];

  const createSource = (startIndex: number, restoredPath?: WorkspacePath): Source => ({
    restoredPath,
    removals: startIndex < 0 ? [] : listRemovals(history, transitions.slice(startIndex)),
    editedSpan: findEditedSpan(transitions, startIndex),
  });
  const remaining = new Set(removeCycles(transitions));
  const lostEditIndex = transitions.findIndex((transition) => isExternal(transition) && !remaining.has(transition));
  // A merge keeps an ambiguous change, and so does not bring back what that replaced.
  const ambiguousIndex = transitions.findIndex(isAmbiguous);
  const keptSource = {
    removals: createSource(ambiguousIndex).removals,
    editedSpan: ambiguousIndex < 0 ? undefined : findEditedSpan(transitions, 0),
  };
  return [
    keptSource,
    createSource(lostEditIndex),
    createSource(first.from.kind === "file" ? 0 : firstEditIndex, first.fromPath),
  ];
}

function findEditedSpan(transitions: Transition[], startIndex: number): Source["editedSpan"] {
  const editIndex = transitions.findIndex(
    ({ kind, to }, index) => index >= startIndex && kind === "externalEdit" && to.kind === "file",
  );
  const earlier = transitions[editIndex - 1];
  const deletion = earlier && transitions.slice(editIndex).find(({ to }) => to.kind === "absent");
  return earlier && deletion?.change ? [earlier, deletion] : undefined;
}

/** Finds the files with the content of each source or, if it held an external edit, those that may be made from it. */
function findCopies(sources: Source[], histories: PathHistory[], selection: Selection): Map<Source, Copy[]> {
  if (sources.length === 0) return new Map();
  const copyIndex = new CopyIndex(histories, selection);
  let successorIndex: SuccessorIndex | undefined;
  const findSourceCopies = ({ removals, editedSpan }: Source): Copy[] => {
    const copies = copyIndex.takeCopies(removals);
    if (!editedSpan) return copies;
    successorIndex ??= new SuccessorIndex(histories, selection);
    return [...copies, ...successorIndex.findSuccessors(...editedSpan)];
  };
  return new Map(sources.map((source) => [source, findSourceCopies(source)]));
}

export function markAmbiguous(transition: Transition): void {
  const { change } = transition;
  if (change) transition.change = { ...change, ambiguityReason: change.ambiguityReason ?? "possibleOnlyCopy" };
}

function isExternal({ kind, change }: Transition): boolean {
  return kind === "externalEdit" || change?.ambiguityReason !== undefined;
}
