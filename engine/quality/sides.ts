import { randomUUID } from 'node:crypto';
import type { Spool } from '../../connectors/bulk/spool';
import type { SourceColumn } from '../../connectors/columns';
import type { Scan } from '../../connectors/contract';
import type { ColumnPair } from '../../definitions/processing/reconciliation';
import { columnOf } from '../mapping/offers';
import { type SplitReading, withSplits } from '../reading/splits';
import type { OpenTable } from '../reading/table';
import { listOf, operandOf, type Rows } from '../reshaping/rows';
import type { Runtime } from '../runtime';
import { EnteringRows } from '../values/entering';
import { RowLog } from '../values/row-log';

export const SIDES = ['source', 'target'] as const;

export type Side = (typeof SIDES)[number];
export type Both<Each> = Readonly<Record<Side, Each>>;

/** What a look at some tables needs. */
export interface Inspection {
  readonly runtime: Runtime;
  readonly streams: number;
  readonly signal: AbortSignal;
  /** For people. */
  readonly notes: Set<string>;
  /** The lines of each split that are no rows. */
  readonly unparsed: Map<string, number>;
}

/** Goes through the splits of a table, or through some of them. */
export type EachSplit = (
  work: (rows: Rows, spool: Spool, index: number) => Promise<unknown>,
  only?: (index: number) => boolean,
) => Promise<void>;

export function pairOf(pair: ColumnPair, tables: Both<OpenTable>): Both<SourceColumn> {
  const columnAt = (side: Side): SourceColumn =>
    columnOf(typeof pair === 'string' ? pair : pair[side], {
      ...tables[side].side,
      columns: tables[side].processed.columns,
    });
  return { source: columnAt('source'), target: columnAt('target') };
}

/** Reads these columns of a table. No value is converted, so none is refused. */
export async function withRows<Result>(
  { runtime, streams, signal, notes, unparsed }: Inspection,
  table: OpenTable,
  names: readonly string[],
  use: (each: EachSplit) => Promise<Result>,
  plan?: SplitReading['plan'],
): Promise<Result> {
  const { transform, columns, label } = table.reading(names);
  const maskingKey = await runtime.maskingKeyFor(transform);
  const reader = randomUUID();
  const place = (index: number): string => `${reader} ${index}`;
  const rowsOf = (scan: Scan, spool: Spool): Rows => {
    const rows = new EnteringRows(transform, scan, new RowLog(spool), maskingKey);
    const values = columns.map(({ name }) => ({ ...operandOf(name, rows.scope), name }));
    return {
      query: `SELECT ${listOf(values)} FROM (${rows.query()})`,
      columns: values.map(({ name, type, form }) => ({ name, type, form, nullable: true })),
    };
  };
  const reading = { transform, streams, signal, source: await table.planner() };
  return withSplits(runtime, { ...reading, plan: plan ?? ((request) => table.plan(transform, request)) }, (each) =>
    use((work, only) =>
      each(async (scan, spool, index) => {
        await work(rowsOf(scan, spool), spool, index);
        let count = 0;
        for await (const page of scan.malformed?.() ?? []) {
          if (count === 0) {
            notes.add(`Lines that cannot be parsed were left out, such as ${page[0]?.origin ?? label}.`);
          }
          count += page.length;
        }
        unparsed.set(place(index), count);
      }, only),
    ),
  );
}
