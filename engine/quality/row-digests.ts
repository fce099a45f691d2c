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
 * A SELECT that is the same on both sides for equal values, whatever their types. It gives the hash of the key as `mark`,
 * and that of each other column as `h0`, `h1`, … The key itself is in `keyFields`.
 */
export function digestsOf(
  rows: Rows,
  side: Side,
  { key, others }: ComparedColumns,
  { spelling, timezone }: Pick<Scope, 'spelling' | 'timezone'>,
): string {
  const layers = new Layers();
  const scope = { spelling, timezone, columns: rows.columns, define: layers.define };
  /** A value that is not of the shared type is a `stray`, and goes by its own text. */
  const shared = (pair: Both<SourceColumn>): { value: string; stray: string; hash: string } => {
    const operand = operandOf(pair[side].name, scope);
    const converted = asKey(operand, comparedTypeOf(pair.source, pair.target), scope);
    const { type, failure } = converted;
    const value =
      duckdbType(type) === 'VARCHAR' ? layers.define(withoutIdleSpaces(converted.sql, pair)) : converted.sql;
    const stray = failure ? layers.define(`if(${failure} IS NULL, NULL, ${textOf(operand)})`) : 'NULL::VARCHAR';
    const hash = `hash(${hashesWell(type) ? value : textOf({ ...converted, sql: value })})`;
    return { value, stray, hash: failure ? `if(${stray} IS NULL, ${hash}, hash(${stray}))` : hash };
  };
  const keys = key.map(shared);
  const list = [
    `hash(${keys.map(({ hash }) => hash)}) AS mark`,
    ...keys.map(({ value, stray }, index) => `${value} AS k${index}, ${stray} AS stray${index}`),
    ...others.map((pair, index) => `${shared(pair).hash} AS h${index}`),
  ];
  return `SELECT ${list.join(', ')} FROM (${layers.over(rows.query)})`;
}

/** In the order in which they sort. */
export function keyFields({ key }: ComparedColumns): string[] {
  return key.flatMap((_, index) => [`k${index}`, `stray${index}`]);
}

/** The text of each of the key's columns, from `keyFields`. */
export function keyTexts({ key }: ComparedColumns): string[] {
  return key.map(({ source, target }, index) => {
    const type = comparedTypeOf(source, target);
    return `coalesce(stray${index}, ${textOf({ sql: `k${index}::${duckdbType(type)}`, type, form: 'typed' })})`;
  });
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
