import type { WorkspacePath } from "../util/types.ts";
import { narrowPlan } from "./narrow-plan.ts";
import type { RestoreChoices, RestorePlan } from "./types.ts";

/**
 * Applies the `choices` that the user made for `reviewedPlan` to `newPlan`, a later plan of the same intent. A conflict that
 * the review did not show is merged. If `reviewedPlan` was narrowed to `selectedPaths`, so is `newPlan`.
 */
export function transferChoices(
  reviewedPlan: RestorePlan,
  choices: RestoreChoices,
  newPlan: RestorePlan,
  selectedPaths: ReadonlySet<WorkspacePath> | undefined,
): { plan: RestorePlan; choices: RestoreChoices } {
  const reviewedPaths = new Set(reviewedPlan.conflicts.map(({ path }) => path));
  const strategyByPath = new Map(choices.strategyByPath);
  for (const { path } of newPlan.conflicts) if (!reviewedPaths.has(path)) strategyByPath.set(path, "merge");
  if (!selectedPaths) return { plan: newPlan, choices: { ...choices, strategyByPath } };
  const { plan, keptPaths } = narrowPlan(newPlan, selectedPaths);
  for (const path of choices.keptPaths ?? []) keptPaths.add(path);
  return { plan, choices: { ...choices, strategyByPath, keptPaths } };
}
