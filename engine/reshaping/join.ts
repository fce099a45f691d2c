import type { LogicalType, SourceColumn } from '../../connectors/columns';
import type { TransformOf } from '../../definitions/processing/transforms';
import { typed } from '../formula/coerce';
import type { Scope } from '../formula/term';
import { asKey, comparedTypeOf } from './keys';
import { listOf, type NamedTerm, operandOf, project, type Rows, type StepContext, termsOf } from './rows';

export interface Join {
  readonly kind: 'join';
  readonly table: number;
  readonly how: TransformOf<'join'>['kind'];
  readonly on: readonly (Readonly<Record<'left' | 'right', SourceColumn>> & { readonly united: LogicalType })[];
  readonly added: readonly { readonly name: string; readonly as: string }[];
}

/** Whether rows of the other table that find no partner are kept. */
export function keepsRight({ how }: Join): boolean {
  return how === 'right' || how === 'full';
}

/** A key that cannot be read as the other side's type has no partner. A row without a left side gets the right's key. */
export function join(step: Join, rows: Rows, other: Rows, context: StepContext): Rows {
  const { how, on, added } = step;
  const merged = keepsRight(step) ? on : [];
  const keysOf = (side: 'left' | 'right', scope: Scope): NamedTerm[] => [
    ...on.map((pair) => {
      const key = asKey(operandOf(pair[side].name, scope), comparedTypeOf(pair.left, pair.right), scope);
      return { ...key, name: '', failure: undefined };
    }),
    ...merged.map((pair) => {
      const type = pair.united;
      return { ...typed(operandOf(pair[side].name, scope), type, scope), name: pair.left.name };
    }),
  ];
  const left = project(rows, context, (scope) => ({ values: [...keysOf('left', scope), ...termsOf(scope)] }));
  const right = project(other, context, (scope) => {
    const own = new Map(termsOf(scope).map((term) => [term.name, term]));
    return {
      values: [
        ...keysOf('right', scope),
        ...added.map(({ name, as }) => ({ ...(own.get(name) as NamedTerm), name: as })),
      ],
    };
  });
  const keyCount = on.length + merged.length;
  const valuesOf = ({ columns }: Rows, alias: string, mayLack: boolean): { sql: string; column: SourceColumn }[] =>
    columns
      .map((column, index) => ({
        sql: `${alias}.c${index}`,
        column: { ...column, nullable: column.nullable || mayLack },
      }))
      .slice(keyCount);
  const values = [
    ...valuesOf(left, 'l', keepsRight(step)).map((value) => {
      const index = left.columns.slice(0, keyCount).findIndex(({ name }) => name === value.column.name);
      return index < 0
        ? value
        : { sql: `coalesce(l.c${index}, r.c${index})`, column: left.columns[index] as SourceColumn };
    }),
    ...valuesOf(right, 'r', how === 'left' || how === 'full'),
  ];
  const condition = on.map((_, index) => `l.c${index} = r.c${index}`).join(' AND ');
  return {
    query: `SELECT ${listOf(values)} FROM (${left.query}) l ${how} JOIN (${right.query}) r ON ${condition}`,
    columns: values.map(({ column }) => column),
  };
}
