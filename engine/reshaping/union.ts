import { isDeepStrictEqual } from 'node:util';
import { duckdbType } from '../../connectors/bulk/sql';
import type { SourceColumn } from '../../connectors/columns';
import { typed } from '../formula/coerce';
import { unitedType } from './keys';
import { operandOf, project, type Rows, type StepContext } from './rows';

export interface Union {
  readonly kind: 'union';
  readonly table: number;
  /** What both sides become, each with its name in the other table. */
  readonly columns: readonly (SourceColumn & { readonly other: string | undefined })[];
}

export function unitedColumn(own: SourceColumn, other: SourceColumn | undefined): Union['columns'][number] {
  const isSame = !other || isDeepStrictEqual(own.type, other.type);
  return {
    name: own.name,
    type: other ? unitedType([own.type, other.type]) : own.type,
    form: isSame && own.form === (other ?? own).form ? own.form : 'typed',
    nullable: own.nullable || (other?.nullable ?? true),
    native: isSame && own.native?.name === (other ?? own).native?.name ? own.native : undefined,
    other: other?.name,
  };
}

/** The rows of one side, in the columns of the union. */
export function united({ columns }: Union, rows: Rows, side: 'name' | 'other', context: StepContext): Rows {
  return project(rows, context, (scope) => ({
    values: columns.map((column) => {
      const { name, type, form, [side]: read } = column;
      if (read === undefined) {
        return { name, type, form, of: column, sql: `NULL::${form === 'typed' ? duckdbType(type) : 'VARCHAR'}` };
      }
      const operand = operandOf(read, scope);
      return { ...(form === 'typed' ? typed(operand, type, scope) : operand), name, of: column };
    }),
  }));
}
