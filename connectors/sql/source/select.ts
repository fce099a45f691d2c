import { sqlStatements } from '../../../definitions/sql-regions';
import type { Filter, ReaderParameters } from '../../../definitions/task';
import type { Column } from '../../columns';
import type { SelectedColumn } from '../../contract';
import type { TableName, Words } from '../words';

export const PLAIN_NUMBER = /^-?\d+(?:\.\d+)?$/;

/** For a database whose booleans are 1 and 0. Gives nothing for a column that holds neither those nor exact numbers. */
export function numberLiteral({ type }: Column, text: string, quote: (text: string) => string): string | undefined {
  if (type.kind === 'boolean') {
    return text === 't' ? '1' : '0';
  }
  const number = PLAIN_NUMBER.test(text) ? text : quote(text);
  return type.kind === 'integer' || type.kind === 'decimal' ? number : undefined;
}

/** The rows that a reader wants of one table, or of its query. */
export class Selection {
  readonly reader: ReaderParameters;
  readonly table: TableName;
  /** What follows FROM. */
  readonly from: string;
  /** What must stand before the SELECT. Most often nothing. */
  readonly prelude: string;
  /** As `filteredNumbers` gives them. */
  readonly numbers: readonly string[];
  readonly #words: Words;
  readonly #window: string;

  /** `window` is a condition that applies beside the task's own. */
  constructor(words: Words, reader: ReaderParameters, table: TableName, numbers: readonly string[] = [], window = '') {
    this.reader = reader;
    this.table = table;
    this.numbers = numbers;
    const query = sqlStatements(reader.querySql ?? '', words.syntax).join('');
    const { prelude = '', body = query } = (query && words.nest?.(query)) || {};
    this.from = reader.querySql ? `(${body}) as query` : words.qualified(table);
    this.prelude = prelude;
    this.#words = words;
    this.#window = window;
  }

  /** The task's own conditions, and any further ones. */
  where(...further: string[]): string {
    const { condition = '', filters = [] } = this.reader;
    const own = sqlStatements(condition, this.#words.syntax).map((each) => each.replace(/^where\b/i, ''));
    const all = [...own, ...filters.map((filter) => this.#filterSql(filter)), this.#window, ...further].filter(Boolean);
    return all.length === 0 ? '' : `where ${all.map((each) => `(${each})`).join(' and ')}`;
  }

  columnSql({ name, expression }: SelectedColumn): string {
    return expression === undefined ? this.#words.quoteIdentifier(name) : `(${expression}\n)`;
  }

  #filterSql({ column, operator, value = null }: Filter): string {
    const { quoteIdentifier, sqlValue, syntax, needsBareNumbers } = this.#words;
    const isBare = needsBareNumbers && this.numbers.includes(column) && !operator.endsWith('like');
    const values = [value].flat().map((each) => {
      const text = typeof each === 'boolean' ? syntax.boolean(each) : String(each);
      return isBare && PLAIN_NUMBER.test(text) ? text : sqlValue(each === null ? null : text);
    });
    return `${quoteIdentifier(column)} ${operator}${operator.endsWith('null') ? '' : ` (${values.join(', ')})`}`;
  }
}

/** Those of a reader's filtered columns that hold exact numbers. */
export function filteredNumbers({ filters = [] }: ReaderParameters, columns: readonly Column[]): string[] {
  const numbers = columns.filter(({ type }) => ['integer', 'decimal'].includes(type.kind));
  return numbers.map(({ name }) => name).filter((name) => filters.some(({ column }) => column === name));
}
