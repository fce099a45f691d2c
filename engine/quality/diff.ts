import { plainFilesSql } from '../../connectors/bulk/plain-spool';
import type { Spool } from '../../connectors/bulk/spool';
import { literal } from '../../connectors/bulk/sql';
import { sum } from '../../connectors/bulk/sum';
import { moveInto } from '../reading/splits';
import type { OpenTable } from '../reading/table';
import { type ComparedColumns, digestsOf } from './row-digests';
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

const BUCKETS = 65_536;

/** Pairs the rows of two tables by key. It names at most `limit` of each kind of difference. */
export async function diffRows(
  inspection: Inspection,
  tables: Both<OpenTable>,
  columns: ComparedColumns,
  limit: number,
): Promise<Diff> {
  const narrowed = await narrowedByServers(inspection, tables, columns);
  const reading = <Result>(side: Side, use: (each: EachSplit) => Promise<Result>): Promise<Result> => {
    const names = [...columns.key, ...columns.others].map((pair) => pair[side].name);
    return withRows(inspection, tables[side], names, use, narrowed?.plans[side]);
  };
  return reading('source', (source) =>
    reading('target', (target) =>
      inspection.runtime.withSpool(inspection.signal, async (spool) => {
        const { rows, differences } = await new Comparison(spool, tables, columns, { source, target }).run(limit);
        const equal = narrowed?.equalRows ?? 0;
        return { differences, rows: { source: rows.source + equal, target: rows.target + equal } };
      }),
    ),
  );
}

/** Keeps a key and a hash of each row. Then it reads those splits again that hold a changed row which it names. */
class Comparison {
  readonly #spool: Spool;
  readonly #tables: Both<OpenTable>;
  readonly #columns: ComparedColumns;
  readonly #each: Both<EachSplit>;
  readonly #key: readonly string[];
  readonly #hashes: readonly string[];

  constructor(spool: Spool, tables: Both<OpenTable>, columns: ComparedColumns, each: Both<EachSplit>) {
    this.#spool = spool;
    this.#tables = tables;
    this.#columns = columns;
    this.#each = each;
    this.#key = columns.key.map((_, index) => `k${index}`);
    this.#hashes = columns.others.map((_, index) => `h${index}`);
  }

  async run(limit: number): Promise<Diff> {
    const { files, rows } = await this.#collect(
      (digests, side, split) =>
        `SELECT ${this.#key}, hash(${[...this.#key, ...this.#hashes]}) AS digest, ${side === 'source'} AS is_source,
        ${split} AS split FROM (${digests})`,
    );
    await this.#findDifferences(plainFilesSql(files));
    const counts = new Map(
      (await this.#spool.query('SELECT kind, count(*) FROM differences GROUP BY ALL')).map(([kind, count]) => [
        kind,
        count,
      ]),
    );
    const order = this.#key.flatMap((key) => [`length(${key})`, key]);
    const firsts = KINDS.map((kind) => `(FROM differences WHERE kind = '${kind}' ORDER BY ${order} LIMIT ${limit})`);
    await this.#spool.query(
      `CREATE TEMP TABLE named AS SELECT *, hash(${this.#key}) AS mark FROM (${firsts.join(' UNION ALL ')})`,
    );
    const changes = await this.#changedColumns();
    const named = await this.#spool.query(`SELECT kind, mark, to_json([${this.#key}]) FROM named ORDER BY ${order}`);
    const entries = KINDS.map((kind) => {
      const listed = named
        .filter(([each]) => each === kind)
        .map(([, mark, json]): NamedRow => {
          const texts: (string | null)[] = JSON.parse(String(json));
          const key = Object.fromEntries(
            this.#columns.key.map(({ source }, index) => [source.name, texts[index] ?? null]),
          );
          return kind === 'changed' ? { key, columns: changes.get(String(mark)) ?? [] } : { key };
        });
      return [kind, { count: Number(counts.get(kind) ?? 0), rows: listed }];
    });
    return { rows, differences: Object.fromEntries(entries) };
  }

  /** Buckets come first, since few of them differ and all of them fit into memory. */
  async #findDifferences(all: string): Promise<void> {
    const ofSides = (value: string): [string, string] => [
      `${value} FILTER (is_source)`,
      `${value} FILTER (NOT is_source)`,
    ];
    const [[inSource, inTarget], digests] = [ofSides('count(*)'), ofSides('sum(digest)')];
    const differs = `${inSource} <> ${inTarget} OR ${digests.join(' <> ')}`;
    const bucket = `hash(${this.#key}) % ${BUCKETS}`;
    await this.#spool.query(`CREATE TEMP TABLE differences AS
      SELECT ${this.#key}, min(split) FILTER (is_source) AS source, min(split) FILTER (NOT is_source) AS target,
        CASE WHEN ${inTarget} = 0 THEN 'missing' WHEN ${inSource} = 0 THEN 'extra'
          WHEN ${inSource} = ${inTarget} THEN 'changed' ELSE 'repeated' END AS kind
      FROM ${all} WHERE ${bucket} IN (SELECT ${bucket} FROM ${all} GROUP BY 1 HAVING ${differs})
      GROUP BY ${this.#key} HAVING ${differs}`);
  }

  /** By the mark of each named row that has changed. */
  async #changedColumns(): Promise<Map<string, string[]>> {
    const changed = await this.#spool.query(`SELECT mark, ${SIDES} FROM named WHERE kind = 'changed'`);
    if (changed.length === 0) {
      return new Map();
    }
    const marks = `SELECT unnest([${changed.map(([mark]) => mark)}]::UBIGINT[])`;
    const { files } = await this.#collect(
      (digests, side) => `SELECT hash(${this.#key}) AS mark, ${this.#hashes}, ${side === 'source' ? 1 : -1} AS sign
        FROM (${digests}) WHERE mark IN (${marks})`,
      (side, split) => changed.some((row) => row[1 + SIDES.indexOf(side)] === split),
    );
    const differing = this.#hashes.map((hash) => `sum(sign * ${hash}::HUGEINT) <> 0`);
    const found = await this.#spool.query(`SELECT mark, ${differing} FROM ${plainFilesSql(files)} GROUP BY mark`);
    const names = this.#columns.others.map(({ source }) => source.name);
    return new Map(found.map(([mark, ...flags]) => [String(mark), names.filter((_, index) => flags[index])]));
  }

  /** Brings what a query makes of each split's digests into the spool. */
  async #collect(
    select: (digests: string, side: Side, split: number) => string,
    only: (side: Side, split: number) => boolean = () => true,
  ): Promise<{ files: string[]; rows: Both<number> }> {
    const files: string[] = [];
    const counts = { source: [] as number[], target: [] as number[] };
    for (const side of SIDES) {
      await this.#each[side](
        async (rows, own, split) => {
          const query = select(digestsOf(rows, side, this.#columns, this.#tables[side].rules), side, split);
          const file = own.file('digests.parquet');
          const [[count] = []] = await own.query(
            `COPY (${query}) TO ${literal(file)} (FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 16)`,
          );
          counts[side].push(Number(count));
          files.push(await moveInto(this.#spool, file));
        },
        (split) => only(side, split),
      );
    }
    return { files, rows: { source: sum(counts.source), target: sum(counts.target) } };
  }
}
