import { literal } from '../../connectors/bulk/sql';
import type { LogicalType, SourceColumn } from '../../connectors/columns';
import { asText, typed } from '../formula/coerce';
import { TEXT } from '../formula/term';
import { listOf, operandOf, project, type Rows, type StepContext, termsOf } from './rows';

export interface SplitRows {
  readonly kind: 'splitRows';
  readonly column: string;
  readonly separator: string;
  readonly into: string;
  readonly positionColumn: string | undefined;
}

export interface Unpivot {
  readonly kind: 'unpivot';
  readonly columns: readonly string[];
  readonly nameColumn: string;
  readonly valueColumn: string;
  readonly type: LogicalType;
  readonly keepNulls: boolean;
}

type Listed = { readonly sql: string; readonly column: SourceColumn };

/** A NULL stays one row, so no row is lost. */
export function splitRows(
  { column, separator, into, positionColumn }: SplitRows,
  rows: Rows,
  context: StepContext,
): Rows {
  const withText = project(rows, context, (scope) => ({
    values: [...termsOf(scope), { ...asText(operandOf(column, scope), scope), name: '' }],
  }));
  const parts = `string_split(c${rows.columns.length}, ${literal(separator)})`;
  const part: Listed = {
    sql: `unnest(coalesce(${parts}, [NULL]))`,
    column: { name: into, type: TEXT, form: 'loose', nullable: true },
  };
  const position = (name: string): Listed => ({
    sql: `unnest(range(1, len(${parts}) + 1))::INTEGER`,
    column: { name, type: { kind: 'integer', bits: 32 }, form: 'typed', nullable: true },
  });
  const kept = passed(rows.columns).map((each) => (into === column && each.column.name === into ? part : each));
  return selected(withText, [
    ...kept,
    ...(into === column ? [] : [part]),
    ...(positionColumn ? [position(positionColumn)] : []),
  ]);
}

export function unpivot(
  { columns, nameColumn, valueColumn, type, keepNulls }: Unpivot,
  rows: Rows,
  context: StepContext,
): Rows {
  const converted = project(rows, context, (scope) => {
    const operands = columns.map((name) => operandOf(name, scope));
    const others = termsOf(scope).filter(({ name }) => !columns.includes(name));
    return {
      values: [...others, ...operands.map((operand) => ({ ...typed(operand, type, scope), name: valueColumn }))],
    };
  });
  const all = passed(converted.columns);
  const values = all.slice(-columns.length);
  const { query, columns: result } = selected(converted, [
    ...all.slice(0, -columns.length),
    {
      sql: `unnest([${columns.map(literal)}])`,
      column: { name: nameColumn, type: TEXT, form: 'typed', nullable: false },
    },
    { ...(values[0] as Listed), sql: `unnest([${values.map(({ sql }) => sql)}])` },
  ]);
  return { columns: result, query: keepNulls ? query : `FROM (${query}) WHERE c${result.length - 1} IS NOT NULL` };
}

function passed(columns: readonly SourceColumn[]): Listed[] {
  return columns.map((column, index) => ({ sql: `c${index}`, column }));
}

function selected({ query }: Rows, values: readonly Listed[]): Rows {
  return { query: `SELECT ${listOf(values)} FROM (${query})`, columns: values.map(({ column }) => column) };
}
