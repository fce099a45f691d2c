import { rewritten } from '../../connectors/bulk/spelling';
import { duckdbType } from '../../connectors/bulk/sql';
import { duckdbEra } from '../../connectors/bulk/time-spelling';
import type { LogicalType } from '../../connectors/columns';
import { nestedJson } from './nested-json';
import { digitsOf, type Value } from './value';

/** The value as text: canonical, unless it is loose. */
export function textOf({ sql, type, form }: Value): string {
  return form === 'typed' ? printed(sql, type) : sql;
}

/** The canonical text of a typed value. `sql` is repeated. */
export function printed(sql: string, type: LogicalType): string {
  const storage = duckdbType(type);
  const plain = `${sql}::VARCHAR`;
  if (storage === 'VARCHAR') {
    return sql;
  }
  switch (type.kind) {
    case 'boolean':
      return `CASE WHEN ${sql} THEN 't' WHEN NOT ${sql} THEN 'f' END`;
    case 'decimal':
    case 'numeric':
      return digitsOf(type)?.whole === 0 ? `replace(${plain}, '.', '0.')` : plain;
    case 'float': {
      // DuckDB's cast prints some doubles wrongly (2^81 as 2^82), and its JSON writer widens a float to a double.
      const exact = `to_json(${sql})::VARCHAR`;
      const shortest = type.bits === 64 ? exact : `if(isfinite(${sql}), ${plain}, ${exact})`;
      return `if(${sql} = trunc(${sql}), ${rewritten(shortest, String.raw`\.0$`, '')}, ${shortest})`;
    }
    case 'binary':
      return String.raw`('\x' || lower(hex(${sql})))`;
    case 'date':
    case 'timestamp': {
      const withEra = rewritten(plain, String.raw` \(BC\)(.*)`, String.raw`\1 BC`);
      return storage === 'TIMESTAMP_NS' ? plain : `if(${sql} < '0001-01-01'::${storage}, ${withEra}, ${plain})`;
    }
    case 'nested':
      return nestedJson(sql, type.duckdbType, printed);
    default:
      return plain;
  }
}

/** The typed value of a canonical text, or NULL where DuckDB cannot hold it. `text` is repeated. */
export function fromCanonical(text: string, type: LogicalType): string {
  const storage = duckdbType(type);
  if (storage === 'VARCHAR') {
    return text;
  }
  if (type.kind === 'binary') {
    return `unhex(substr(${text}, 3))`;
  }
  return `try_cast(${type.kind === 'date' || type.kind === 'timestamp' ? duckdbEra(text) : text} AS ${storage})`;
}
