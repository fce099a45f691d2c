import { isDeepStrictEqual } from 'node:util';
import { plainFilesSql } from '../../connectors/bulk/plain-spool';
import type { Spool } from '../../connectors/bulk/spool';
import { literal } from '../../connectors/bulk/sql';
import { namesOf } from '../mapping/names';
import { moveInto, planOfKeys, type SplitReading } from '../reading/splits';
import type { OpenTable } from '../reading/table';
import { type ComparedColumns, digestsOf, keyFields, keyTexts } from './row-digests';
import { type Both, type EachSplit, type Inspection, SIDES, type Side, withRows } from './sides';
import { narrowedByServers } from './summaries';

/** `missing` and `extra` are said of the target. A `repeated` key has more rows on one side than on the other. */
const KINDS = ['missing', 'extra', 'changed', 'repeated'] as const;

export type DifferenceKind = (typeof KINDS)[number];

/** A changed one names the columns that differ. No other value than the key's leaves the tables. */
export type NamedRow = { readonly key: Readonly<Record<string, string | null>>; readonly columns?: readonly string[] };

export type RowDifferences = Readonly<
  Record<DifferenceKind, { readonly count: number; readonly rows: readonly NamedRow[] }>
>;

export interface Diff {
  readonly rows: Both<number>;
  readonly differences: RowDifferences;
}

const BUCKETS = 4096;
const SIGNS = { source: 1, target: -1 };

type Collected = { readonly files: readonly string[]; readonly rows: number };

/** Pairs the rows of two tables by key. It names at most `limit` of each kind of difference. */
export async function diffRows(
  inspection: Inspection,
  tables: Both<OpenTable>,
  columns: ComparedColumns,
  limit: number,
): Promise<Diff> {
  const narrowed = await narrowedByServers(inspection, tables, columns);
  const equal = narrowed?.equalRows ?? 0;
  return inspection.runtime.withSpool(inspection.signal, (spool) => {
    const comparison = new Comparison(inspection, spool, tables, columns);
    return comparison.reading('source', narrowed?.plans.source, (source) =>
      comparison.reading('target', narrowed?.plans.target, async (target) => {
        const rows = await comparison.findDifferences({ source, target });
        const differences = await comparison.nameDifferences({ source, target }, limit);
        return { differences, rows: { source: rows.source + equal, target: rows.target + equal } };
      }),
    );
  });
}

/** A row that differs, with a split of each side that has it. */
type Found = Both<number> & { readonly mark: string; readonly key: readonly (string | null)[] };

/** Keeps the key and a hash of each row. Then it reads the changed rows that it names again, for their columns. */
class Comparison {
  readonly #inspection: Inspection;
  readonly #spool: Spool;
  readonly #tables: Both<OpenTable>;
  readonly #columns: ComparedColumns;
  readonly #hashes: readonly string[];

  constructor(inspection: Inspection, spool: Spool, tables: Both<OpenTable>, columns: ComparedColumns) {
    this.#inspection = inspection;
    this.#spool = spool;
    this.#tables = tables;
    this.#columns = columns;
    this.#hashes = columns.others.map((_, index) => `h${index}`);
  }

