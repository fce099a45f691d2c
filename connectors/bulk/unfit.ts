/** Ends a quick way of moving a split at a value that it cannot carry. The split is then redone in a general way. */
export class Unfit extends Error {}

export function unlessUnfit<Result>(work: Promise<Result> | undefined): Promise<Result | undefined> | undefined {
  return work?.catch((error: unknown) => (error instanceof Unfit ? undefined : Promise.reject(error)));
}
