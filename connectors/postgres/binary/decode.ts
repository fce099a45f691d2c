import { bytesAt, withRoom } from '../../bulk/bytes';
import { type PlainColumn, writePlainParquet } from '../../bulk/plain-parquet';
import type { Spool } from '../../bulk/spool';
import { duckdbType, literal } from '../../bulk/sql';
import type { SourceColumn } from '../../columns';
import { NULL_LENGTH } from './framing';
import type { Block } from './rows';
import { type Decoder, TEXT_DECODER, typedDecoderOf } from './values';

const FILE_BYTES = 4 * 1024 * 1024;

/** Spools a binary COPY whose columns are text unless their form is `typed`, and gives the `Scan.query` over it. */
export async function spoolBinaryCopy(
  blocks: AsyncIterable<Block>,
  columns: readonly SourceColumn[],
  spool: Spool,
): Promise<string> {
  const decoders = columns.map((column) => (column.form === 'typed' && typedDecoderOf(column)) || TEXT_DECODER);
  const types = decoders.map(({ plain }) => plain);
  const builders = decoders.map((decoder) => new ColumnBuilder(decoder));
  const files: string[] = [];
  let [count, size] = [0, 0];
  const flush = async (): Promise<void> => {
    const file = spool.file(`source-${files.length}.parquet`);
    files.push(file);
    await writePlainParquet(file, types, { count, columns: builders.map((builder) => builder.take()) });
    [count, size] = [0, 0];
  };
  for await (const block of blocks) {
    if (size >= FILE_BYTES) {
      await flush();
    }
    count += block.places.length;
    size = builders.reduce((total, builder) => total + builder.add(block), 0);
  }
  if (columns.length === 0) {
    return `SELECT NULL::VARCHAR AS origin FROM range(${count})`;
  }
  await flush();
  const list = columns.map(({ form, type }, index) =>
    form === 'typed' ? `c${index}::${duckdbType(type)} AS c${index}` : `c${index}`,
  );
  return `SELECT ${[...list, 'NULL::VARCHAR AS origin'].join(', ')}
    FROM read_parquet([${files.map(literal).join(', ')}], hive_partitioning = false)`;
}

class ColumnBuilder {
  readonly #decode: Decoder['decode'];
  #present = bytesAt(Buffer.alloc(0));
  #values = bytesAt(Buffer.alloc(0));

  constructor({ decode }: Decoder) {
    this.#decode = decode;
  }

  /** Takes the next value of each row, and moves the row's place on. Gives the bytes that it holds then. */
  add({ bytes: from, places }: Block): number {
    this.#present = withRoom(this.#present, places.length);
    const decode = this.#decode;
    const { buffer: present, at: first } = this.#present;
    let to = this.#values;
    for (let row = 0; row < places.length; row++) {
      const at = (places[row] as number) + 4;
      const length = from.view.getInt32(at - 4);
      if (length === NULL_LENGTH) {
        places[row] = at;
        present[first + row] = 0;
      } else {
        places[row] = at + length;
        present[first + row] = 1;
        from.at = at;
        // No value outgrows its bytes and their length in the COPY.
        to = withRoom(to, 4 + length);
        decode(from, to, length);
      }
    }
    this.#values = to;
    this.#present.at += places.length;
    return to.at + this.#present.at;
  }

  /** Valid until the next `add`. */
  take(): PlainColumn {
    const [present, values] = [this.#present, this.#values];
    const column = { present: present.buffer.subarray(0, present.at), values: values.buffer.subarray(0, values.at) };
    present.at = 0;
    values.at = 0;
    return column;
  }
}
