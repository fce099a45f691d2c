import type { SourceColumn, TargetColumn } from '../../connectors/columns';
import { literalOf } from '../../definitions/formula/bind';
import { call, columnNamed, type Formula } from '../../definitions/formula/syntax';
import type { QualityCheck } from '../../definitions/processing/checks';
import { compileCondition, typingScope } from '../formula/compile';
import { quoted } from '../mapping/names';
import { columnOf, type SourceSide } from '../mapping/offers';
import { placing } from '../processing/computed';

/** A check of the rows that a load writes. It survives JSON. */
export type RowCheck = { readonly blocks: boolean; readonly fault: string } & (
  | { readonly failing: Formula }
  | { readonly unique: readonly string[] }
);

export type CountCheck = Extract<QualityCheck, { type: 'rowCount' }>;

export interface Checks {
  readonly rows: readonly RowCheck[];
  readonly counts: readonly CountCheck[];
}

/** Checks see the target's columns as canonical text. */
export function checkedColumns(columns: readonly TargetColumn[]): SourceColumn[] {
  return columns.map(({ name, type }) => ({ name, type, nullable: true, form: 'text' }));
}

export function bindChecks(
  checks: readonly QualityCheck[],
  target: string,
  written: readonly TargetColumn[],
  isLog: boolean,
): Checks | undefined {
  const side = { label: `what the load writes to ${target}`, columns: checkedColumns(written) };
  const rows = checks.flatMap((check): RowCheck[] =>
    placing(`the ${check.type} check`, () => {
      const blocks = check.onFailure === 'block';
      if (check.type === 'rowCount') {
        return [];
      }
      if (check.type === 'unique') {
        const unique = check.columns.map((name) => columnOf(name, side).name);
        return [{ blocks, unique, fault: `share their ${quoted(unique)} with another` }];
      }
      const { name } = columnOf(check.column, side);
      if (check.type === 'notNull') {
        return [
          {
            blocks,
            failing: call('AND', [call('ISNULL', [columnNamed(name)]), ...(isLog ? hasAllValues(side) : [])]),
            fault: `have no "${name}"`,
          },
        ];
      }
      const bounds = (
        [
          ['<', 'below', check.min],
          ['>', 'above', check.max],
        ] as const
      ).filter(([, , bound]) => bound !== undefined);
      const failing = call(
        'OR',
        bounds.map(([operator, , bound = '']) => call(operator, [columnNamed(name), literalOf(bound)])),
      );
      compileCondition(failing, typingScope(side.columns));
      return [
        {
          blocks,
          failing,
          fault: `have "${name}" ${bounds.map(([, word, bound]) => `${word} ${bound}`).join(' or ')}`,
        },
      ];
    }),
  );
  return checks.length > 0 ? { rows, counts: checks.filter((check) => check.type === 'rowCount') } : undefined;
}

/** In a log, a deleted row has only its key, and an update may leave a large value unknown. */
function hasAllValues(side: Omit<SourceSide, 'scope'>): Formula[] {
  const [operation, unknown] = ['_op', '_unknown'].map((name) => columnNamed(columnOf(name, side).name)) as [
    Formula,
    Formula,
  ];
  return [
    call('IN', [operation, ...['read', 'insert', 'update'].map((name) => literalOf(name))]),
    call('ISNULL', [unknown]),
  ];
}
