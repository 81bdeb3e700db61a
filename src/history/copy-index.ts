// Finds the files that may be copies of content that another file has since lost. Only hashes are known, so it also rules
// out the common ways in which two files get equal content independently.
import type { Hash, WorkspacePath } from "../util/types.ts";
import type { PathHistory } from "./path-history.ts";
import type { Change } from "./record.ts";
import type { Selection } from "./select.ts";
import type { Transition } from "./transitions.ts";
import { EMPTY_FILE_HASH, getVersionKey, isSameVersion, type Version } from "./version.ts";

/** A transition to revert that gave a file its content, and so may have copied that. */
export interface Copy {
  history: PathHistory;
  transition: Transition;
}

/** A recorded change that replaced or deleted the content of a file. */
export interface ContentRemoval {
  hash: Hash;
  isDeletion: boolean;
  /** If the agent gave the file that content: the version that the file had before. */
  origin?: Version;
  /** Undefined if the restore does not touch the file. */
  history?: PathHistory;
}

/** The origin key of content that the model passed to `write` or `edit`. No version has this key. */
const MODEL_OUTPUT = "model";

export class CopyIndex {
  /** By content, and then by origin: the key of the version that the copy replaced, or `MODEL_OUTPUT`. */
  readonly #copiesByHash = new Map<Hash, Map<string, Copy[]>>();

  constructor(histories: PathHistory[], selection: Selection) {
    const fileToolChanges = findFileToolChanges(selection);
    for (const history of histories) {
      for (const transition of history.transitions) {
        const { kind, from, to, change } = transition;
        if (kind !== "revert" || to.kind !== "file" || to.hash === EMPTY_FILE_HASH) continue;
        if (from.kind === "file" && from.hash === to.hash) continue;
        const originKey = change && fileToolChanges.has(change) ? MODEL_OUTPUT : getVersionKey(from);
        const copiesByOrigin = this.#copiesByHash.getOrInsertComputed(to.hash, () => new Map());
        copiesByOrigin.getOrInsert(originKey, []).push({ history, transition });
      }
    }
  }

  /** Removes the copies of `removals` from the index and returns them, with the copies of those copies. */
  takeCopies(removals: ContentRemoval[]): Copy[] {
    const taken: Copy[] = [];
    const pending = [...removals];
    // The iteration also visits the removals that it adds.
    for (const removal of pending) {
      for (const copy of this.#takeDirectCopies(removal)) {
        taken.push(copy);
        // If the copy stays, what it replaced does not come back either.
        const { transitions } = copy.history;
        pending.push(...listRemovals(copy.history, transitions.slice(transitions.indexOf(copy.transition))));
      }
    }
    return taken;
  }

  /**
   * Two kinds of equal content are no copy:
   * - The same change was made to both files. Reverting it brings back all that the content had inherited.
   * - The model wrote it, unless it then deleted a file that it had found with that content, which is a move.
   */
  #takeDirectCopies({ hash, isDeletion, origin, history }: ContentRemoval): Copy[] {
    const copiesByOrigin = this.#copiesByHash.get(hash) ?? new Map<string, Copy[]>();
    return [...copiesByOrigin].flatMap(([originKey, copies]) => {
      if (originKey === MODEL_OUTPUT ? origin || !isDeletion : origin && originKey === getVersionKey(origin)) return [];
      const { own, others = [] } = Object.groupBy(copies, (copy) => (copy.history === history ? "own" : "others"));
      if (own) copiesByOrigin.set(originKey, own);
      else copiesByOrigin.delete(originKey);
      return others;
    });
  }
}

/** Returns the removals among `transitions`, which are consecutive ones of `history`, external edits included. */
export function listRemovals(history: PathHistory, transitions: Transition[]): ContentRemoval[] {
  return transitions.flatMap(({ change, from, to }, index) => {
    const previous = transitions[index - 1];
    const origin = previous?.change && getOrigin({ ...previous.change, before: previous.from }, from);
    return change ? createRemoval(from, to, { origin, history }) : [];
  });
}

/** Returns the removals among the changes that the restore keeps. */
export function listKeptRemovals(histories: PathHistory[], selection: Selection): ContentRemoval[] {
  if (!selection.some(({ changes }) => changes.some(({ role }) => role === "keep"))) return [];
  const historyByChange = new Map(
    histories.flatMap((history) => history.transitions.map(({ change }) => [change, history] as const)),
  );
  const previousByPath = new Map<WorkspacePath, Change>();
  return selection.flatMap(({ changes }) => {
    const renamedPaths = new Set(changes.map(({ change }) => change.renamedFrom));
    return changes.flatMap(({ change, role }) => {
      const { path, before, after } = change;
      const previous = previousByPath.get(path);
      previousByPath.set(path, change);
      if (role !== "keep" || renamedPaths.has(path)) return [];
      const origin = previous && getOrigin(previous, before);
      return createRemoval(before, after, { origin, history: historyByChange.get(change) });
    });
  });
}

/** Returns the version from which the agent made `version` in `change`, or undefined if it did not. */
function getOrigin(change: Change, version: Version): Version | undefined {
  const isProducer = isSameVersion(change.after, version) && !change.ambiguityReason && !change.renamedFrom;
  return isProducer ? change.before : undefined;
}

function createRemoval(
  before: Version,
  after: Version,
  source: Pick<ContentRemoval, "origin" | "history">,
): ContentRemoval[] {
  if (before.kind !== "file" || (after.kind === "file" && after.hash === before.hash)) return [];
  return [{ hash: before.hash, isDeletion: after.kind !== "file", ...source }];
}

function findFileToolChanges(selection: Selection): Set<Change> {
  const changes = selection.flatMap(({ record }) => {
    const calls = record.kind === "capture" ? (record.toolCalls ?? []) : [];
    const callIds = new Set(
      calls.flatMap(({ id, toolName }) => (toolName === "write" || toolName === "edit" ? id : [])),
    );
    return record.changes.filter(({ toolCallId }) => toolCallId !== undefined && callIds.has(toolCallId));
  });
  return new Set(changes);
}
