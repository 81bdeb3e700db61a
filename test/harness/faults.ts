// Fault injection for node:fs.
import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";

type FunctionTable = Record<string, (...args: unknown[]) => unknown>;

/**
 * Calls `beforeCall` before each synchronous file system call, `fs.watch` and `fs.fsync`. If `beforeCall`
 * throws, the intercepted call throws that error. Returns a function that removes the interception.
 */
export function interceptFileSystem(beforeCall: (name: string, args: unknown[]) => unknown): () => void {
  // Nested calls are not reported: those that `beforeCall` makes, and those inside Node, as in readFileSync.
  let callDepth = 0;

  function wrapFunction(target: object, name: string): () => void {
    const functions = target as FunctionTable;
    const original = functions[name];
    const wrapper = (...args: unknown[]) => {
      callDepth++;
      try {
        if (callDepth === 1) beforeCall(name, args);
        return original(...args);
      } finally {
        callDepth--;
      }
    };
    functions[name] = Object.assign(wrapper, original);
    return () => {
      functions[name] = original;
    };
  }

  const functionNames = Object.keys(fs).filter((name) => /Sync$|^watch$|^fsync$/.test(name) && name !== "existsSync");
  const unwrapFunctions = [
    // `native` is wrapped first, because the wrapper of realpathSync copies that property.
    wrapFunction(fs.realpathSync, "native"),
    ...functionNames.map((name) => wrapFunction(fs, name)),
  ];
  syncBuiltinESMExports();
  return () => {
    for (const unwrapFunction of unwrapFunctions) unwrapFunction();
    syncBuiltinESMExports();
  };
}

export function createSystemError(code: string, syscall: string): Error {
  return Object.assign(new Error(`${code}: injected, ${syscall}`), { code, syscall });
}