  reading<Result>(
    side: Side,
    plan: SplitReading['plan'] | undefined,
    use: (each: EachSplit) => Promise<Result>,
  ): Promise<Result> {
    const names = [...this.#columns.key, ...this.#columns.others].map((pair) => pair[side].name);
    return withRows(this.#inspection, this.#tables[side], names, use, plan);
  }

  /** Makes the table `differences`, and gives the counts of rows. Buckets come first, since all of them fit into memory. */
  async findDifferences(splits: Both<EachSplit>): Promise<Both<number>> {
    const key = keyFields(this.#columns);
    const [source, target] = (await Array.fromAsync(SIDES, (side) =>
      this.#collect(
        side,
        splits[side],
        (digests, split) =>
          `SELECT ${key}, mark, (mark % ${BUCKETS})::INTEGER AS bucket, hash(${['mark', ...this.#hashes]}) AS digest,
          ${SIGNS[side]} AS sign, ${split} AS split FROM (${digests})`,
      ),
    )) as [Collected, Collected];
    const all = plainFilesSql([...source.files, ...target.files]);
    const differs = 'sum(sign) <> 0 OR sum(sign * (digest >> 1)::BIGINT) <> 0';
    await this.#spool.query(`CREATE TEMP TABLE differences AS
      SELECT ${key}, mark, min(split) FILTER (sign > 0) AS source, min(split) FILTER (sign < 0) AS target,
        CASE WHEN min(sign) > 0 THEN 'missing' WHEN max(sign) < 0 THEN 'extra'
          WHEN sum(sign) = 0 THEN 'changed' ELSE 'repeated' END AS kind
      FROM ${all} WHERE bucket IN (SELECT bucket FROM ${all} GROUP BY bucket HAVING ${differs})
      GROUP BY ${key}, mark HAVING ${differs}`);
    return { source: source.rows, target: target.rows };
  }

  async nameDifferences(splits: Both<EachSplit>, limit: number): Promise<RowDifferences> {
    const entries = await Array.fromAsync(KINDS, async (kind) => {
      const from = `FROM differences WHERE kind = '${kind}'`;
      const [[count] = []] = await this.#spool.query(`SELECT count(*) ${from}`);
      const firsts =
        await this.#spool.query(`SELECT to_json({${SIDES.map((side) => `${side}: ${side}`)}, mark: mark::VARCHAR,
        key: [${keyTexts(this.#columns)}]}) FROM (${from} ORDER BY ${keyFields(this.#columns)} LIMIT ${limit})`);
      const found = firsts.map(([json]): Found => JSON.parse(String(json)));
      const changes = kind === 'changed' && found.length > 0 ? await this.#changedColumns(splits, found) : undefined;
      const rows = found.map(({ key: texts, mark }): NamedRow => {
        const key = Object.fromEntries(
          this.#columns.key.map(({ source }, index) => [source.name, texts[index] ?? null]),
        );
        return changes ? { key, columns: changes.get(mark) ?? [] } : { key };
      });
      return [kind, { count: Number(count), rows }];
    });
    return Object.fromEntries(entries);
  }

  /** By the mark of each row. */
  async #changedColumns(splits: Both<EachSplit>, changed: readonly Found[]): Promise<Map<string, string[]>> {
    const marks = `SELECT unnest([${changed.map(({ mark }) => mark)}]::UBIGINT[])`;
    const collected = await Array.fromAsync(SIDES, async (side) => {
      const select = (digests: string): string =>
        `SELECT mark, ${this.#hashes}, ${SIGNS[side]} AS sign FROM (${digests}) WHERE mark IN (${marks})`;
      const byKey = await this.#planByKey(side, changed);
      return byKey
        ? this.reading(side, byKey, (each) => this.#collect(side, each, select))
        : this.#collect(
            side,
            (work) => splits[side](work, (split) => changed.some((row) => row[side] === split)),
            select,
          );
    });
    const differing = this.#hashes.map((hash) => `sum(sign * ${hash}::HUGEINT) <> 0`);
    const found = await this.#spool.query(
      `SELECT mark, ${differing} FROM ${plainFilesSql(collected.flatMap(({ files }) => files))} GROUP BY mark`,
    );
    const names = this.#columns.others.map(({ source }) => source.name);
    return new Map(found.map(([mark, ...flags]) => [String(mark), names.filter((_, index) => flags[index])]));
  }

  /** Where the key is the side's own primary key, as that side stores it. */
  async #planByKey(side: Side, rows: readonly Found[]): Promise<SplitReading['plan'] | undefined> {
    const { described, side: stored, rules, planner } = this.#tables[side];
    const key = this.#columns.key.map((pair) => pair[side]);
    const isOwn =
      isDeepStrictEqual(namesOf(key), described.primaryKey) &&
      this.#columns.key.every(
        (pair) => stored.columns.includes(pair[side]) && isDeepStrictEqual(pair.source.type, pair.target.type),
      );
    return isOwn && rules.replaceCharacters.length === 0
      ? planOfKeys(
          await planner(),
          key,
          rows.map((row) => row.key.map(String)),
        )
      : undefined;
  }

  /** Brings what a query makes of each split's digests into the spool. */
  async #collect(side: Side, each: EachSplit, select: (digests: string, split: number) => string): Promise<Collected> {
    const files: string[] = [];
    let rows = 0;
    await each(async (read, own, split) => {
      const query = select(digestsOf(read, side, this.#columns, this.#tables[side].rules), split);
      const file = own.file('digests.parquet');
      const [[count] = []] = await own.query(
        `COPY (${query}) TO ${literal(file)} (FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 16)`,
      );
      rows += Number(count);
      files.push(await moveInto(this.#spool, file));
    });
    return { files, rows };
  }
}
