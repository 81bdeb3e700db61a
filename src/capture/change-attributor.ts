// Supplies `attributeChanges` with what the session knows beyond one batch.
import { isRecordable } from "../history/paths.ts";
import type { Change } from "../history/record.ts";
import type { MirrorManager } from "../mirror/mirror-manager.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { attributeChanges } from "./attribute.ts";
import type { AttributionContext } from "./change-facts.ts";
import type { ObservedChange } from "./observed-change.ts";
import type { Provenance } from "./renames.ts";
import type { UserCommands } from "./user-commands.ts";
import type { CaptureWarning } from "./warnings.ts";

interface Collaborators {
  workspace: Workspace;
  mirrorManager: MirrorManager;
  userCommands: UserCommands;
  provenance: Provenance;
  onWarnings(warnings: CaptureWarning[]): void;
}

type BatchContext = Omit<AttributionContext, "workspace" | "userCommands" | "provenance" | "getExternalChangeMs">;

export class ChangeAttributor {
  readonly #collaborators: Collaborators;

  constructor(collaborators: Collaborators) {
    this.#collaborators = collaborators;
  }

  /** Returns those of `observed` that a record can name, and that are or may be the agent's. */
  attributeChanges(observed: ObservedChange[], context: BatchContext): Promise<Change[]> {
    const { workspace, userCommands, provenance, mirrorManager, onWarnings } = this.#collaborators;
    // A record that named such a path as `name.` on Windows would be rejected as a whole when it is read.
    const unrecordable = observed.filter(({ path }) => path !== "" && !isRecordable(path));
    onWarnings(unrecordable.map(({ path }) => ({ path, reason: { code: "unrecordable" } })));
    return attributeChanges(observed.filter(isRecordableChange), {
      ...context,
      workspace,
      provenance,
      userCommands: userCommands.listSince(context.batch.startMs),
      getExternalChangeMs: (path) => mirrorManager.getExternalChangeMs(path),
    });
  }
}

/** Of the workspace root, only a change of mode is recorded. A restore creates the root as it needs it. */
function isRecordableChange({ path, before, after }: ObservedChange): boolean {
  return path === "" ? before.kind === "directory" && after.kind === "directory" : isRecordable(path);
}
