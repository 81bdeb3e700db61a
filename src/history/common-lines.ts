const LINE_FEED = 0x0a;
const STEP_SIZES = [4096, 1];

/** Removes equal lines from both ends, which leaves the numbers of added and removed lines as they are. It copies nothing. */
export function trimCommonLines(before: Buffer, after: Buffer): [before: Buffer, after: Buffer] {
  const shorterLength = Math.min(before.length, after.length);
  const prefixLength = countEqualBytes(shorterLength, (from, to) => before.compare(after, from, to, from, to) === 0);
  const start = before.subarray(0, prefixLength).lastIndexOf(LINE_FEED) + 1;
  const suffixLength = countEqualBytes(
    shorterLength - start,
    (from, to) =>
      before.compare(after, after.length - to, after.length - from, before.length - to, before.length - from) === 0,
  );
  const lineFeedIndex = before.indexOf(LINE_FEED, before.length - suffixLength);
  const trimmedLength = lineFeedIndex < 0 ? 0 : before.length - lineFeedIndex - 1;
  return [before.subarray(start, before.length - trimmedLength), after.subarray(start, after.length - trimmedLength)];
}

/** Counts the equal items at the start of both arrays, and then those at the end of what remains. */
export function measureCommonEnds(a: string[], b: string[]): { prefixLength: number; suffixLength: number } {
  const shorterLength = Math.min(a.length, b.length);
  let prefixLength = 0;
  while (prefixLength < shorterLength && a[prefixLength] === b[prefixLength]) prefixLength++;
  let suffixLength = 0;
  while (prefixLength + suffixLength < shorterLength && a.at(-1 - suffixLength) === b.at(-1 - suffixLength))
    suffixLength++;
  return { prefixLength, suffixLength };
}

function countEqualBytes(maxCount: number, isRangeEqual: (from: number, to: number) => boolean): number {
  let count = 0;
  for (const step of STEP_SIZES) while (count + step <= maxCount && isRangeEqual(count, count + step)) count += step;
  return count;
}
