import { Readable } from 'node:stream';
import { type Bytes, bytesAt } from '../../bulk/bytes';
import { countGarbage } from '../../bulk/garbage';
import { copyToPlainParquet, type PlainRows, readPlainParquet } from '../../bulk/plain-parquet';
import type { TargetColumn } from '../../columns';
import type { Batch, PipeFeed } from '../../contract';
import { CLOSING, NULL_LENGTH, OPENING } from './framing';
import { type Encoder, encoderOf } from './values';

/** No value with its length outgrows its plain form by more. A `numeric` comes closest. */
const GROWTH_BYTES = 16;

/** Runs the batch, and gives its rows as a binary COPY. Gives nothing where they cannot go that way. */
export async function binaryCopyOf(batch: Batch, columns: readonly TargetColumn[]): Promise<PipeFeed | undefined> {
  const encoders = columns.flatMap((column) => encoderOf(column) ?? []);
  if (encoders.length < columns.length || batch.needsText) {
    return undefined;
  }
  const file = batch.spool.file('target.parquet');
  const list = encoders.map(({ via }, index) => (via ? `v${index}::${via}` : `v${index}`));
  const rows = batch.query((column) => encoderOf(column)?.form ?? 'text');
  const [[count] = []] = await batch.spool.query(copyToPlainParquet(`SELECT ${list.join(', ')} FROM (${rows})`, file));
  return async (consume) => {
    await consume(Readable.from(encodeFile(file, encoders), { objectMode: false }));
    return Number(count);
  };
}

async function* encodeFile(file: string, encoders: readonly Encoder[]): AsyncIterable<Buffer> {
  yield OPENING;
  for await (const rows of readPlainParquet(file)) {
    const bytes = encodeRows(rows, encoders);
    yield bytes;
    countGarbage(2 * bytes.length);
  }
  yield CLOSING;
}

function encodeRows({ count, columns }: PlainRows, encoders: readonly Encoder[]): Buffer {
  const room = columns.reduce((total, { values }) => total + values.length + count * GROWTH_BYTES, 2 * count);
  const to = bytesAt(Buffer.allocUnsafe(room));
  const sources = columns.map(
    ({ present, values }, index): Source => ({
      present,
      from: bytesAt(values),
      encode: (encoders[index] as Encoder).encode,
    }),
  );
  for (let row = 0; row < count; row++) {
    encodeRow(sources, row, to);
  }
  return to.buffer.subarray(0, to.at);
}

interface Source {
  readonly present: Uint8Array;
  readonly from: Bytes;
  readonly encode: Encoder['encode'];
}

function encodeRow(sources: readonly Source[], row: number, to: Bytes): void {
  const { view } = to;
  view.setInt16(to.at, sources.length);
  to.at += 2;
  for (const { present, from, encode } of sources) {
    const start = to.at + 4;
    to.at = start;
    if (present[row] === 0) {
      view.setInt32(start - 4, NULL_LENGTH);
    } else {
      encode(from, to);
      view.setInt32(start - 4, to.at - start);
    }
  }
}
