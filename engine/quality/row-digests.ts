import { duckdbType, LONG_DIGITS } from '../../connectors/bulk/sql';
import { digitsOf, type LogicalType, type SourceColumn } from '../../connectors/columns';
import type { Scope } from '../formula/term';
import { asKey, comparedTypeOf } from '../reshaping/keys';
import { operandOf, type Rows } from '../reshaping/rows';
import { textOf } from '../values/canonical-text';
import { Layers } from '../values/layers';
import { compactJson } from '../values/parse-json';
import type { Both, Side } from './sides';

export interface ComparedColumns {
  readonly key: readonly Both<SourceColumn>[];
  readonly others: readonly Both<SourceColumn>[];
}

/**
 * A SELECT of the key's texts as `k0`, `k1`, …, and a hash of each other column as `h0`, `h1`, … Equal values give the
 * same on both sides, whatever their types. A value that is not of the shared type goes by its own text.
 */
export function digestsOf(
  rows: Rows,
  side: Side,
  { key, others }: ComparedColumns,
  context: Pick<Scope, 'spelling' | 'timezone'>,
): string {
  const layers = new Layers();
  const scope = {
    spelling: context.spelling,
    timezone: context.timezone,
    columns: rows.columns,
    define: layers.define,
  };
  const sameFor = (
    pair: Both<SourceColumn>,
    spell: (value: string, text: string, type: LogicalType) => string,
  ): string => {
    const operand = operandOf(pair[side].name, scope);
    const value = asKey(operand, comparedTypeOf(pair.source, pair.target), scope);
    const plain = duckdbType(value.type) === 'VARCHAR' ? withoutIdleSpaces(value.sql, pair) : value.sql;
    const usual = spell(plain, textOf({ ...value, sql: plain }), value.type);
    const raw = textOf(operand);
    return value.failure ? `if(${value.failure} IS NULL, ${usual}, ${spell(raw, raw, value.type)})` : usual;
  };
  const list = [
    ...key.map((pair, index) => `${sameFor(pair, (_value, text) => text)} AS k${index}`),
    ...others.map(
      (pair, index) =>
        `${sameFor(pair, (value, text, type) => `hash(${hashesWell(type) ? value : text})`)} AS h${index}`,
    ),
  ];
  return `SELECT ${list.join(', ')} FROM (${layers.over(rows.query)})`;
}

/** What pads a `char(n)` or lays out JSON is no part of the value, and a copy may have it or not. */
function withoutIdleSpaces(text: string, { source, target }: Both<SourceColumn>): string {
  const types = [source.type, target.type];
  if (types.some((type) => type.kind === 'json' || type.kind === 'nested')) {
    return compactJson(text);
  }
  return types.some((type) => type.kind === 'text' && type.padded) ? `rtrim(${text}, ' ')` : text;
}

/** DuckDB folds the halves of a 128-bit value together, so that 0 and -1 have one hash. */
function hashesWell(type: LogicalType): boolean {
  const digits = type.kind === 'integer' ? undefined : digitsOf(type);
  const isWide = digits !== undefined && digits.whole + digits.scale > LONG_DIGITS;
  return !isWide && duckdbType(type) !== 'UUID' && type.kind !== 'nested';
}
