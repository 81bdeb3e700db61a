export function hasErrorCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException | undefined)?.code ?? "");
}

/** Returns the message of `error`, without the system call and the path that Node appends to it. */
export function formatError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  const { syscall } = error as NodeJS.ErrnoException;
  return (syscall && error.message.split(`, ${syscall}`)[0]) || error.message;
}

/** Returns an error whose message is `<description> <path> (<cause>)`. */
export function createFileError(description: string, path: string, cause: unknown): Error {
  return new Error(`${description} ${path} (${formatError(cause)})`, { cause });
}

/** Runs `action`, and returns undefined if it throws an error with one of `codes`. */
export function ignoreErrorCodes<T>(codes: string[], action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (hasErrorCode(error, ...codes)) return undefined;
    throw error;
  }
}

export const NOT_FOUND_CODES = ["ENOENT", "ENOTDIR"];
export const PERMISSION_CODES = ["EACCES", "EPERM", "EROFS"];
/** The path is missing, access to it is denied, or it leads through a symlink loop. */
export const UNREACHABLE_CODES = [...NOT_FOUND_CODES, ...PERMISSION_CODES, "ELOOP"];
/** Windows reports a denied access or a pending deletion as EPERM, and a sharing violation as EBUSY. */
export const UNREADABLE_CODES = ["EACCES", "EIO", "EPERM", "EBUSY"];
