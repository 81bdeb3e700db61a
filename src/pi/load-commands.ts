import type * as CreateCommands from "./commands/create-commands.ts";
import { createStagedImport } from "./staged-import.ts";

/** Imports what only the commands and the navigation events need. */
export const importCommands: () => Promise<typeof CreateCommands> = createStagedImport(
  [
    () => import("../history/resolve.ts"),
    () => import("../restore/plan-files.ts"),
    () => import("../restore/plan.ts"),
    () => import("../restore/apply.ts"),
    () => import("../restore/restore-service.ts"),
    () => import("../ui/review/changes-pane.ts"),
    () => import("../ui/review/review.ts"),
    () => import("../ui/restore-menu.ts"),
    () => import("./commands/navigator.ts"),
    () => import("../store/garbage-collection.ts"),
    () => import("./commands/changes-command.ts"),
  ],
  () => import("./commands/create-commands.ts"),
);
