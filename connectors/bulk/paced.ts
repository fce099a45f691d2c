import type { ReadRequest } from '../contract';

/** Holds each chunk back until the request's `pace` lets it go. */
export async function* paced(
  chunks: AsyncIterable<Buffer>,
  { pace }: Partial<Pick<ReadRequest, 'pace'>>,
): AsyncIterable<Buffer> {
  for await (const chunk of chunks) {
    await pace?.(chunk.length);
    yield chunk;
  }
}
