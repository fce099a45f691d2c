import type { Capabilities } from './capabilities';
import type { KeyPath } from './source-file';

/** The variables that stand for the source table of a load. */
export const SOURCE_VARIABLES = ['src_table_name', 'src_schema_name', 'src_db_name'];
export const COLUMN_VARIABLES = ['source_column', 'target_column'];

/**
 * How the placeholders in one text of a task are filled in.
 *
 * - `inert`: not at all.
 * - `text`, `sql`: as text, or escaped for SQL.
 * - `value`: a text that is one reference becomes its value.
 * - `locator`: as a value, before the source table is known.
 * - `rule`: as a value, leaving the source's variables for the rule to fill in.
 * - `formula`, `column`, `expression`: by the mapping, once it knows the source's columns.
 */
export type TextRole = 'inert' | 'text' | 'sql' | 'value' | 'locator' | 'rule' | 'formula' | 'column' | 'expression';

const INERT = new Set<unknown>([
  'type',
  'description',
  'extraType',
  'connectorType',
  'resourceGroup',
  'replaceCharacters',
  'dataSourceName',
  'dataSourceId',
]);
const LOCATORS = new Set<unknown>(['tableSchema', 'schemaName', 'tableName', 'tableNames', 'tableNamePattern', 'path']);

/** `path` starts at `reader`, `writer` or `operator`. */
export function roleOf(path: KeyPath, language: Capabilities['expressions']): TextRole {
  const [side, , key, inner] = path;
  const last = path.at(-1);
  // A transform's table is filled in by itself, in the language of its own data source.
  if (path.some((part) => INERT.has(part)) || (key === 'transforms' && path[4] === 'table')) {
    return 'inert';
  }
  if (last === 'formula') {
    return 'formula';
  }
  if (key === 'querySql' || key === 'preSqls' || key === 'postSqls') {
    return 'sql';
  }
  if (key === 'condition') {
    return language;
  }
  if (last === 'expression') {
    return 'expression';
  }
  if (side === 'reader' && key === 'columns' && last === 'name') {
    return 'column';
  }
  if (inner === 'columnNameMappingRules' && last === 'sourceName') {
    return 'column';
  }
  if (inner === 'tableNameMappingRules' || last === 'columnNameMappingRules') {
    return 'rule';
  }
  if ((side === 'reader' && LOCATORS.has(key)) || (key !== 'dirtyRecordsCleansing' && inner === 'tableName')) {
    return 'locator';
  }
  return path.includes('value') ? 'value' : 'text';
}
