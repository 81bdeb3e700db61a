// The entry of all that is loaded after Pi has called the extension's factory.
import { createStagedImport } from "./staged-import.ts";
import type * as StartSession from "./start-session.ts";

export { hasStartupWork } from "./startup-work.ts";

export const importSession: () => Promise<typeof StartSession> = createStagedImport(
  [
    () => import("../store/packs/deduplicating-writer.ts"),
    () => import("../store/store.ts"),
    () => import("../workspace/path-state.ts"),
    () => import("../workspace/directory-rules.ts"),
    () => import("../mirror/tree-updater.ts"),
    () => import("../mirror/refresh.ts"),
    () => import("../mirror/mirror-manager.ts"),
    () => import("../git/checkout-paths.ts"),
    () => import("../git/state-tracker.ts"),
    () => import("unbash"),
    () => import("../shell/words/expand.ts"),
    () => import("../shell/programs/sed.ts"),
    () => import("../shell/programs/analyze-program.ts"),
    () => import("../shell/write-scope.ts"),
    () => import("../format/record-v2.ts"),
    () => import("../store/journal.ts"),
    () => import("../capture/workspace-move.ts"),
    () => import("../capture/attribute.ts"),
    () => import("../capture/batch-recorder.ts"),
    () => import("../capture/capture-service.ts"),
    () => import("../ui/screen.ts"),
    () => import("./create-services.ts"),
  ],
  () => import("./start-session.ts"),
);
