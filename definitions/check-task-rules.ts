import type { Capabilities } from './capabilities';
import { messageOf } from './failure';
import { compilePattern } from './patterns';
import { processingViolations } from './processing/check-processing';
import type { Rules } from './processing/rules';
import type { KeyPath } from './source-file';
import { controlsTransaction, sqlStatements } from './sql-regions';
import { syncViolations } from './sync';
import type { ReaderParameters, Task, WriterParameters } from './task';
import { MAPPING_AREAS, mappingOf, usesPositions } from './task-mapping';
import { placeholdersIn } from './template';

type Violation = [KeyPath, string];

interface Ends {
  readonly reader: Capabilities;
  readonly writer: Capabilities;
  readonly dirty: Capabilities | undefined;
}

/** The rules that tie one key of a task to another. */
export function taskRuleViolations(task: Task, ends: Ends, rules: Rules): Violation[] {
  return [
    ...readingViolations(task, ends, rules),
    ...below(['writer', 'parameter'], writerViolations(task.writer.parameter, ends.writer)),
    ...below(['operator', 'parameter'], operatorViolations(task, ends)),
    ...positionViolations(task),
    ...syncViolations(task, ends),
  ];
}

/** Those that concern the reader and the processing of its rows. */
export function readingViolations(task: Task, ends: Omit<Ends, 'dirty'>, rules: Rules): Violation[] {
  return [
    ...below(['reader', 'parameter'], readerViolations(task, ends.reader)),
    ...below(['reader', 'parameter', 'filters'], filterViolations(task.reader.parameter)),
    ...below(['operator', 'parameter'], processingViolations(task, rules, ends.writer)),
  ];
}

function below(above: KeyPath, violations: Iterable<Violation>): Violation[] {
  return [...violations].map(([path, message]) => [[...above, ...path], message]);
}

function* readerViolations(task: Task, capabilities: Capabilities): Generator<Violation> {
  const reader = task.reader.parameter;
  const { syntax } = capabilities;
  const given = (['tableName', 'tableNames', 'tableNamePattern', 'querySql'] as const).filter((key) => reader[key]);
  if (capabilities.addressing === 'path') {
    if (!reader.path) {
      yield [[], 'the reader needs "path": a file, a folder or a glob'];
    }
  } else if (given.length === 0 && !mappingOf(task).tableName) {
    yield [[], 'the reader needs one of "tableName", "tableNames", "tableNamePattern" and "querySql"'];
  } else if (given.length > 1) {
    yield [given.slice(-1), `the reader has both "${given[0]}" and "${given[1]}". Keep one`];
  }
  if (reader.querySql && syntax && sqlStatements(reader.querySql, syntax).length !== 1) {
    yield [['querySql'], '"querySql" must be one statement'];
  }
  if (reader.querySql && !task.writer.parameter.tableName && !task.writer.parameter.path) {
    yield [['querySql'], 'a query has no name, so the writer needs "tableName"'];
  }
  if (reader.condition && syntax && sqlStatements(reader.condition, syntax).length > 1) {
    yield [['condition'], '"condition" must be one WHERE clause'];
  }
  if (reader.tableNamePattern && placeholdersIn(reader.tableNamePattern).length === 0) {
    try {
      compilePattern(reader.tableNamePattern);
    } catch (error) {
      yield [['tableNamePattern'], messageOf(error)];
    }
  }
}

function* filterViolations({ filters = [] }: ReaderParameters): Generator<Violation> {
  for (const [index, { operator, value }] of filters.entries()) {
    if (operator.endsWith('null') !== (value === undefined || value === null)) {
      const message = operator.endsWith('null') ? 'takes no "value"' : 'needs a "value". For NULL, use "is null"';
      yield [[index], `the operator "${operator}" ${message}`];
    } else if (Array.isArray(value) && !operator.endsWith('in')) {
      yield [[index, 'value'], `the operator "${operator}" takes one value, not a list`];
    }
  }
}

function* writerViolations(writer: WriterParameters, capabilities: Capabilities): Generator<Violation> {
  if (capabilities.addressing === 'path' && !writer.path) {
    yield [[], 'the writer needs "path": the folder to write'];
  }
  if (!capabilities.writeModes.includes(writer.writeMode)) {
    yield [['writeMode'], `this target cannot ${writer.writeMode}. Use ${capabilities.writeModes.join(' or ')}`];
  }
  const { syntax, formats } = capabilities;
  if (writer.format && formats && !formats.includes(writer.format)) {
    yield [['format'], `this target cannot write ${writer.format}. Use one of ${formats.join(', ')}`];
  }
  for (const key of ['preSqls', 'postSqls'] as const) {
    for (const [index, sql] of (writer[key] ?? []).entries()) {
      if (syntax && sqlStatements(sql, syntax).some((statement) => controlsTransaction(statement, syntax))) {
        yield [[key, index], `"${key}" run inside the publish transaction, ${syntax.transactionAdvice}`];
      }
    }
  }
  for (const [index, { name, value, expression, transform }] of (writer.partition ?? []).entries()) {
    if (value !== undefined && expression !== undefined) {
      yield [['partition', index], `the partition "${name}" has both "value" and "expression". Keep one`];
    }
    if (transform !== undefined && !capabilities.transformsPartitions) {
      yield [['partition', index, 'transform'], '"transform" is for Iceberg. Use "expression" here'];
    } else if (value !== undefined && transform !== undefined && transform !== 'identity') {
      yield [['partition', index], `the partition "${name}" has both "value" and "transform". Keep one`];
    }
  }
}

function* operatorViolations(task: Task, ends: Ends): Generator<Violation> {
  const operator = task.operator.parameter;
  const mapping = mappingOf(task);
  const at = (key: keyof typeof mapping): KeyPath => [
    MAPPING_AREAS.find((area) => operator[area]?.[key] !== undefined) ?? '',
    key,
  ];
  const rules = mapping.columnNameMappingRules;
  if (mapping.columnMappingMode === 'manual' && !rules?.length) {
    yield [at('columnMappingMode'), '"manual" needs "columnNameMappingRules"'];
  }
  for (const [index, rule] of Array.isArray(rules) ? rules.entries() : []) {
    if ((rule.sourceName === undefined) === (rule.value === undefined)) {
      yield [[...at('columnNameMappingRules'), index], 'a column rule needs either "sourceName" or "value"'];
    }
  }
  const dirtyKey = ends.dirty?.addressing === 'path' ? 'path' : 'tableName';
  if (ends.dirty && !operator.dirtyRecordsCleansing?.table?.[dirtyKey]) {
    yield [['dirtyRecordsCleansing', 'table'], `the table for dirty rows needs "${dirtyKey}"`];
  }
}

function* positionViolations(task: Task): Generator<Violation> {
  if (!usesPositions(task)) {
    return;
  }
  const [read = 0, written = 0] = [task.reader, task.writer].map(({ parameter }) => parameter.columns?.length);
  for (const side of [...(read ? [] : ['reader']), ...(written ? [] : ['writer'])]) {
    yield [
      [side, 'parameter', 'columns'],
      `table_mapping pairs columns by position, so the ${side} must list its "columns"`,
    ];
  }
  if (read && written && read !== written) {
    yield [
      ['writer', 'parameter', 'columns'],
      `the reader lists ${read} columns and the writer ${written}. They are paired by position, so the counts must agree`,
    ];
  }
}
