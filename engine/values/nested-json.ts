import { using } from '../../connectors/bulk/spelling';
import { literal } from '../../connectors/bulk/sql';
import type { LogicalType } from '../../connectors/columns';
import { parseTypeName } from '../../connectors/type-names';
import { isNumber } from './value';

type Print = (sql: string, type: LogicalType) => string;

const TOKENS = /"(?:[^"]|"")*"|'(?:[^']|'')*'|[(),]|[^"'(),]+/g;

/**
 * A list, struct or map as JSON text. DuckDB's own `to_json` escapes bytes in its own way, widens floats and writes a
 * bare NaN, so each scalar goes through `print`.
 */
export function nestedJson(sql: string, duckdbType: string, print: Print): string {
  const member = (value: string, type: string): string => `coalesce(${nestedJson(value, type, print)}, 'null')`;
  const element = /^(.*)\[\d*\]$/s.exec(duckdbType)?.[1];
  if (element !== undefined) {
    return `('[' || ${joined(sql, duckdbType, (item) => member(item, element))} || ']')`;
  }
  const [, kind, inner = ''] = /^(STRUCT|MAP)\((.*)\)$/is.exec(duckdbType) ?? [];
  if (kind === undefined) {
    return scalarJson(sql, duckdbType, print);
  }
  if (kind.toUpperCase() === 'MAP') {
    const [keyType = '', valueType = ''] = splitList(inner);
    const quoted = (key: string): string => `if(starts_with(${key}, '"'), ${key}, to_json(${key})::VARCHAR)`;
    const entry = (item: string): string =>
      `${using(member(`${item}['key']`, keyType), quoted)} || ':' || ${member(`${item}['value']`, valueType)}`;
    return `('{' || ${joined(`map_entries(${sql})`, duckdbType, entry)} || '}')`;
  }
  const fields = splitList(inner).map((field, index) => {
    const [, quotedName, bareName = '', type = ''] = /^(?:"((?:[^"]|"")*)"|(\S+)) (.*)$/s.exec(field) ?? [];
    const label = `${index === 0 ? '' : ','}${JSON.stringify(quotedName?.replaceAll('""', '"') ?? bareName)}:`;
    return `${literal(label)}, ${member(`struct_extract_at(${sql}, ${index + 1})`, type)}`;
  });
  return `CASE WHEN ${sql} IS NOT NULL THEN concat('{', ${fields.join(', ')}, '}') END`;
}

/** A lambda's name comes from the length of the type, which shrinks with each level, so that none hides another. */
function joined(list: string, duckdbType: string, item: (name: string) => string): string {
  const name = `item${duckdbType.length}`;
  const items = `list_transform(${list}, lambda ${name}: ${item(name)})`;
  return `if(len(${list}) = 0, '', list_aggregate(${items}, 'string_agg', ','))`;
}

function scalarJson(sql: string, duckdbType: string, print: Print): string {
  const type = parseTypeName(duckdbType.toUpperCase() === 'FLOAT' ? 'real' : duckdbType);
  if (type?.kind === 'float') {
    return `if(isfinite(${sql}), ${print(sql, type)}, '"' || ${print(sql, type)} || '"')`;
  }
  if (type === undefined || type.kind === 'boolean' || type.kind === 'json' || type.kind === 'other') {
    return `to_json(${sql})::VARCHAR`;
  }
  return isNumber(type) ? print(sql, type) : `to_json(${print(sql, type)})::VARCHAR`;
}

/** Splits at the commas that stand outside brackets and quotes. */
function splitList(text: string): string[] {
  const items = [''];
  let depth = 0;
  for (const token of text.match(TOKENS) ?? []) {
    depth += Number(token === '(') - Number(token === ')');
    if (token === ',' && depth === 0) {
      items.push('');
    } else {
      items[items.length - 1] += token;
    }
  }
  return items.map((item) => item.trim());
}
