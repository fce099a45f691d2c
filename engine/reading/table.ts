import { isDeepStrictEqual } from 'node:util';
import type { Spelling } from '../../connectors/bulk/spelling';
import { type SourceColumn, VACANT } from '../../connectors/columns';
import type { PlanRequest, ReadPlan, Source, SourceTable } from '../../connectors/contract';
import { Failure } from '../../definitions/failure';
import { columnsReadBy } from '../../definitions/formula/bind';
import { columnNamed } from '../../definitions/formula/syntax';
import type { RuleUse } from '../../definitions/processing/columns';
import { taskOfTable } from '../../definitions/processing/table';
import type { Table } from '../../definitions/processing/transforms';
import { resolveTask } from '../../definitions/resolve-task';
import type { ReaderParameters } from '../../definitions/task';
import { spellingOf } from '../copy-task';
import { digest } from '../digest';
import { filterOf, pruningOf } from '../file-filter';
import { namesOf } from '../mapping/names';
import type { SourceSide } from '../mapping/offers';
import { type Processed, processColumns } from '../processing/columns';
import { forTables, refuseStrayEntries } from '../processing/entries';
import { refuseLeaks } from '../processing/leaks';
import { withoutClearValues } from '../processing/withhold';
import type { Endpoint, Runtime } from '../runtime';
import { neededFor } from '../values/derived';
import type { Transform } from '../values/transform';
import { type DescribedSource, describeSource, type SourceRequest, withSourceSpelling } from './describe';

/** How some columns of a table come into DuckDB. It survives JSON. */
export interface TableReading {
  readonly label: string;
  readonly reader: ReaderParameters;
  readonly tables: readonly SourceTable[];
  readonly transform: Transform;
  /** What its outputs are. */
  readonly columns: readonly SourceColumn[];
}

/** All of a `Transform` that does not depend on what is written. */
export type RowRules = Omit<Transform, 'inputs' | 'outputs'>;

/** A source, described, with its columns processed. */
export interface OpenTable {
  readonly described: DescribedSource;
  readonly reader: ReaderParameters;
  readonly tables: readonly SourceTable[];
  /** As the source has it. */
  readonly side: SourceSide;
  readonly processed: Processed;
  readonly rules: RowRules;
  /** The processed columns, as they are once they are read. A file's text stays as it is where it is spelled as `spelling` says. */
  stored(spelling?: Spelling): SourceColumn[];
  /** Of these processed columns. */
  reading(names: Iterable<string>, spelling?: Spelling): TableReading;
  /** Described, and ready to plan. */
  planner(): Promise<Source>;
  plan(transform: Transform, request: Omit<PlanRequest, 'columns' | 'signal'>): Promise<ReadPlan>;
}

interface Opening extends SourceRequest {
  readonly targetKey?: readonly string[];
  readonly inherited?: readonly RuleUse[] | undefined;
}

/** One table of any data source, as a transform, a reconciliation or a scan names it. */
export async function openTable(
  runtime: Runtime,
  table: Table,
  context: Pick<Opening, 'scope' | 'timezone' | 'signal' | 'inherited'> & {
    readonly inferTypes?: boolean;
    /** For a folder that has no rows, and so shows no columns. */
    readonly namesIfEmpty?: readonly string[];
  },
): Promise<OpenTable> {
  const from = await runtime.endpoint(table);
  const ends = { reader: from.capabilities, writer: from.capabilities };
  const task = resolveTask(taskOfTable(table, from.dataSource.type), context.scope, ends);
  const reader = { ...task.reader.parameter, dataSourceName: from.dataSource.name };
  const tables = await from.connector.list(from.dataSource, reader);
  refuseStrayEntries(task, tables);
  const opening = {
    inferTypes: true,
    ...context,
    reader,
    tables,
    processing: forTables(task, tables).operator.parameter,
  };
  const described = await describeSource(runtime, from, opening);
  const assumed = context.namesIfEmpty?.map(
    (name): SourceColumn => ({ name, type: VACANT, nullable: true, form: 'loose' }),
  );
  const columns = described.columns.length > 0 ? described.columns : assumed;
  if (!columns) {
    throw new Failure('permanent', `${described.label} has no rows and names no columns`);
  }
  return processTable(runtime, from, { ...described, columns }, opening);
}

export async function processTable(
  runtime: Runtime,
  from: Endpoint,
  described: DescribedSource,
  { reader: asked, tables, scope, timezone, signal, processing, inherited, targetKey = [] }: Opening,
): Promise<OpenTable> {
  const { label, columns, primaryKey, partitionColumns } = described;
  const side = { label, columns, scope };
  const isBlank = columns.length === 0;
  const byFormulas = from.capabilities.expressions === 'formula';
  const reader = isBlank ? asked : withSourceSpelling(asked, side);
  const spared = [...primaryKey, ...targetKey, ...(asked.incremental?.column ? [asked.incremental.column] : [])];
  const processed = processColumns(runtime.folder.settings(), {
    processing: isBlank ? {} : processing,
    side,
    spared,
    inherited,
  });
  const { derived, hidden, masks } = processed;
  const rules: RowRules = {
    filter: byFormulas && !isBlank ? filterOf(reader, scope, namesOf(columns)) : undefined,
    limit: byFormulas ? reader.limit : undefined,
    replaceCharacters: reader.replaceCharacters ?? [],
    spelling: spellingOf(reader),
    timezone,
    ...(derived.length > 0 && { derived }),
    ...(masks.size > 0 && { hidden }),
    ...([...masks.values()].includes('hash') && { keyDigest: digest(await runtime.maskingKey()) }),
  };
  refuseLeaks(hidden, { reader, tables, partitionColumns, inputs: [] });
  const stored = (spelling = rules.spelling): SourceColumn[] =>
    processed.columns.map(({ alsoText: _alsoText, ...column }) => {
      const staysLoose =
        column.form === 'loose' && (column.type.kind === 'text' || isDeepStrictEqual(spelling, rules.spelling));
      return staysLoose ? column : { ...column, form: 'typed' };
    });
  const planner = (): Promise<Source> => described.planner(reader);
  return {
    ...{ described, reader, tables, side, processed, rules, planner },
    stored,
    reading: (names, spelling) => ({
      label,
      reader,
      tables,
      ...readingOf(side, stored(spelling), rules, new Set(names)),
    }),
    plan: async (transform, request) =>
      (await planner())
        .plan({
          columns: transform.inputs,
          pruning: pruningOf(runtime, transform, signal),
          secret: rules.hidden,
          signal,
          ...request,
          maxSplits: reader.limit === undefined ? request.maxSplits : 1,
        })
        .catch(withoutClearValues(rules)),
  };
}

function readingOf(
  side: SourceSide,
  stored: readonly SourceColumn[],
  rules: RowRules,
  names: ReadonlySet<string>,
): Pick<TableReading, 'transform' | 'columns'> {
  const named = stored.filter(({ name }) => names.has(name));
  // Rows can only be counted where they have a column.
  const wanted = named.length > 0 ? named : stored.slice(0, 1);
  const { derived, read } = neededFor(rules.derived ?? [], namesOf(wanted));
  const filtered = rules.filter ? columnsReadBy(rules.filter) : [];
  const inputs = side.columns.filter(({ name }) => read.has(name) || filtered.includes(name));
  const outputs = wanted.map(({ name, type, form }) => ({
    target: { name, type: form === 'loose' ? { kind: 'text' as const } : type, nullable: true },
    from: { formula: columnNamed(name) },
  }));
  return { transform: { ...rules, derived, inputs, outputs }, columns: wanted };
}
