import type { SourceColumn } from '../../connectors/columns';
import type { PlanRequest, ReadPlan, Source, SourceTable } from '../../connectors/contract';
import { Failure } from '../../definitions/failure';
import { columnsReadBy } from '../../definitions/formula/bind';
import { columnNamed } from '../../definitions/formula/syntax';
import type { RuleUse } from '../../definitions/processing/columns';
import { taskOfTable } from '../../definitions/processing/table';
import type { Table } from '../../definitions/processing/transforms';
import { resolveTask } from '../../definitions/resolve-task';
import type { ReaderParameters } from '../../definitions/task';
import { type CopyTask, spellingOf } from '../copy-task';
import { digest } from '../digest';
import { filterOf, pruningOf } from '../file-filter';
import { namesOf } from '../mapping/names';
import type { SourceSide } from '../mapping/offers';
import { type Processed, processColumns } from '../processing/columns';
import { forTables, refuseStrayEntries } from '../processing/entries';
import { refuseLeaks, withoutClearValues } from '../processing/leaks';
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
  /** What its outputs are. A file's text stays as it is, and all else is typed. */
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
  /** Of these processed columns. */
  reading(names: Iterable<string>): TableReading;
  /** Described, and ready to plan. */
  planner(): Promise<Source>;
  plan(transform: Transform, request: Omit<PlanRequest, 'columns' | 'signal'>): Promise<ReadPlan>;
}

interface Opening extends SourceRequest {
  readonly processing: CopyTask['task']['operator']['parameter'];
  readonly inherited?: readonly RuleUse[] | undefined;
}

/** One table of any data source, as a transform, a reconciliation or a scan names it. */
export async function openTable(
  runtime: Runtime,
  table: Table,
  context: Pick<Opening, 'scope' | 'timezone' | 'signal' | 'inherited'> & { readonly inferTypes?: boolean },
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
  if (described.columns.length === 0) {
    throw new Failure('permanent', `${described.label} has no rows and names no columns`);
  }
  return processTable(runtime, from, described, opening);
}

export async function processTable(
  runtime: Runtime,
  from: Endpoint,
  described: DescribedSource,
  { reader: asked, tables, scope, timezone, signal, processing, inherited }: Opening,
): Promise<OpenTable> {
  const { label, columns, primaryKey, partitionColumns } = described;
  const side = { label, columns, scope };
  const isBlank = columns.length === 0;
  const byFormulas = from.capabilities.expressions === 'formula';
  const reader = isBlank ? asked : withSourceSpelling(asked, side);
  const spared = [...primaryKey, ...(asked.incremental?.column ? [asked.incremental.column] : [])];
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
  const planner = (): Promise<Source> => described.planner(reader);
  return {
    ...{ described, reader, tables, side, processed, rules, planner },
    reading: (names) => ({ label, reader, tables, ...readingOf(side, processed, rules, new Set(names)) }),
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
  processed: Processed,
  rules: RowRules,
  names: ReadonlySet<string>,
): Pick<TableReading, 'transform' | 'columns'> {
  const named = processed.columns.filter(({ name }) => names.has(name));
  // Rows can only be counted where they have a column.
  const wanted = named.length > 0 ? named : processed.columns.slice(0, 1);
  const { derived, read } = neededFor(processed.derived, namesOf(wanted));
  const filtered = rules.filter ? columnsReadBy(rules.filter) : [];
  const inputs = side.columns.filter(({ name }) => read.has(name) || filtered.includes(name));
  const outputs = wanted.map(({ name, type, form }) => ({
    target: { name, type: form === 'loose' ? { kind: 'text' as const } : type, nullable: true },
    from: { formula: columnNamed(name) },
  }));
  return { transform: { ...rules, derived, inputs, outputs }, columns: wanted.map(asStored) };
}

export function asStored({ alsoText: _alsoText, ...column }: SourceColumn): SourceColumn {
  return column.form === 'loose' ? column : { ...column, form: 'typed' };
}
