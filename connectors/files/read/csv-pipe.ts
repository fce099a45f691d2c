import { Readable } from 'node:stream';
import { plainValue } from '../../bulk/plain-text';
import { Unfit } from '../../bulk/unfit';
import type { CsvPipe, ReadRequest } from '../../contract';
import type { Piece, ReadContext } from './format-reader';
import { CR, LF, scanFrame } from './framer';
import { LONGEST_PLAIN_BYTES, plainRecords } from './plain-records';
import { openTexts } from './text-stream';

/** Hands the records of CSV files on as they are, for as long as every field is plain. Gives their number. */
export async function pipeCsv(
  context: ReadContext,
  request: ReadRequest,
  format: CsvPipe,
  consume: (bytes: Readable) => Promise<void>,
): Promise<number> {
  const fields = format.columns.map(({ type, nullable }) => ({ value: plainValue(type), nullable }));
  const scanner = plainRecords(fields, format);
  let rows = 0;

  async function* plainChunks(): AsyncIterable<Buffer> {
    for await (const { text } of openTexts(context, request.split.detail as readonly Piece[], request)) {
      let rest: Buffer = Buffer.alloc(0);
      for await (const chunk of withLastLineEnd(text)) {
        const frame = scanFrame(Buffer.concat([rest, chunk]), { offset: 0, line: 0 }, scanner, false);
        rest = frame.bytes.subarray(frame.rest);
        // What is left may be a record that the chunk's end has cut. One that is not plain is left for good.
        if (frame.bytes.length > LONGEST_PLAIN_BYTES) {
          throw new Unfit();
        }
        rows += frame.passed;
        yield frame.bytes.subarray(0, frame.rest);
      }
      if (rest.length > 0) {
        throw new Unfit();
      }
    }
  }

  await consume(Readable.from(plainChunks(), { objectMode: false }));
  return rows;
}

/** A database wants all lines to end alike. */
async function* withLastLineEnd(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  let [last, usesCr] = [LF, false];
  for await (const chunk of chunks) {
    last = chunk.at(-1) ?? last;
    usesCr ||= chunk[chunk.indexOf(LF) - 1] === CR;
    yield chunk;
  }
  if (last !== LF) {
    yield Buffer.from(usesCr ? '\r\n' : '\n');
  }
}
