import type { WorkspacePath } from "../util/types.ts";
import type { PathSkip, RestorePlan } from "./types.ts";

/**
 * Limits `plan` to `selectedPaths` and the paths grouped with them. Returns the plan without its effects on git, and the
 * other paths, to be passed as `RestoreChoices.keptPaths`. A skip of another path counts as kept, and so is no warning.
 */
export function narrowPlan(
  plan: RestorePlan,
  selectedPaths: ReadonlySet<WorkspacePath>,
): { plan: RestorePlan; keptPaths: Set<WorkspacePath> } {
  const isSelected = ({ path, groupPaths = [path] }: Pick<PathSkip, "path" | "groupPaths">): boolean =>
    groupPaths.some((groupPath) => selectedPaths.has(groupPath));
  const keptPaths = new Set(
    [...plan.actions, ...plan.conflicts].filter((planned) => !isSelected(planned)).map(({ path }) => path),
  );
  const skips = plan.skips.map((skip): PathSkip => (isSelected(skip) ? skip : { ...skip, reason: { code: "kept" } }));
  return { plan: { ...plan, skips, gitPlan: undefined, gitDirectoryPlan: undefined }, keptPaths };
}
