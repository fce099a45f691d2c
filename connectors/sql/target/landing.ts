import { Failure } from '../../../definitions/failure';
import type { Table } from '../dialect';
import { isRowError, type SqlFailure } from '../failure';
import type { SqlSession } from '../session';
import type { Job, PublishJob } from './dialect';
import type { Positions, Reason, Sieve, SieveDialect } from './sieve';

/** A foreign key of another table that refers to the target. */
export interface Reference {
  readonly table: string;
  /** Whether deleting a row changes that table. */
  readonly cascades: boolean;
}

/** How rows go into one target. */
export interface Moves {
  /** Stands between INSERT's columns and its SELECT. */
  readonly insertClause?: string;
  /** Ends an INSERT, and makes it update these columns of a row that has the key. Absent where no index serves. */
  upsertClause?(key: readonly string[], others: readonly string[]): string | undefined;
  /** Whether such an INSERT fails where two of its rows have one key. */
  readonly upsertRefusesRepeats?: boolean;
  /** Sets these columns of `target` from `from`, which it names `staged`. */
  updateSql(from: string, names: readonly string[], condition: string): string;
  /** Runs the statements that move some rows. */
  run(statements: readonly string[]): Promise<unknown>;
  /** Deletes all rows, in such a way that it can be rolled back. Default: DELETE. */
  clear?(): Promise<unknown>;
  /** The staged rows, or a copy of them, with their places. Asked for only once the target has refused one. */
  positions(): Promise<Positions>;
  /** Whether a trigger may change a row before any constraint sees it. */
  hasRowTriggers(): Promise<boolean>;
  /** Whether no trigger, rule or subscriber could tell an update from a delete and an insert. */
  isUnwatched?(): Promise<boolean>;
  /** Rejects the rows that break a check or a foreign key, in one pass each. What it misses, the sieve finds. */
  screen?(sieve: Sieve): Promise<void>;
  blame?(error: SqlFailure): Promise<Partial<Reason>>;
  /** Called once all rows are in. */
  finish?(): Promise<void>;
}

export interface LandingDialect<Session extends SqlSession, Described extends Table> {
  references(job: Job<Session>, table: Described): Promise<Reference[]>;
  moves(job: Job<Session>, table: Described): Promise<Moves>;
}

/** For fewer an update is kinder, since it need not touch the indexes. */
const MANY_ROWS = 20_000;

/** Moves the staged rows into a target that stays the table that it is, with its views, grants, triggers and keys. */
export class Landing<Session extends SqlSession, Described extends Table> {
  readonly #dialect: LandingDialect<Session, Described> & SieveDialect<Session>;
  readonly #job: PublishJob<Session>;
  readonly #table: Described;
  readonly #target: string;
  readonly #staging: string;
  readonly #names: string[];

  constructor(
    dialect: LandingDialect<Session, Described> & SieveDialect<Session>,
    job: PublishJob<Session>,
    table: Described,
  ) {
    this.#dialect = dialect;
    this.#job = job;
    this.#table = table;
    this.#target = job.session.words.qualified(job.place.target);
    this.#staging = job.session.words.qualified(job.place.staging);
    this.#names = job.load.columns.map(({ name }) => name);
  }

