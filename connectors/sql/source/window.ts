import type { Column } from '../../columns';
import type { Gauge, Interval, Lineage, Window } from '../../contract';
import type { Table } from '../dialect';
import type { SqlSession } from '../session';
import type { Selection } from './select';

export type Comparison = '=' | '<' | '<=' | '>' | '>=';

/** A cursor's column, in a table, a view or a query. */
export interface Gauged<Described extends Table = Table> {
  readonly selection: Selection;
  /** Absent for a query. */
  readonly described: Described | undefined;
  readonly column: Column;
}

/** What incremental loads ask of a database. */
export interface CursorDialect<Session extends SqlSession, Described extends Table = Table> {
  /**
   * A condition that compares a column with canonical text, to the last digit and whatever the session's zone, in such a
   * way that an index serves. `=` must take any type that a key can have.
   */
  compare(column: Column, operator: Comparison, text: string): string;
  /** The canonical text of the greatest value that meets a condition, which leaves NULL out. */
  highest(session: Session, subject: Gauged<Described>, condition: string): Promise<string | undefined>;
  /** The number of rows that meet a condition, or `most` where there are more. */
  countUpTo(session: Session, selection: Selection, condition: string, most: number): Promise<number>;
  lineage(session: Session, subject: Gauged<Described>): Promise<Lineage>;
  /** As `Gauge.openWriters`. `condition` holds for the interval's values. */
  openWriters(session: Session, subject: Gauged<Described>, condition: string): ReturnType<Gauge['openWriters']>;
  /** Whether the server gives every row a value of its own, whatever the indexes say. */
  isVersion?(column: Column): boolean;
}

type Comparing = Pick<CursorDialect<SqlSession>, 'compare'>;

export function intervalSql({ compare }: Comparing, column: Column, name: string, { from, to }: Interval): string {
  const ends = [
    from && compare(column, from.inclusive ? '>=' : '>', from.value),
    to && compare(column, to.inclusive ? '<=' : '<', to.value),
  ];
  return ends.filter(Boolean).join(' and ') || `${name} is not null`;
}

/** `name` is the column's, quoted. */
export function windowSql(dialect: Comparing, { column, intervals, nulls }: Window, name: string): string {
  const ways = [
    ...intervals.map((each) => intervalSql(dialect, column, name, each)),
    ...(nulls ? [`${name} is null`] : []),
  ];
  return ways.map((way) => `(${way})`).join(' or ') || '1 = 0';
}

export function gaugeOf<Session extends SqlSession, Described extends Table>(
  dialect: CursorDialect<Session, Described>,
  session: Session,
  subject: Gauged<Described>,
): Gauge {
  const { column, described } = subject;
  const within = (interval: Interval): string =>
    intervalSql(dialect, column, session.words.quoteIdentifier(column.name), interval);
  const isKey = described?.uniqueKeys.some(({ columns }) => columns.length === 1 && columns[0] === column.name);
  return {
    isUnique: Boolean(isKey || dialect.isVersion?.(column)),
    highest: (interval) => dialect.highest(session, subject, within(interval)),
    lineage: () => dialect.lineage(session, subject),
    openWriters: (interval) => dialect.openWriters(session, subject, within(interval)),
  };
}
