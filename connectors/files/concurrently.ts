import pLimit from 'p-limit';

export const REQUESTS_IN_FLIGHT = 16;

/** Keeps the order. After a failure it starts nothing more, and waits for what is running before it throws. */
export async function mapConcurrently<Item, Result>(
  items: readonly Item[],
  work: (item: Item, index: number) => Promise<Result>,
): Promise<Result[]> {
  const limit = pLimit(REQUESTS_IN_FLIGHT);
  const results: Result[] = [];
  const errors: unknown[] = [];
  const run = async (item: Item, index: number): Promise<void> => {
    try {
      if (errors.length === 0) {
        results[index] = await work(item, index);
      }
    } catch (error) {
      errors.push(error);
    }
  };
  await Promise.all(items.map((item, index) => limit(run, item, index)));
  if (errors.length > 0) {
    throw errors[0];
  }
  return results;
}

export function inBatches<Item>(items: readonly Item[], size: number): Item[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, index) =>
    items.slice(index * size, (index + 1) * size),
  );
}