  /** `sieve` is over the staging table, and takes the rows that the target refuses. */
  async land(sieve: Sieve<Session>): Promise<void> {
    const moves = await this.#dialect.moves(this.#job, this.#table);
    if (!(await this.#tryReplacing(moves))) {
      await this.#move(moves, sieve);
    }
    await moves.finish?.();
  }

  async #move(moves: Moves, sieve: Sieve<Session>): Promise<void> {
    const mergeKey = await this.#clear(moves);
    const upsertClause = mergeKey && this.#upsertClause(moves, mergeKey);
    if (mergeKey && !(upsertClause && moves.upsertRefusesRepeats)) {
      await sieve.rejectRepeatedKeys(mergeKey);
    }
    const apply = (from: string, condition: string): Promise<unknown> =>
      moves.run(
        mergeKey && !upsertClause
          ? this.#updateThenInsert(moves, mergeKey, from, condition)
          : [`${this.#insertSql(moves, from, condition)} ${upsertClause ?? ''}`],
      );
    await this.#job.session
      .savepoint(() => apply(this.#staging, '1 = 1'))
      .catch(async (error) => {
        if (!isRowError(error)) {
          throw error;
        }
        if (!(await moves.hasRowTriggers())) {
          await this.#screenKeys(sieve, mergeKey !== undefined);
          await moves.screen?.(sieve);
        }
        const rows = await moves.positions();
        await sieve.applyAround(rows, { apply: (condition) => apply(rows.table, condition), blame: moves.blame });
      });
  }

  /**
   * Deletes what an overwrite replaces, and gives the key by which rows are then merged, if any. TRUNCATE would block
   * readers, and show an empty table to those with an older snapshot.
   */
  async #clear(moves: Moves): Promise<readonly string[] | undefined> {
    const { session, load } = this.#job;
    if (load.mode !== 'overwrite') {
      return load.mode === 'upsert' ? load.keyColumns : undefined;
    }
    const references = await this.#dialect.references(this.#job, this.#table);
    const key = this.#table.uniqueKeys.find(({ columns }) => this.#writesAll(columns))?.columns;
    if (references.length > 0 && key) {
      // Rows that stay must not be deleted even for a moment, or the tables that refer to them would lose theirs.
      const isGone = `not exists (select 1 from ${this.#staging} as staged where ${session.words.sameKey(key)})`;
      await session.run(this.#dialect.deleteSql(this.#target, 'target', isGone));
      return key;
    }
    const cascading = references.find(({ cascades }) => cascades);
    if (cascading) {
      throw new Failure(
        'permanent',
        `overwriting ${this.#target} would change ${cascading.table} through its foreign key. Write the target's key too`,
      );
    }
    await ((references.length === 0 && moves.clear?.()) || session.run(`delete from ${this.#target}`));
    return undefined;
  }

  /**
   * Deletes a mirror's changed rows and inserts them anew, where nothing is lost by that. Rows may have passed a unique
   * value on in several steps, so that their updates would collide. And for many rows it is quicker than an upsert.
   */
  async #tryReplacing(moves: Moves): Promise<boolean> {
    const { session, load, rowsStaged } = this.#job;
    const { columns, uniqueKeys } = this.#table;
    const isWhole = this.#writesAll(columns.filter(({ generated }) => !generated).map(({ name }) => name));
    const keys = uniqueKeys.map((unique) => isSameSet(unique.columns, load.keyColumns));
    // Without an index on the key, nothing would notice two staged rows that share it.
    if (!load.mirror || load.mode !== 'upsert' || !isWhole || !keys.includes(true)) {
      return false;
    }
    const isWanted = keys.includes(false) || (rowsStaged >= MANY_ROWS && (await moves.isUnwatched?.()));
    if (!isWanted || (await this.#dialect.references(this.#job, this.#table)).length > 0) {
      return false;
    }
    const statements = [
      this.#dialect.deleteJoinedSql(this.#target, this.#staging, session.words.sameKey(load.keyColumns), true),
      this.#insertSql(moves, this.#staging, '1 = 1'),
    ];
    return session
      .savepoint(() => moves.run(statements))
      .then(
        () => true,
        (error) => (isRowError(error) ? false : Promise.reject(error)),
      );
  }

  async #screenKeys(sieve: Sieve<Session>, merges: boolean): Promise<void> {
    const { sameKey } = this.#job.session.words;
    for (const { columns: key } of this.#table.uniqueKeys.filter(({ columns }) => this.#writesAll(columns))) {
      await sieve.rejectRepeatedKeys(key);
      if (!merges) {
        await sieve.rejectWhere(`exists (select 1 from ${this.#target} as target where ${sameKey(key)})`, {
          category: 'key_conflict',
          column: key.join(', '),
          message: `the target already has a row with this key (${key.join(', ')})`,
        });
      }
    }
  }

  #writesAll(columns: readonly string[]): boolean {
    return columns.every((name) => this.#names.includes(name));
  }

  /** Text in the key is among them, since a collation may match it in another spelling. */
  #updatedBeside(key: readonly string[]): string[] {
    const { columns } = this.#job.load;
    return columns.filter(({ name, type }) => type.kind === 'text' || !key.includes(name)).map(({ name }) => name);
  }

  /** It needs something to update, and a whole valid row even where it only updates. */
  #upsertClause(moves: Moves, key: readonly string[]): string | undefined {
    const required = this.#table.columns.filter(({ nullable, hasDefault }) => !nullable && !hasDefault);
    const isWhole = this.#writesAll(required.map(({ name }) => name));
    const updated = this.#updatedBeside(key);
    return isWhole && updated.length > 0 ? moves.upsertClause?.(key, updated) : undefined;
  }

  #insertSql({ insertClause = '' }: Moves, from: string, condition: string): string {
    const { nameList } = this.#job.session.words;
    return `insert into ${this.#target} (${nameList(this.#names)}) ${insertClause}
      select ${nameList(this.#names, 'staged.')} from ${from} as staged where ${condition}`;
  }

  #updateThenInsert(moves: Moves, key: readonly string[], from: string, condition: string): string[] {
    const [others, sameKey] = [this.#updatedBeside(key), this.#job.session.words.sameKey(key)];
    const isNew = `not exists (select 1 from ${this.#target} as target where ${sameKey})`;
    return [
      ...(others.length > 0 ? [moves.updateSql(from, others, `${condition} and ${sameKey}`)] : []),
      this.#insertSql(moves, from, `${condition} and ${isNew}`),
    ];
  }
}

export function isSameSet(one: readonly string[], other: readonly string[]): boolean {
  return one.length === other.length && one.every((name) => other.includes(name));
}
