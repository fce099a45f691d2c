import { printed } from '../../connectors/bulk/printed';
import { matches, using } from '../../connectors/bulk/spelling';
import { literal } from '../../connectors/bulk/sql';
import { isMoment, type Parsing, type TypeOf } from './value';

export const STRING = String.raw`"(?:[^"\\]|\\.)*"`;

/** How deep the objects in an array may nest: a regular expression cannot count brackets. */
const MAX_OBJECT_DEPTH = 12;

export function parseJson(parsing: Parsing): string {
  const { text, source } = parsing;
  if (source?.kind === 'boolean') {
    return `(${text} = 't')::VARCHAR`;
  }
  if (source?.kind === 'json' || source?.kind === 'nested') {
    return text;
  }
  if (source?.kind === 'array') {
    // The literal {} would pass for an object, and {1} does not say whether it holds a number or text.
    return 'NULL::VARCHAR';
  }
  if (isMoment(source) || source?.kind === 'time' || source?.kind === 'uuid' || source?.kind === 'binary') {
    return `to_json(${text})::VARCHAR`;
  }
  return `CASE WHEN ${isJson(text)} THEN ${text} END`;
}

/** A JSON array becomes an array literal token by token, because DuckDB's JSON functions round long numbers. */
export function parseArray({ text }: Parsing): string {
  const token = String.raw`${objectPattern(MAX_OBJECT_DEPTH)}|${STRING}|[\[\],]|[^\s\[\]{},"]+|[{}]`;
  const quoted = (value: string): string => String.raw`'"' || replace(replace(${value}, '\', '\\'), '"', '\"') || '"'`;
  const element = `CASE
    WHEN token = '[' THEN '{'
    WHEN token = ']' THEN '}'
    WHEN token = 'null' THEN 'NULL'
    WHEN token[1] = '"' THEN ${quoted("json_extract_string(token, '$')")}
    WHEN token[1] = '{' THEN ${quoted('token')}
    ELSE token
  END`;
  const array = using(
    `regexp_extract_all(${text}, ${literal(token)})`,
    (tokens) => `CASE WHEN NOT list_contains(${tokens}, '{')
      THEN array_to_string(list_transform(${tokens}, lambda token: ${element}), '') END`,
  );
  return `if(${matches(text, String.raw`(?s)\s*\[.*`)} AND ${isJson(text)}, ${array}, ${text})`;
}

/** Without the white space between its tokens. */
export function compactJson(json: string): string {
  return `regexp_replace(${json}, ${literal(`(${STRING})|\\s+`)}, '\\1', 'g')`;
}

/** Takes JSON that the nested type prints back the same, apart from white space. */
export function parseNested({ text, form }: Parsing, type: TypeOf<'nested'>): string {
  return using(
    `try_cast(try_cast(${text} AS JSON) AS ${type.duckdbType})`,
    (value) =>
      `CASE WHEN ${compactJson(printed(value, type))} = ${compactJson(text)} THEN ${form === 'typed' ? value : text} END`,
  );
}

/** Whether JSON text spells the NUL character, which a column that stores parsed JSON may be unable to hold. */
export function spellsNul(json: string): string {
  const escaped = literal('\\u0000');
  return String.raw`(contains(${json}, ${escaped}) AND contains(replace(${json}, '\\', ''), ${escaped}))`;
}

/** DuckDB also accepts NaN, Infinity and a comma before a closing bracket. */
export function isJson(text: string): string {
  const lenient = literal(String.raw`(?i),\s*[\]}]|nan|inf`);
  const withoutStrings = `regexp_replace(${text}, ${literal(STRING)}, '""', 'g')`;
  return `CASE
    WHEN NOT json_valid(${text}) THEN false
    WHEN regexp_matches(${text}, ${lenient}) THEN NOT regexp_matches(${withoutStrings}, ${lenient})
    ELSE true
  END`;
}

function objectPattern(depth: number): string {
  return String.raw`\{(?:${STRING}|[^{}"]${depth > 1 ? `|${objectPattern(depth - 1)}` : ''})*\}`;
}
