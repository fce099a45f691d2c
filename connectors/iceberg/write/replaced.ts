import type { ContentFile, Entry } from '../format/manifests';
import type { Field } from '../format/metadata';
import type { Range } from '../format/partitions';
import { extremes, fromBytes } from '../format/values';
import { DeleteIndex, type Listed, listed, readable } from '../read/pieces';
import { nameMappingOf, scanRows } from '../read/scan';
import type { Selection } from '../read/select-files';
import { overlap, type Table } from '../table';
import { BATCH_BYTES, bySize, sameKey, type Workbench } from './workbench';
import type { WrittenFile } from './written-file';

export interface DataFile extends Listed, Pick<Entry, 'specId'>, Pick<ContentFile, 'partition'> {
  /** Its number in the spool's column `file`. */
  readonly index: number;
  readonly mayMatch: boolean;
}

export interface Survivor extends DataFile {
  /** Set where it loses rows to this load. */
  readonly rowsLeft: number | undefined;
}

/** The table's rows that have one of the spool's `keys`. They stand in the spool as `replaced`. */
export class Replaced {
  readonly deletes: DeleteIndex;
  readonly #bench: Workbench;
  readonly #table: Table;
  readonly #files: readonly DataFile[];
  readonly #liveRows = new Map<number, number>();

  private constructor(bench: Workbench, table: Table, live: readonly Omit<DataFile, 'index'>[]) {
    this.deletes = new DeleteIndex(table, live);
    this.#bench = bench;
    this.#table = table;
    this.#files = live.filter(({ isData }) => isData).map((file, index) => ({ ...file, index }));
  }

  /** `keyed` are the files that the keys come from. The rows have the key's columns and then `more`. */
  static async find(
    bench: Workbench,
    table: Table,
    keyed: readonly WrittenFile[],
    key: readonly Field[],
    more: readonly Field[],
  ): Promise<Replaced> {
    const ranges = key.map((field) => ({ ...field, type: String(field.type), range: rangeOf(keyed, field) }));
    const live = await table.live((entry) => ({
      ...listed(table, entry),
      specId: entry.specId,
      partition: entry.data_file.partition,
      mayMatch: ranges.every((field) => overlap(table.range(entry, field), field.range)),
    }));
    const replaced = new Replaced(bench, table, live);
    await replaced.#match(key, more);
    return replaced;
  }

  /** The rows that these files had before this load. */
  async scan(batch: readonly DataFile[], fields: readonly Field[]): Promise<Omit<Selection, 'rows'>> {
    const context = { ...(await this.#bench.open()), nameMapping: nameMappingOf(this.#table.metadata) };
    const files = batch.map((each) => readable(this.#table, each));
    const { query, release } = await scanRows(context, { files, deletes: this.deletes.for(files) }, fields);
    const index = `CAST([${batch.map((each) => each.index)}] AS INTEGER[])[file + 1]`;
    return { query: `SELECT * REPLACE (${index} AS file) FROM (${query})`, release };
  }

  /** All data files, once `replaced` has no more than the rows that go. */
  async survivors(): Promise<Survivor[]> {
    await this.#bench.query('CREATE OR REPLACE TEMP TABLE replaced AS SELECT file, place FROM replaced ORDER BY file');
    const counts = await this.#bench.query('SELECT file, count(*) FROM replaced GROUP BY file');
    const left = new Map(
      counts.map(([index, lost]) => [Number(index), Number(this.#liveRows.get(Number(index))) - Number(lost)]),
    );
    return this.#files.map((file) => ({ ...file, rowsLeft: left.get(file.index) }));
  }

  async #match(key: readonly Field[], more: readonly Field[]): Promise<void> {
    const candidates = this.#files.filter(({ mayMatch }) => mayMatch);
    const batches = bySize(candidates, ({ file }) => file.size + 256 * 1024, BATCH_BYTES);
    for (const [place, batch] of (batches.length > 0 ? batches : [[]]).entries()) {
      const { query, release } = await this.scan(batch, [...key, ...more]);
      await this.#bench.query(`${place === 0 ? 'CREATE OR REPLACE TEMP TABLE replaced AS' : 'INSERT INTO replaced'}
        SELECT old.* FROM (${query}) old SEMI JOIN keys ON ${sameKey(key, 'old', 'keys')}`);
      for (const [index, rows] of await this.#bench.query(`SELECT file, count(*) FROM (${query}) GROUP BY file`)) {
        this.#liveRows.set(Number(index), Number(rows));
      }
      await release();
    }
  }
}

function rangeOf(files: readonly WrittenFile[], { id, type }: Field): Range {
  const bounds = files.flatMap(({ columns }) => columns.find(([column]) => column === id)?.slice(4) ?? [null]);
  const isKnown = !bounds.includes(null) && type !== 'float' && type !== 'double';
  const values = isKnown ? bounds.map((hex) => fromBytes(String(type), Buffer.from(String(hex), 'hex'))) : [];
  return extremes(values) ?? [undefined, undefined];
}
