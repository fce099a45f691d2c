import { matches, using } from '../../connectors/bulk/spelling';
import { duckdbType } from '../../connectors/bulk/sql';
import type { LogicalType } from '../../connectors/columns';
import { printed } from './canonical-text';
import type { Parsing } from './value';

/**
 * Takes DuckDB's own cast where it cannot have changed the value: where the result prints as the text did, or the
 * text fits the pattern `usual`. Only the other rows pay for `careful`, which gives a typed value.
 */
export function castOrElse(parsing: Parsing, type: LogicalType, usual: string | undefined, careful: string): string {
  const { text, form, define } = parsing;
  const cast = define(`try_cast(${text} AS ${duckdbType(type)})`);
  const otherwise = usual === undefined ? careful : `if(${matches(text, usual)}, ${cast}, ${careful})`;
  return `CASE
    WHEN ${text} IS NULL THEN NULL
    WHEN ${printed(cast, type)} = ${text} THEN ${form === 'typed' ? cast : text}
    ELSE ${inForm(otherwise, type, parsing)}
  END`;
}

/** A typed expression in the form that is asked for. */
export function inForm(typed: string, type: LogicalType, { form }: Parsing): string {
  return form === 'typed' ? typed : using(typed, (value) => printed(value, type));
}
