import { printed } from '../../bulk/printed';
import { sum } from '../../bulk/sum';
import type { DirtyRow, Load } from '../../contract';
import { currentSchema, type Field, findField } from '../format/metadata';
import { logicalType } from '../format/types';
import type { Table } from '../table';
import { rewrite, worthRewriting } from './compaction';
import { keyOf } from './layout';
import { writePositionDeletes } from './position-deletes';
import { Replaced } from './replaced';
import type { Change } from './snapshot';
import { asValues, sameKey, type Workbench } from './workbench';
import type { WrittenFile } from './written-file';

export interface Upserted extends Pick<Change, 'removes' | 'deletes'> {
  readonly files: readonly WrittenFile[];
  /** Rows that the table had, in new files. */
  readonly compacted: readonly WrittenFile[];
  readonly rowsDirty: number;
}

const PAGE_ROWS = 1000;

/**
 * Finds the rows that a load's keys replace, and deletes them by position, which more readers apply than equality
 * deletes. The spool has the load's rows in `incoming` (`v0`, …). `keys` has each key with its `newest` version and the
 * `uses` of that, of which a removed key has none.
 */
export class Upsert {
  readonly #bench: Workbench;
  readonly #table: Table;
  readonly #fields: readonly Field[];
  readonly #key: readonly Field[];
  /** The columns that the load leaves as they are. */
  readonly #others: readonly Field[];
  readonly #version: Field | undefined;
  readonly #keepsNewer: boolean;
  #rowsDirty = 0;

