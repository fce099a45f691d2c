import type { ReadRequest } from '../contract';
import { countGarbage } from './garbage';

/** Holds each chunk back until the request's `pace` lets it go. */
export async function* paced(
  chunks: AsyncIterable<Buffer>,
  { pace }: Partial<Pick<ReadRequest, 'pace'>>,
): AsyncIterable<Buffer> {
  for await (const chunk of chunks) {
    await pace?.(chunk.length);
    yield chunk;
    countGarbage(chunk.length);
  }
}
