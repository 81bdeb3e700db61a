import { applyHunks } from "../../history/hunks.ts";
import type { TextDiff } from "./file-diff.ts";
import type { FileChange, ReviewFile } from "./types.ts";

/** For a conflict, "checked" applies the file's `after` version regardless. */
type FileChoice = "checked" | "unchecked" | "merge";

interface HunkSelection {
  diff: TextDiff;
  uncheckedIndexes: Set<number>;
}

/** The files and hunks that the user has checked. */
export class Selection {
  readonly #initialChoice: FileChoice;
  readonly #choices = new Map<ReviewFile, FileChoice>();
  /** Holds a file only while some of its hunks are checked and some are not. */
  readonly #partialFiles = new Map<ReviewFile, HunkSelection>();

  /** A conflict ignores `initialChoice`, and starts with a choice that keeps the user's content. */
  constructor(initialChoice: "checked" | "unchecked") {
    this.#initialChoice = initialChoice;
  }

  /** Where checking means applying the diff, an unchecked hunk will not happen, and is drawn dimmed. */
  get dimsUnchecked(): boolean {
    return this.#initialChoice === "checked";
  }

  getChoice(file: ReviewFile): FileChoice {
    const safeChoice = file.conflict?.merged ? "merge" : "unchecked";
    return this.#choices.get(file) ?? (file.conflict ? safeChoice : this.#initialChoice);
  }

  /** The change whose diff is shown: for a conflict, it depends on the choice. */
  getChange(file: ReviewFile): FileChange {
    const merged = file.conflict?.merged;
    return merged && this.getChoice(file) !== "checked" ? { ...file, after: merged } : file;
  }

  isPartial(file: ReviewFile): boolean {
    return this.#partialFiles.has(file);
  }

  isHunkChecked(file: ReviewFile, hunkIndex: number): boolean {
    return this.getChoice(file) !== "unchecked" && !this.#partialFiles.get(file)?.uncheckedIndexes.has(hunkIndex);
  }

  getCheckedFiles(files: ReviewFile[]): ReviewFile[] {
    return files.filter((file) => this.getChoice(file) !== "unchecked");
  }

  /** For a partly checked file: its "before" content with only the checked, or only the unchecked, hunks applied. */
  getPartialContent(file: ReviewFile, appliedHunks: "checked" | "unchecked"): Buffer | undefined {
    const diff = this.#partialFiles.get(file)?.diff;
    const isApplied = (index: number): boolean => this.isHunkChecked(file, index) === (appliedHunks === "checked");
    return (
      diff &&
      applyHunks(
        diff,
        diff.hunks.filter((_, index) => isApplied(index)),
      )
    );
  }

  /** A mergeable conflict cycles through merge, unchecked and checked. */
  toggleFile(file: ReviewFile): void {
    const choice = this.getChoice(file);
    if (choice === "unchecked") this.#setChoice(file, "checked");
    else this.#setChoice(file, choice === "checked" && file.conflict?.merged ? "merge" : "unchecked");
  }

  /** Unchecks `files` if any is checked. Otherwise checks them, without overwriting any conflict. */
  toggleFiles(files: ReviewFile[]): void {
    const isAnyChecked = this.getCheckedFiles(files).length > 0;
    for (const file of files) {
      if (isAnyChecked) this.#setChoice(file, "unchecked");
      else if (!file.conflict) this.#setChoice(file, "checked");
      else if (file.conflict.merged) this.#setChoice(file, "merge");
    }
  }

  /** `diff` is the diff of `getChange(file)`. */
  toggleHunk(file: ReviewFile, diff: TextDiff, hunkIndex: number): void {
    const uncheckedIndexes = new Set(diff.hunks.keys().filter((index) => !this.isHunkChecked(file, index)));
    if (!uncheckedIndexes.delete(hunkIndex)) uncheckedIndexes.add(hunkIndex);
    const isAnyChecked = uncheckedIndexes.size < diff.hunks.length;
    const checkedChoice = file.conflict?.merged && this.getChoice(file) !== "checked" ? "merge" : "checked";
    this.#setChoice(file, isAnyChecked ? checkedChoice : "unchecked");
    if (isAnyChecked && uncheckedIndexes.size > 0) this.#partialFiles.set(file, { diff, uncheckedIndexes });
  }

  #setChoice(file: ReviewFile, choice: FileChoice): void {
    this.#choices.set(file, choice);
    this.#partialFiles.delete(file);
  }
}
