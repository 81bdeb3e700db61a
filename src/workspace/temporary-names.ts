/** The names under which a restore writes a file before it renames it: one for each thread that can write at once. */
export function getTemporaryNames(recordId: string): [string, string, string] {
  const stem = `.retrace-${recordId.replace(/\W/g, "")}`;
  return [`${stem}.tmp`, `${stem}.2.tmp`, `${stem}.3.tmp`];
}

export function isTemporaryName(name: string): boolean {
  return name.startsWith(".retrace-") && name.endsWith(".tmp");
}
