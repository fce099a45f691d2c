import { trimmed } from '../../connectors/bulk/spelling';
import { duckdbType } from '../../connectors/bulk/sql';
import { digitsOf, isNumber, type LogicalType } from '../../connectors/columns';
import { fromCanonical, textOf } from './canonical-text';
import { widens } from './compatibility';
import { type Define, inline } from './layers';
import { parseArray, parseJson, parseNested } from './parse-json';
import { parseExactNumber, parseFloatingPoint } from './parse-number';
import { parseBinary, parseBoolean, parseText, parseUuid } from './parse-text';
import { parseDate, parseTime, parseTimestamp } from './parse-time';
import type { OutputForm, Parsing, Rules, Value } from './value';

export interface Converted extends Value {
  /** True where the value would change, in which case `sql` is NULL. Absent where that cannot happen. */
  readonly failed?: string;
}

export type Outcome = Pick<Converted, 'sql' | 'failed'>;

/** The SQL never throws, whatever the value. */
export function convert(given: Value, type: LogicalType, form: OutputForm, rules: Rules, define: Define): Converted {
  const held = duckdbType(type) === 'VARCHAR' ? 'text' : form;
  const { decimal } = given;
  const value = held === 'typed' && decimal?.of === given.sql && widens(decimal.type, type) ? decimal : given;
  const fits = value.form === 'loose' ? type.kind === 'text' && type.length === undefined : widens(value.type, type);
  const outcome = (fits && widened(value, type, held, define)) || parsed(value, type, held, rules, define);
  return { ...outcome, type, form, constant: given.constant ?? false };
}

/** The short ways, for a value that is known to fit. */
function widened(value: Value, type: LogicalType, form: OutputForm, define: Define): Outcome | undefined {
  if (form === 'text') {
    return { sql: define(textOf(value)) };
  }
  const [from, to] = [value.form === 'typed' ? duckdbType(value.type) : 'VARCHAR', duckdbType(type)];
  if (from === to) {
    return { sql: value.sql };
  }
  if (from !== 'VARCHAR' && digitsOf(value.type)) {
    return { sql: define(`${value.sql}::${to}`) };
  }
  if (type.kind === 'nested') {
    return from === 'VARCHAR' ? undefined : { sql: value.sql };
  }
  const text = value.form === 'typed' ? define(textOf(value)) : value.sql;
  const sql = define(fromCanonical(text, type));
  return { sql, failed: `(${sql} IS NULL AND ${text} IS NOT NULL)` };
}

/** The general way: to text, and from there by the target type's checked parser. */
function parsed(value: Value, type: LogicalType, form: OutputForm, rules: Rules, define: Define): Outcome {
  const inner = value.constant ? inline : define;
  const loose = value.form === 'loose';
  if (!loose && value.type.kind === 'boolean' && isNumber(type)) {
    const flag = inner(`(${textOf(value)} = 't')::TINYINT`);
    return parsed(
      { ...value, sql: flag, type: { kind: 'integer', bits: 8 }, form: 'typed' },
      type,
      form,
      rules,
      define,
    );
  }
  const text = inner(textOf(value));
  const source = loose || value.type.kind === 'text' ? undefined : value.type;
  const sql = define(parse({ ...rules, text, source, form, define: inner }, type, value));
  const lost = `${sql} IS NULL AND ${text} IS NOT NULL`;
  const blankIsNull = loose && type.kind !== 'text';
  return { sql, failed: blankIsNull ? `if(${lost}, ${trimmed(text)} <> '', false)` : `(${lost})` };
}

function parse(parsing: Parsing, type: LogicalType, value: Value): string {
  switch (type.kind) {
    case 'boolean':
      return parseBoolean(parsing);
    case 'integer': {
      const number = parseExactNumber(parsing, type);
      const word = `(${parseBoolean({ ...parsing, form: 'typed' })})::${duckdbType(type)}`;
      return type.flag ? `coalesce(${number}, ${word}${parsing.form === 'text' ? '::VARCHAR' : ''})` : number;
    }
    case 'decimal':
    case 'numeric':
      return parseExactNumber(parsing, type);
    case 'float':
      return parseFloatingPoint(parsing, type);
    case 'text':
      return parseText(parsing, type, value.type.kind === 'text' && value.type.padded === true);
    case 'binary':
      return parseBinary(parsing, type, value.form === 'loose');
    case 'uuid':
      return parseUuid(parsing, type);
    case 'date':
      return parseDate(parsing, type);
    case 'time':
      return parseTime(parsing, type);
    case 'timestamp':
      return parseTimestamp(parsing, type);
    case 'json':
      return parseJson(parsing);
    case 'nested':
      return parseNested(parsing, type);
    case 'array':
      return `CASE WHEN ${trimmed(parsing.text)} <> '' THEN ${parseArray(parsing)} END`;
    case 'other':
      return parsing.text;
  }
}
