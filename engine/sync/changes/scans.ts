import { link } from 'node:fs/promises';
import { basename } from 'node:path';
import { plainFilesSql } from '../../../connectors/bulk/plain-spool';
import type { Spool } from '../../../connectors/bulk/spool';
import { ABOUT, type ChangeRows, type Spelling } from '../../../connectors/changes/batch';
import type { Scan, SelectedColumn, Source } from '../../../connectors/contract';
import { withoutClearValues } from '../../processing/withhold';
import { KEYS_PER_READ } from '../../reading/splits';
import type { Transform } from '../../values/transform';
import { asText, type Followed } from './capture';

/** One table's part of a batch. */
export interface TableChanges {
  readonly rows: ChangeRows;
  readonly spelling: Spelling;
  readonly followed: Followed;
  /** The load's. */
  readonly transform: Transform;
  readonly maskingKey: string | undefined;
  /** Whether the load could take the followed columns through a pipe, as they stand. */
  readonly pipes?: boolean;
  readonly snapshot: string | undefined;
  readonly signal: AbortSignal;
  /** Described. */
  source(): Promise<Source>;
}

/** Makes the view `changes`: the followed columns as `f0`, `f1`, … in canonical text, and those of `ABOUT`. */
export async function openChanges({ rows, spelling, followed }: TableChanges, spool: Spool): Promise<void> {
  const files = await Promise.all(
    (await rows.spool.files()).map(async (file) => {
      await link(file, spool.file(basename(file)));
      return spool.file(basename(file));
    }),
  );
  const first = spelling.types(followed).length;
  const list = [
    ...followed.columns.map((_, index) => `f${index}`),
    ...ABOUT.map((name, index) => `c${first + index} AS "${name}"`),
  ];
  const fields = spelling.fields(followed, plainFilesSql(files));
  await spool.query(`CREATE TEMP VIEW changes AS SELECT ${list.join(', ')}, c0 AS line FROM (${fields})`);
}

/** Its name in `changes`, if it is there. */
export function fieldOf(
  { columns }: Followed,
  column: Pick<SelectedColumn, 'name' | 'expression'>,
): string | undefined {
  const index = column.expression === undefined ? columns.findIndex(({ name }) => name === column.name) : -1;
  return index < 0 ? undefined : `f${index}`;
}

export function keyColumns({ key, columns }: Followed): SelectedColumn[] {
  return key.flatMap((name) => columns.find((column) => column.name === name) ?? []);
}

export function keyFields(followed: Followed): string[] {
  return followed.key.map((name) => fieldOf(followed, { name }) ?? '');
}

/**
 * Reads rows from the source again, into the table `again`: `columns` as `c0`, `c1`, …, and the key under its names in
 * `changes`. `keys` is a table of those keys.
 */
export async function readAgain(
  { followed, snapshot, signal, transform, source: describedSource }: TableChanges,
  keys: string,
  columns: readonly SelectedColumn[],
  spool: Spool,
): Promise<void> {
  const source = (await describedSource()) as Required<Source>;
  const key = keyColumns(followed);
  const names = [...columns.map((_, index) => `c${index}`), ...keyFields(followed)];
  await spool.query(`CREATE TEMP TABLE again (${names.map((name) => `${name} VARCHAR`).join(', ')})`);
  for (let start = 0; ; start += KEYS_PER_READ) {
    const page = await spool.query(`SELECT ${keyFields(followed)} FROM ${keys} LIMIT ${KEYS_PER_READ} OFFSET ${start}`);
    if (page.length === 0) {
      return;
    }
    const { splits, shared } = source.planKeys(
      key,
      page.map((row) => row.map(String)),
    );
    for (const split of splits) {
      const request = {
        key: 'again',
        attempt: 1,
        index: 0,
        pace: () => undefined,
        isBrief: true,
        split,
        shared,
        snapshot,
        signal,
      };
      const { query } = await source
        .read({ ...request, columns: [...columns, ...key].map(asText) }, spool)
        .catch(withoutClearValues(transform));
      await spool.query(`INSERT INTO again SELECT ${names.map((_, index) => `c${index}`)} FROM (${query})`);
    }
  }
}

/** `values` are text, one for each input. */
export function scanOf(values: readonly string[], from: string, rows: unknown, origin = 'NULL::VARCHAR'): Scan {
  const list = values.map((value, index) => `${value} AS c${index}`);
  return {
    query: `SELECT ${[...list, `${origin} AS origin`].join(', ')} FROM ${from}`,
    rows: Number(rows),
    asText: true,
  };
}
