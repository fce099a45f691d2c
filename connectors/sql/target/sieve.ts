import type { Column } from '../../columns';
import type { DirtyRow, Rejections } from '../../contract';
import { byCategory, isRowError, type Judge, type SqlFailure } from '../failure';
import type { SqlSession } from '../session';

export type Reason = Omit<DirtyRow, 'record'>;

export interface SieveDialect<Session extends SqlSession> {
  /** In pages, the canonical texts of the rows that `from` gives. It follows FROM, and names its table `staged`. */
  records(session: Session, columns: readonly Column[], from: string): AsyncIterable<(string | null)[][]>;
  deleteSql(table: string, alias: string, condition: string): string;
  /** The condition compares `target` with `staged`. `isIndexed` says that an index of the target serves it. */
  deleteJoinedSql(table: string, staged: string, condition: string, isIndexed: boolean): string;
  /** Whether a row was refused for a foreign key to its own table, so that its parent may yet come. */
  lacksParent(session: Session, error: SqlFailure): Promise<boolean>;
}

/** Rows that each have a whole number for their place. */
export interface Positions {
  readonly table: string;
  /** Above every position. */
  readonly end: number;
  /** A condition on `staged`, which leaves `to` out. */
  between(from: number, to: number): string;
  /** The first and the last position that meet a condition, if any does. */
  occupied(condition: string): Promise<readonly [number, number] | undefined>;
}

/** A statement to sift rows through. Each condition names the table `staged`. */
export interface Trial {
  apply(condition: string): Promise<unknown>;
  readonly judge?: Judge;
  /** What the server's error leaves unsaid about the one row that it refused, such as the column. */
  blame?(error: SqlFailure, condition: string): Promise<Partial<Reason>>;
}

export const ROW_NUMBER = '_penstock_row';

const FAN_OUT = 8;

/** Of a table with the column `ROW_NUMBER`, which should be its key. */
export function numberedRows(session: SqlSession, table: string): Positions {
  return {
    table,
    end: Number.MAX_SAFE_INTEGER,
    between: (from, to) => `staged.${ROW_NUMBER} >= ${from} and staged.${ROW_NUMBER} < ${to}`,
    async occupied(condition) {
      const [{ least = null, most = null } = {}] = await session.rows<{ least: unknown; most: unknown }>(
        `select min(${ROW_NUMBER}) as least, max(${ROW_NUMBER}) as most from ${table} as staged where ${condition}`,
      );
      return least === null ? undefined : [Number(least), Number(most)];
    },
  };
}

/** Finds the rows of a table that a statement refuses, takes them out of it, and hands them over as dirty. */
export class Sieve<Session extends SqlSession = SqlSession> {
  rejected = 0;
  readonly #dialect: SieveDialect<Session>;
  readonly #session: Session;
  readonly #table: string;
  readonly #columns: readonly Column[];
  readonly #rejections: Rejections;

  constructor(
    dialect: SieveDialect<Session>,
    session: Session,
    table: string,
    columns: readonly Column[],
    rejections: Rejections,
  ) {
    this.#dialect = dialect;
    this.#session = session;
    this.#table = table;
    this.#columns = columns;
    this.#rejections = rejections;
  }

  /** Rejects the rows for which `condition` holds. It names the table `staged`. */
  async rejectWhere(condition: string, reason: Reason, table = this.#table): Promise<void> {
    const before = this.rejected;
    const from = `${table} as staged where ${condition}`;
    for await (const page of this.#dialect.records(this.#session, this.#columns, from)) {
      const records = page.map((texts) => this.#columns.map(({ name }, index) => [name, texts[index] ?? null]));
      await this.#rejections.reject(records.map((record) => ({ ...reason, record: Object.fromEntries(record) })));
      this.rejected += page.length;
    }
    if (this.rejected > before) {
      await this.#session.run(this.#dialect.deleteSql(table, 'staged', condition));
    }
  }

  /** Every row that shares its key with another is dirty, since nothing says which of them should win. */
  rejectRepeatedKeys(key: readonly string[]): Promise<void> {
    const { nameList, sameKey } = this.#session.words;
    const repeated = `select ${nameList(key)} from ${this.#table} group by ${nameList(key)} having count(*) > 1`;
    return this.rejectWhere(`exists (select 1 from (${repeated}) as repeated where ${sameKey(key, 'repeated')})`, {
      category: 'key_conflict',
      column: key.join(', '),
      message: `another row of this load has the same key (${key.join(', ')})`,
    });
  }

  /**
   * Applies a statement to all rows in ever smaller ranges, until each range goes through or is one refused row. So
   * one bad row among millions costs a few dozen statements. A row whose foreign key is missing gets another try
   * once the others are in, since its parent may be among them.
   */
  async applyAround(rows: Positions, { apply, judge = byCategory, blame }: Trial): Promise<void> {
    let orphans: [number, SqlFailure][] = [];
    const rejectOne = async (position: number, error: SqlFailure): Promise<void> => {
      const row = rows.between(position, position + 1);
      const reason = { category: judge(error) ?? 'other', message: error.reason, column: error.column };
      await this.rejectWhere(row, { ...reason, ...(await blame?.(error, row)) }, rows.table);
    };
    const sift = async (from: number, to: number): Promise<void> => {
      try {
        await this.#session.savepoint(() => apply(rows.between(from, to)));
      } catch (error) {
        // An error from a range without rows is not about a row.
        const [first, last] = (isRowError(error, judge) && (await rows.occupied(rows.between(from, to)))) || [];
        if (first === undefined || last === undefined) {
          throw error;
        }
        if (first < last) {
          const step = Math.ceil((last + 1 - first) / FAN_OUT);
          for (let start = first; start <= last; start += step) {
            await sift(start, Math.min(start + step, last + 1));
          }
        } else if (await this.#dialect.lacksParent(this.#session, error as SqlFailure)) {
          orphans.push([first, error as SqlFailure]);
        } else {
          await rejectOne(first, error as SqlFailure);
        }
      }
    };
    await sift(0, rows.end);
    for (let before = Number.POSITIVE_INFINITY; orphans.length > 0 && orphans.length < before;) {
      const waiting = orphans;
      before = waiting.length;
      orphans = [];
      for (const [position] of waiting) {
        await sift(position, position + 1);
      }
    }
    for (const [position, error] of orphans) {
      await rejectOne(position, error);
    }
  }
}
