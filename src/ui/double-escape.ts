import { isKeyRelease, isKeyRepeat, matchesKey } from "@mariozechner/pi-tui";

const DOUBLE_PRESS_INTERVAL_MS = 500;
const ESCAPE = "\x1b";

interface PromptEditor {
  /** The agent is idle and the editor has the keys: no dialog or completion list is open. */
  isReady(): boolean;
  getText(): string;
  clear(): void;
}

/** A terminal input listener with which two quick Escapes clear the prompt. */
export function createDoubleEscapeListener(
  editor: PromptEditor,
  getTimeMs: () => number = Date.now,
): (data: string) => { consume: true } | undefined {
  let firstPressMs = Number.NEGATIVE_INFINITY;
  let lastClearMs = Number.NEGATIVE_INFINITY;

  return (data) => {
    if (isKeyRelease(data)) return undefined;
    // Quick presses can arrive as one chunk.
    const pressCount = data.replaceAll(ESCAPE, "") === "" ? data.length : Number(matchesKey(data, "escape"));
    if (pressCount === 0 || !editor.isReady()) {
      firstPressMs = lastClearMs = Number.NEGATIVE_INFINITY;
      return undefined;
    }
    // On the prompt that is now empty, Pi would take further presses for its own double Escape.
    if (getTimeMs() - lastClearMs < DOUBLE_PRESS_INTERVAL_MS) {
      lastClearMs = getTimeMs();
      return { consume: true };
    }
    if (isKeyRepeat(data) || editor.getText().trim() === "") return undefined;
    if (pressCount === 1 && getTimeMs() - firstPressMs >= DOUBLE_PRESS_INTERVAL_MS) {
      firstPressMs = getTimeMs();
      return undefined;
    }
    editor.clear();
    lastClearMs = getTimeMs();
    return { consume: true };
  };
}
