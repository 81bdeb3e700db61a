// Computes the state that results from reverting the agent's git changes, while the user's changes since stay. Pure.
import {
  type GitHead,
  type GitIndexEntry,
  type GitStashEntry,
  type GitState,
  getHeadObjectId,
  getHeadRefName,
  isSameHead,
  type ObjectId,
} from "../history/git-change.ts";
import type { GitSubject, GitSubjectSkip } from "./git-plan.ts";
import {
  createRefMap,
  groupByPath,
  isSameEntries,
  listChangedIndexPaths,
  listRefMoves,
  subtractStash,
} from "./repository-state.ts";
import type { StateTransition } from "./stored-change.ts";

interface Reversion {
  target: GitState;
  skips: GitSubjectSkip[];
  /** The transitions whose checkout is not reverted. */
  retainedTransitions: StateTransition[];
}

/**
 * Reverts `transitions`, given oldest first, from the newest. Each value is set back only where it is what the transition
 * left. `present.index` must hold every path that they name. The subjects of `blockers` keep their present values.
 */
export function revertTransitions(
  present: GitState,
  transitions: StateTransition[],
  blockers: GitSubjectSkip[],
): Reversion {
  const reverter = new StateReverter(present, blockers);
  const retainedTransitions = transitions.toReversed().filter((transition) => !reverter.revertTransition(transition));
  return { target: reverter.getState(), skips: [...reverter.skips.values()], retainedTransitions };
}

function getSubjectKey(subject: GitSubject): string {
  switch (subject.kind) {
    case "head":
      return "HEAD";
    case "ref":
      return subject.refName;
    case "stash":
      return `stash ${subject.objectId}`;
    case "index":
      return `index ${subject.path}`;
  }
}

class StateReverter {
  readonly skips: Map<string, GitSubjectSkip>;
  readonly #blockedKeys: Set<string>;
  #head: GitHead;
  readonly #refs: Map<string, ObjectId>;
  #stash: GitStashEntry[];
  readonly #index: Map<string, GitIndexEntry[]>;

  constructor(present: GitState, blockers: GitSubjectSkip[]) {
    this.skips = new Map(blockers.map((skip) => [getSubjectKey(skip.subject), skip]));
    this.#blockedKeys = new Set(this.skips.keys());
    this.#head = present.head;
    this.#refs = createRefMap(present.refs);
    this.#stash = present.stash;
    this.#index = groupByPath(present.index);
  }

  getState(): GitState {
    const refs = [...this.#refs].map(([refName, objectId]) => ({ refName, objectId }));
    return { head: this.#head, refs, stash: this.#stash, index: [...this.#index.values()].flat() };
  }

  /** Returns false if the checkout stays as it is. */
  revertTransition(transition: StateTransition): boolean {
    const { before, after } = transition;
    const indexPaths = listChangedIndexPaths(transition);
    const isCheckoutReverted = !transition.hasUncapturedFiles && this.#canRevertCheckout(transition);
    if (isCheckoutReverted) {
      this.#head = before.head;
      this.#revertIndex(transition, indexPaths);
      if (!isSameHead(before.head, after.head)) this.skips.delete("HEAD");
    } else if (transition.hasUncapturedFiles) this.#addSkip("filesUncaptured", { kind: "head" });
    else if (indexPaths.size > 0 || !isSameHead(before.head, after.head))
      this.#addSkip("changedSince", { kind: "head" });

    for (const { refName, before: beforeId, after: afterId } of listRefMoves(transition)) {
      const subject = { kind: "ref", refName } as const;
      const objectId = this.#refs.get(refName);
      if (this.#isBlocked(subject)) continue;
      if (objectId === beforeId) this.skips.delete(refName);
      else if (objectId !== afterId) this.#addSkip("changedSince", subject);
      else if (!isCheckoutReverted && refName === getHeadRefName(this.#head))
        this.#addSkip("checkoutRetained", subject);
      else {
        if (beforeId) this.#refs.set(refName, beforeId);
        else this.#refs.delete(refName);
        this.skips.delete(refName);
      }
    }
    this.#revertStash(transition, isCheckoutReverted);
    return isCheckoutReverted;
  }

  /** HEAD must be where the transition left it or found it, and the branch that it returns to must end at its old commit. */
  #canRevertCheckout({ before, after }: StateTransition): boolean {
    if (this.#isBlocked({ kind: "head" })) return false;
    if (!isSameHead(this.#head, after.head) && !isSameHead(this.#head, before.head)) return false;
    const refName = getHeadRefName(before.head);
    if (refName === undefined) return true;
    const move = listRefMoves({ before, after }).find((candidate) => candidate.refName === refName);
    const objectId = this.#refs.get(refName);
    const isMoveReverted = move && objectId === move.after && !this.#isBlocked({ kind: "ref", refName });
    return (isMoveReverted ? move.before : objectId) === getHeadObjectId(before.head);
  }

  #revertIndex({ before, after }: StateTransition, paths: Set<string>): void {
    const [beforeEntries, afterEntries] = [groupByPath(before.index), groupByPath(after.index)];
    for (const path of paths) {
      const subject = { kind: "index", path } as const;
      const entries = this.#index.get(path);
      if (this.#isBlocked(subject)) continue;
      if (isSameEntries(entries, afterEntries.get(path)) || isSameEntries(entries, beforeEntries.get(path))) {
        this.#index.set(path, beforeEntries.get(path) ?? []);
        this.skips.delete(getSubjectKey(subject));
      } else this.#addSkip("changedSince", subject);
    }
  }

  #revertStash({ before, after }: StateTransition, isCheckoutReverted: boolean): void {
    // While the checkout stays, the stashed work does not return to the worktree, and the entry is its only copy.
    const addedEntries = subtractStash(after.stash, before.stash);
    const remainingEntries = subtractStash(this.#stash, addedEntries);
    if (isCheckoutReverted) this.#stash = remainingEntries;
    else
      for (const entry of subtractStash(this.#stash, remainingEntries))
        this.#addSkip("checkoutRetained", { kind: "stash", ...entry });

    const droppedIds = new Set(subtractStash(before.stash, after.stash).map((entry) => entry.objectId));
    let insertionIndex = 0;
    for (const entry of before.stash) {
      const presentIndex = this.#stash.findIndex(({ objectId }) => objectId === entry.objectId);
      if (presentIndex >= 0) insertionIndex = presentIndex + 1;
      else if (droppedIds.has(entry.objectId) && !this.#isBlocked({ kind: "stash", ...entry }))
        this.#stash = this.#stash.toSpliced(insertionIndex++, 0, entry);
    }
  }

  #isBlocked(subject: GitSubject): boolean {
    return this.#blockedKeys.has(getSubjectKey(subject));
  }

  #addSkip(code: GitSubjectSkip["code"], subject: GitSubject): void {
    this.skips.getOrInsert(getSubjectKey(subject), { code, subject });
  }
}
