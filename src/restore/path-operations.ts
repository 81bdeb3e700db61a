// What the writers of files, symlinks and directories share.
import { fchownSync, lchownSync } from "node:fs";
import { isSameVersion, type Owner } from "../history/version.ts";
import { ignoreErrorCodes } from "../util/errors.ts";
import { isSameSignature, lstatIfExists } from "../util/stat-signature.ts";
import type { AbsolutePath } from "../util/types.ts";
import { SkipError } from "./errors.ts";
import type { InPlacePolicy } from "./in-place-policy.ts";
import type { RestoreAction } from "./types.ts";
import type { WorkspaceView } from "./workspace-view.ts";

export interface WriteContext {
  view: WorkspaceView;
  /** Of the restore. It is part of the names of temporary files. */
  recordId: string;
  inPlacePolicy: InPlacePolicy;
}

/** Only root may give a path away, a user namespace may lack the id, and some file systems have no owners. */
const CHOWN_REFUSAL_CODES = ["EPERM", "EINVAL", "ENOSYS", "ENOTSUP"];

/**
 * Returns true if the path is as the plan saw it, and false if it holds the target already. Otherwise it throws: the user
 * has saved the file since, perhaps while the review was open, and that version is in no backup.
 */
export async function needsWrite(view: WorkspaceView, action: RestoreAction): Promise<boolean> {
  const { path, present, target, expectedStat } = action;
  if (expectedStat && isSameSignature(lstatIfExists(view.toAbsolutePath(path)), expectedStat)) return true;
  const { version } = await view.readPathState(path);
  if (isSameVersion(version, present) || (version.kind === "directory" && present.kind === "directory")) return true;
  if (isSameVersion(version, target)) return false;
  throw new SkipError(
    version.kind === "uncaptured" ? { code: "uncaptured", reason: version.reason } : { code: "changedSincePlan" },
  );
}

export function setOwner(pathOrFd: AbsolutePath | number, owner: Owner | undefined): void {
  if (!owner) return;
  ignoreErrorCodes(CHOWN_REFUSAL_CODES, () =>
    typeof pathOrFd === "number"
      ? fchownSync(pathOrFd, owner.uid, owner.gid)
      : lchownSync(pathOrFd, owner.uid, owner.gid),
  );
}
