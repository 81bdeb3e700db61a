import { openRepository } from "../git/repository.ts";
import { isVersionControlPath } from "../history/paths.ts";
import { toForwardSlashes } from "../util/platform/paths.ts";
import type { AbsolutePath } from "../util/types.ts";
import { RepositoryRules } from "./repository-rules.ts";
import { Retraceignore } from "./retraceignore.ts";
import { isTemporaryName } from "./temporary-names.ts";

/** As Pi names session files, whose directory can be inside the workspace. An SDK host chooses the id, dots included. */
const SESSION_FILE_NAME = /^\d{4}-\d\d-\d\dT[\d-]+Z_.+\.jsonl$/;

/** The inputs of classification that all directories share. It caches what is expensive to read. */
export class RuleSources {
  /** The working directory with "/" separators and a final slash. */
  readonly workingDirectoryPrefix: string;
  readonly #excludedPaths: string[];
  readonly #retraceignores = new Map<AbsolutePath, Retraceignore>();
  /** By worktree root and git directory; "" stands for no repository. */
  readonly #repositoryRules = new Map<string, RepositoryRules>();

  constructor(workingDirectory: AbsolutePath, excludedPaths: AbsolutePath[]) {
    this.workingDirectoryPrefix = toDirectoryPrefix(workingDirectory);
    this.#excludedPaths = excludedPaths.map(toForwardSlashes);
  }

  /** Whether a path, given with "/" separators, belongs to Pi, to a version control system or to pi-retrace. */
  isInternal(absolutePath: string, name: string): boolean {
    return (
      isVersionControlPath(name) ||
      isTemporaryName(name) ||
      SESSION_FILE_NAME.test(name) ||
      this.#excludedPaths.includes(absolutePath)
    );
  }

  /** Returns the `.retraceignore` in the directory at `prefix`, or throws `RetraceignoreError`. */
  readRetraceignore(prefix: string): Retraceignore | undefined {
    const retraceignore = Retraceignore.read(prefix, this.#retraceignores.get(prefix));
    if (retraceignore) this.#retraceignores.set(prefix, retraceignore);
    return retraceignore;
  }

  /** Returns the rules of the worktree whose root is `directory`. If it is none, their `repository` is undefined. */
  async loadRepositoryRules(directory: AbsolutePath): Promise<RepositoryRules> {
    const repository = openRepository(directory);
    const key = repository ? `${repository.worktreeRoot}\0${repository.gitDirectory}` : "";
    let rules = this.#repositoryRules.get(key);
    if (!rules || rules.isStale()) {
      rules = await RepositoryRules.load(repository);
      this.#repositoryRules.set(key, rules);
    }
    await rules.updateIndex();
    return rules;
  }
}

/** Returns `directory` with "/" separators and one final slash. */
export function toDirectoryPrefix(directory: AbsolutePath): string {
  return toForwardSlashes(directory).replace(/\/?$/, "/");
}
