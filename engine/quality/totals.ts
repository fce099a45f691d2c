import type { Spool } from '../../connectors/bulk/spool';
import type { SourceColumn } from '../../connectors/columns';
import { Failure } from '../../definitions/failure';
import { literalOf } from '../../definitions/formula/bind';
import { call, columnNamed, type Formula } from '../../definitions/formula/syntax';
import type { Reconciliation } from '../../definitions/processing/reconciliation';
import { shortest } from '../formula/digits';
import { namesOf } from '../mapping/names';
import { placing } from '../processing/computed';
import { moveInto } from '../reading/splits';
import type { OpenTable } from '../reading/table';
import { aggregatePartly, aggregateWholly, type Grouping, typedMeasure } from '../reshaping/aggregate';
import { TYPING } from '../reshaping/rows';
import { rowsIn, Workbench } from '../reshaping/workbench';
import { textOf } from '../values/canonical-text';
import { type Both, type Inspection, pairOf, type Side, withRows } from './sides';

/** A sum is its exact text, or null where no row has a value. */
export type Totals = { readonly rows: number; readonly sums: Readonly<Record<string, string | null>> };

/** `period` is its first day, or null for the rows without a time and for the one total of all rows. */
export type PeriodTotals = Both<Totals> & { readonly period: string | null; readonly matches: boolean };

/** Counts and sums of both sides, for each period that either has rows in. */
export async function compareTotals(
  inspection: Inspection,
  tables: Both<OpenTable>,
  { by = 'day', timeColumn, sums = [] }: Reconciliation,
): Promise<PeriodTotals[]> {
  const time = timeColumn === undefined ? undefined : pairOf(timeColumn, tables);
  const pairs = sums.map((pair) => pairOf(pair, tables));
  const textsOf = (side: Side): Promise<Map<string | null, (string | null)[]>> =>
    inspection.runtime.withSpool(inspection.signal, (spool) =>
      totalsOf(inspection, tables[side], { by, time: time?.[side], summed: pairs.map((pair) => pair[side]) }, spool),
    );
  const [source, target] = [await textsOf('source'), await textsOf('target')];
  const totals = ([rows, ...values]: readonly (string | null)[] = []): Totals => ({
    rows: Number(rows ?? 0),
    sums: Object.fromEntries(pairs.map(({ source: { name } }, index) => [name, values[index] ?? null])),
  });
  return [...new Set([...source.keys(), ...target.keys()])].sort().map((period) => ({
    period,
    matches: JSON.stringify(source.get(period)) === JSON.stringify(target.get(period)),
    source: totals(source.get(period)),
    target: totals(target.get(period)),
  }));
}

interface Terms {
  readonly by: NonNullable<Reconciliation['by']>;
  readonly time: SourceColumn | undefined;
  readonly summed: readonly SourceColumn[];
}

/** By period: the count, and then the sums. */
async function totalsOf(
  inspection: Inspection,
  table: OpenTable,
  terms: Terms,
  spool: Spool,
): Promise<Map<string | null, (string | null)[]>> {
  const { label } = table.side;
  const { by, time, summed } = terms;
  const { columns } = table.processed;
  const grouping = placing(label, () => groupingOf(terms, columns));
  const { columns: partColumns } = placing(label, () => aggregatePartly(grouping, { query: '', columns }, TYPING));
  const benchIn = (place: Spool): Workbench =>
    new Workbench(place, table.rules, async ([row]) => {
      throw new Failure('permanent', `${label} has a row that cannot be added up: ${row?.message}`);
    });
  const files: string[] = [];
  await withRows(inspection, table, namesOf([...summed, ...(time ? [time] : [])]), (each) =>
    each(async (rows, own) => {
      const bench = benchIn(own);
      const part = await bench.apply((context) => aggregatePartly(grouping, rows, context));
      files.push(await moveInto(spool, await bench.pack(part)));
    }),
  );
  const days = rowsIn(files, partColumns);
  const parts = time
    ? { ...days, query: `SELECT * REPLACE (date_trunc('${by}', c0)::DATE AS c0) FROM (${days.query})` }
    : days;
  const whole = await benchIn(spool).apply((context) => aggregateWholly(grouping, parts, context));
  const texts = whole.columns.map((column, index) => textOf({ ...column, sql: `c${index}` }));
  const [period, ...numbers] = time ? texts : ['NULL', ...texts];
  const found = (await spool.query(`SELECT ${[period, ...numbers.map(shortest)]} FROM (${whole.query})`)) as (
    | string
    | null
  )[][];
  return new Map(found.map(([first = null, ...others]) => [first, others]));
}

function groupingOf({ time, summed }: Terms, columns: readonly SourceColumn[]): Grouping {
  // A sum of floats depends on their order, so they are added as they print.
  const summand = ({ name, type }: SourceColumn): Formula =>
    type.kind === 'float' ? call('CONCAT', [columnNamed(name)]) : columnNamed(name);
  return {
    keys: time ? [{ name: 'day', formula: call('DATE', [columnNamed(time.name)]) }] : [],
    measures: [
      typedMeasure({ name: 'rows', function: 'count', argument: literalOf(1) }, columns),
      ...summed.map((column) =>
        typedMeasure({ name: column.name, function: 'sum', argument: summand(column) }, columns),
      ),
    ],
  };
}
