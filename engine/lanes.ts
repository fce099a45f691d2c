import pLimit from 'p-limit';

/** Works on at most `width` entries at a time. */
export function inLanes<Entry, Result>(
  entries: readonly Entry[],
  width: number,
  work: (entry: Entry, index: number) => Promise<Result>,
): Promise<Result[]> {
  const limit = pLimit(width);
  return allOf(entries.map((entry, index) => limit(() => work(entry, index))));
}

/** As `Promise.all`, but nothing is still at work when the first failure is thrown. */
export async function allOf<Result>(work: readonly (Result | Promise<Result>)[]): Promise<Result[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
