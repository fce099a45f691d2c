import { sum } from '../../connectors/bulk/sum';
import { Failure } from '../../definitions/failure';
import { type ColumnPair, comparisonOf, type Reconciliation } from '../../definitions/processing/reconciliation';
import { findByName, namesOf, sayOf } from '../mapping/names';
import { type OpenTable, openTable } from '../reading/table';
import type { Runtime } from '../runtime';
import { diffRows, type RowDifferences } from './diff';
import { inspect, type Occasion } from './inspect';
import type { ComparedColumns } from './row-digests';
import { type Both, type Inspection, pairOf, SIDES } from './sides';
import { compareTotals, type PeriodTotals } from './totals';

export type Report = Both<string> & {
  readonly matches: boolean;
  readonly sourceRows: number;
  readonly targetRows: number;
  /** How many periods or keys differ, and lines cannot be parsed. */
  readonly differences: number;
  readonly details: { readonly periods: readonly PeriodTotals[] } | RowDifferences;
  /** For people. It has counts, and no value. */
  readonly summary: string;
  readonly notes: readonly string[];
};

/** Compares two tables of any data sources, and changes neither. */
export function reconcile(runtime: Runtime, given: Reconciliation, occasion: Occasion): Promise<Report> {
  return inspect(runtime, [given.source, given.target], occasion, async (inspection) => {
    // The target's rows have been cleansed on their way there.
    const skipCleansing = Object.keys(runtime.folder.settings().cleansingRules);
    const from = await openTable(runtime, given.source, occasion);
    const namesIfEmpty = namesOf(from.processed.columns);
    const tables = {
      source: from,
      target: await openTable(runtime, { ...given.target, skipCleansing }, { ...occasion, namesIfEmpty }),
    };
    const compare = comparisonOf(given) === 'rows' ? byRows : byTotals;
    const { words, ...found } = await compare(inspection, tables, given);
    const [source, target] = [tables.source.side.label, tables.target.side.label];
    const unparsed = sum([...inspection.unparsed.values()]);
    const faults = [
      ...(found.differences > 0 ? [words] : []),
      ...(unparsed > 0 ? [`${unparsed} line(s) cannot be parsed`] : []),
    ];
    const matches = faults.length === 0;
    const summary = matches
      ? `${target} matches ${source} in ${found.sourceRows} row(s)`
      : `${target} differs from ${source}: ${faults.join('; ')}`;
    return {
      source,
      target,
      matches,
      ...found,
      differences: found.differences + unparsed,
      summary,
      notes: [...inspection.notes],
    };
  });
}

type Finding = Pick<Report, 'sourceRows' | 'targetRows' | 'differences' | 'details'> & { readonly words: string };

async function byTotals(inspection: Inspection, tables: Both<OpenTable>, given: Reconciliation): Promise<Finding> {
  const periods = await compareTotals(inspection, tables, given);
  const differing = periods.filter(({ matches }) => !matches);
  const [sourceRows = 0, targetRows = 0] = SIDES.map((side) => sum(periods.map((period) => period[side].rows)));
  const where = given.timeColumn
    ? `${differing.length} of ${periods.length} ${given.by ?? 'day'}(s) differ, first ${differing[0]?.period ?? 'the rows without a time'}`
    : 'the totals differ';
  const words = `${where}. It has ${targetRows} row(s), and the source ${sourceRows}`;
  return { sourceRows, targetRows, differences: differing.length, details: { periods }, words };
}

async function byRows(inspection: Inspection, tables: Both<OpenTable>, given: Reconciliation): Promise<Finding> {
  const { rows, differences: details } = await diffRows(
    inspection,
    tables,
    comparedColumns(inspection, tables, given),
    given.limit,
  );
  const kinds = Object.entries(details).filter(([, { count }]) => count > 0);
  const words = `${kinds.map(([kind, { count }]) => `${count} ${kind}`).join(', ')} row(s)`;
  return {
    sourceRows: rows.source,
    targetRows: rows.target,
    differences: sum(kinds.map(([, { count }]) => count)),
    details,
    words,
  };
}

function comparedColumns({ notes }: Inspection, tables: Both<OpenTable>, given: Reconciliation): ComparedColumns {
  const { source, target } = tables;
  const keyNames: readonly ColumnPair[] | undefined =
    given.key ?? [source, target].map(({ described }) => described.primaryKey).find((key) => key.length > 0);
  if (!keyNames) {
    throw new Failure(
      'permanent',
      `neither ${source.side.label} nor ${target.side.label} has a primary key. Give a "key"`,
    );
  }
  const key = keyNames.map((pair) => pairOf(pair, tables));
  const shared = namesOf(source.processed.columns).filter((name) => findByName(target.processed.columns, name));
  const others = (given.columns ?? shared)
    .map((pair) => pairOf(pair, tables))
    .filter((pair) => !key.some((each) => each.source === pair.source));
  for (const side of given.columns ? [] : SIDES) {
    const alone = tables[side].processed.columns.filter(
      (column) => ![...key, ...others].some((pair) => pair[side] === column),
    );
    for (const note of sayOf(namesOf(alone), (list) => `Not compared: ${list}, which only the ${side} has.`)) {
      notes.add(note);
    }
  }
  return { key, others };
}