  constructor(bench: Workbench, table: Table, load: Load) {
    this.#bench = bench;
    this.#table = table;
    this.#key = keyOf(load);
    this.#fields = bench.layout.fields;
    this.#others = currentSchema(table.metadata).fields.filter(
      ({ id }) => !this.#fields.some((each) => each.id === id),
    );
    this.#version = load.version && findField(this.#fields, load.version.column);
    this.#keepsNewer = load.version?.keepsNewer ?? false;
  }

  async run(staged: readonly WrittenFile[], removed: readonly WrittenFile[]): Promise<Upserted> {
    const [bench, key, others] = [this.#bench, this.#key, this.#others];
    await this.#gatherKeys(staged, removed);
    const compared = this.#keepsNewer && this.#version ? [this.#version] : [];
    const replaced = await Replaced.find(bench, this.#table, [...staged, ...removed], key, [...others, ...compared]);
    const same = sameKey(key, 'replaced', 'keys');
    if (compared.length > 0) {
      const stored = this.#ordered(`replaced.c${key.length + others.length}`);
      await bench.query(`DELETE FROM keys USING replaced
        WHERE ${same} AND uses > 0 AND coalesce(${stored} > newest, ${stored} IS NOT NULL)`);
    }
    const [[single, matches] = []] = await bench.query(`
      DELETE FROM replaced WHERE NOT EXISTS (FROM keys WHERE ${same} AND uses <= 1);
      SELECT (SELECT count(*) FROM keys WHERE uses = 1), (SELECT count(*) FROM replaced)`);
    const mustFill = staged.length > 0 && others.some(({ required }) => required || matches);
    const files =
      mustFill || Number(single) < sum(staged.map(({ rows }) => rows)) ? await this.#rewrite(staged) : staged;
    return { files, rowsDirty: this.#rowsDirty, ...(await this.#delete(replaced)) };
  }

  async #gatherKeys(staged: readonly WrittenFile[], removed: readonly WrittenFile[]): Promise<void> {
    const [bench, version] = [this.#bench, this.#version];
    const key = this.#key.map((_, index) => `c${index}`);
    const rows = await bench.select(staged, [...this.#key, ...(version ? [version] : [])]);
    const gone = await bench.select(removed, this.#key);
    const newest = version
      ? `SELECT ${key}, ${this.#ordered(`c${key.length}`)} AS newest FROM (${rows.query})
        QUALIFY newest IS NOT DISTINCT FROM max(newest) OVER (PARTITION BY ${key})`
      : `SELECT ${key}, 0 AS newest FROM (${rows.query})`;
    await bench.query(`CREATE OR REPLACE TEMP TABLE keys AS
      SELECT ${key}, max(newest) AS newest, sum(uses)::BIGINT AS uses
      FROM (SELECT *, 1 AS uses FROM (${newest}) UNION ALL SELECT ${key}, NULL, 0 FROM (${gone.query})) GROUP BY ${key}`);
    await Promise.all([rows.release(), gone.release()]);
  }

  /** A version as it sorts. A number that no Iceberg type holds is a string. */
  #ordered(value: string): string {
    return this.#version?.type === 'string'
      ? `if(${value} IS NULL, NULL, {number: try_cast(${value} AS DOUBLE), text: ${value}})`
      : value;
  }

  /** A file that loses every row is dropped, and needs no deletes. Nor does one that is written again. */
  async #delete(replaced: Replaced): Promise<Omit<Upserted, 'files' | 'rowsDirty'>> {
    const bench = this.#bench;
    const all = await replaced.survivors();
    const rewritten = worthRewriting(
      bench,
      all.filter(({ rowsLeft }) => rowsLeft !== 0),
    );
    const dropped = new Set([...all.filter(({ rowsLeft }) => rowsLeft === 0), ...rewritten]);
    const thinned = all.filter((file) => file.rowsLeft !== undefined && !dropped.has(file));
    const outdated = [...dropped, ...thinned].flatMap(({ file }) => replaced.deletes.onlyOf(file));
    const removed = new Set([...dropped.values().map(({ file }) => file), ...outdated].map(({ path }) => path));
    const places = thinned.map((each) => ({
      ...each,
      places: `SELECT place FROM replaced WHERE file = ${each.index}`,
    }));
    return {
      compacted: await rewrite(bench, replaced, rewritten, [...this.#fields, ...this.#others]),
      removes: removed.size > 0 ? ({ data_file }) => removed.has(data_file.file_path) : undefined,
      deletes: await writePositionDeletes(bench, places, replaced.deletes),
    };
  }

  /** Writes the load's files again, without the dirty and the outdated rows, and with what the other columns held. */
  async #rewrite(staged: readonly WrittenFile[]): Promise<WrittenFile[]> {
    const [fields, key, others] = [this.#fields, this.#key, this.#others];
    const same = (table: string): string =>
      key.map((field, index) => `staged.v${fields.indexOf(field)} = ${table}.c${index}`).join(' AND ');
    const kept = others.map((_, index) => `, old.c${key.length + index} AS v${fields.length + index}`);
    const isNewest = this.#version
      ? `${this.#ordered(`staged.v${fields.indexOf(this.#version)}`)} IS NOT DISTINCT FROM newest`
      : 'true';
    const { query, release } = await this.#bench.select(staged, fields);
    await this.#bench.query(`CREATE OR REPLACE TEMP TABLE incoming AS SELECT staged.* ${kept.join(' ')}, uses
      FROM (SELECT ${asValues(fields)} FROM (${query})) staged JOIN keys ON ${same('keys')} AND ${isNewest}
      LEFT JOIN (FROM replaced QUALIFY row_number() OVER (
        PARTITION BY ${key.map((_, index) => `c${index}`)} ORDER BY file, place) = 1) old ON ${same('old')}`);
    await release();
    const column = key.map(({ name }) => name).join(', ');
    const message = `another row of this load has the same key (${column})`;
    await this.#reject('uses > 1', { category: 'key_conflict', column, message });
    for (const [index, { name, required }] of others.entries()) {
      if (required) {
        const message = 'The key is new, and the load has no value for this required column.';
        await this.#reject(`v${fields.length + index} IS NULL`, { category: 'null', column: name, message });
      }
    }
    const { writer } = await this.#bench.open();
    return (await writer.data('SELECT * EXCLUDE (uses) FROM incoming', [...fields, ...others])).store();
  }

  async #reject(condition: string, reason: Omit<DirtyRow, 'record'>): Promise<void> {
    const texts = this.#fields.map(({ type }, index) => printed(`v${index}`, logicalType(type)));
    await this.#bench.query(`CREATE OR REPLACE TEMP TABLE rejected AS
      SELECT to_json([${texts}])::VARCHAR AS texts FROM incoming WHERE ${condition};
      DELETE FROM incoming WHERE ${condition}`);
    for (let start = 0; ; start += PAGE_ROWS) {
      const page = await this.#bench.query(`SELECT texts FROM rejected LIMIT ${PAGE_ROWS} OFFSET ${start}`);
      if (page.length === 0) {
        return;
      }
      const records = page.map(([json]) => {
        const values: (string | null)[] = JSON.parse(String(json));
        return Object.fromEntries(this.#fields.map(({ name }, index) => [name, values[index] ?? null]));
      });
      await this.#bench.turn.reject(records.map((record) => ({ ...reason, record })));
      this.#rowsDirty += page.length;
    }
  }
}
