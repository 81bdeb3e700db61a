// Pi's start waits about a millisecond for each module, so nearly all of them are imported after it, a few at a time.
import { setImmediate as nextTurn } from "node:timers/promises";

/**
 * Returns a function that imports `stages` one per turn of the event loop, and then `importLast`.
 * It imports only once, because jiti hands a second caller a module that is still being evaluated.
 */
export function createStagedImport<Module>(
  stages: (() => Promise<unknown>)[],
  importLast: () => Promise<Module>,
): () => Promise<Module> {
  let imported: Promise<Module> | undefined;
  const importAll = async (): Promise<Module> => {
    for (const importStage of stages) {
      await nextTurn();
      await importStage();
    }
    await nextTurn();
    const module = await importLast();
    await nextTurn();
    return module;
  };
  return () => (imported ??= importAll());
}
