interface SedScript {
  /** False if the script has a syntax error or a construct that is not recognized. */
  isValid: boolean;
  runsProgram: boolean;
  /** The files of the `w` commands and flags. Sed truncates each as it parses it, even if an error follows. */
  outputPaths: string[];
}

class SedScanner {
  readonly #source: string;
  #index = 0;

  constructor(source: string) {
    this.#source = source;
  }

  /** Consumes and returns the match of the sticky `pattern` at the current index. */
  read(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#index;
    const match = pattern.exec(this.#source)?.[0];
    this.#index += match?.length ?? 0;
    return match;
  }

  hasText(text: string): boolean {
    return this.#source.includes(text);
  }

  readDelimiter(): string | undefined {
    return this.read(/[^\\\n[\]\P{ASCII}]/uy);
  }

  /** Consumes text up to and including `delimiter`, which does not count inside the brackets of a regular expression. */
  skipDelimited(delimiter: string | undefined, isRegularExpression: boolean): boolean {
    while (delimiter !== undefined) {
      const token = this.read(/\\.|[^\n]/sy);
      if (token === undefined) break;
      if (token === delimiter) return true;
      if (
        token === "[" &&
        isRegularExpression &&
        !this.read(/(?:\^|(?!\^))(?:\]|(?!\]))(?:\[:\w+:\]|\[(?![:.=])|[^[\]\n])*\]/y)
      )
        break;
    }
    return false;
  }

  skipAddress(): boolean {
    if (this.read(/[ \t]*(?:\d+(?:~\d+)?|[+~]\d+|\$)/y)) return true;
    const opening = this.read(/[ \t]*[/\\]/y);
    if (!opening) return true;
    const isClosed = this.skipDelimited(opening.endsWith("/") ? "/" : this.readDelimiter(), true);
    this.read(/[IM]*/y);
    return isClosed;
  }
}

/** Consumes the arguments of `command`, and adds their effects to `script`. Returns false on a syntax error. */
function scanCommand(scanner: SedScanner, command: string, dialect: "gnu" | "bsd", script: SedScript): boolean {
  if (command === "s" || command === "y") {
    const delimiter = scanner.readDelimiter();
    if (!scanner.skipDelimited(delimiter, command === "s") || !scanner.skipDelimited(delimiter, false)) return false;
    if (scanner.read(/[gpiImMe\d \t]*/y)?.includes("e") && dialect === "gnu") script.runsProgram = true;
    if (scanner.read(/w/y)) return scanCommand(scanner, "w", dialect, script);
  } else if (command === "w" || (command === "W" && dialect === "gnu")) {
    script.outputPaths.push(scanner.read(/[^\n]*/y)?.replace(/^[ \t]+/, "") ?? "");
  } else if (command === "e" && dialect === "gnu") {
    script.runsProgram = true;
    scanner.read(/[^\n]*/y);
  } else if ("aic".includes(command)) {
    if (dialect === "bsd" && scanner.read(/(?=[ \t]*\\)/y) === undefined) return false;
    scanner.read(/(?:\\.|[^\n])*/sy);
  } else if ("#rR".includes(command)) {
    scanner.read(/[^\n]*/y);
  } else if (":btT".includes(command)) {
    // BSD's label extends to the end of the line, and a script that is only a jump has no label to jump to.
    const label = scanner.read(dialect === "gnu" ? /[ \t]*[^\s;]*/y : /[^\n]*/y);
    // Whether `#` starts a comment or is part of the label depends on the version of GNU sed.
    if (dialect === "gnu" && label?.includes("#")) return false;
    if (dialect === "bsd" && label && command !== ":" && !scanner.hasText(":")) return false;
  } else if ("qQl".includes(command)) {
    scanner.read(/[ \t]*\d*/y);
  } else if (command === "{") {
    return true;
  } else if (!"}=dDgGhHnNpPxzF".includes(command)) {
    return false;
  }
  return scanner.read(/[ \t]*(?=[;\n}#]|$)/y) !== undefined;
}

/** Finds the commands of `source` that write a file or run a program. */
export function scanSedScript(source: string, dialect: "gnu" | "bsd"): SedScript {
  const script: SedScript = { isValid: false, runsProgram: false, outputPaths: [] };
  const scanner = new SedScanner(source);
  for (;;) {
    scanner.read(/[\s;]*/y);
    if (scanner.read(/$/y) !== undefined) return { ...script, isValid: true };
    if (!scanner.skipAddress() || (scanner.read(/[ \t]*,/y) && !scanner.skipAddress())) return script;
    scanner.read(/[ \t!]*/y);
    const command = scanner.read(/./y);
    if (command === undefined || !scanCommand(scanner, command, dialect, script)) return script;
  }
}
