import { Failure, messageOf } from '../../../definitions/failure';
import type { TargetColumn } from '../../columns';
import type { Load, Outcome, Receipt, Turn } from '../../contract';
import type { Table } from '../dialect';
import { isMissing, SqlFailure } from '../failure';
import type { SqlSession } from '../session';
import type { TableName } from '../words';
import type { Job, PublishJob, TargetDialect } from './dialect';
import { Landing } from './landing';
import { Ledger, PUBLISHED } from './ledger';
import { seal, stagingLost } from './place';
import { Sieve } from './sieve';
import { Thinning } from './thinning';

/** The one transaction in which a load becomes visible. */
export class Publication<Session extends SqlSession, Described extends Table> {
  readonly #dialect: TargetDialect<Session, Described>;
  /** Its `rowsStaged` is known once the staged rows are thinned. */
  #job: PublishJob<Session>;
  readonly #session: Session;
  readonly #ledger: Ledger;
  readonly #target: string;

  constructor(dialect: TargetDialect<Session, Described>, job: Job<Session>, turn: Turn) {
    this.#dialect = dialect;
    this.#job = { ...job, turn, rowsStaged: 0 };
    this.#session = job.session;
    this.#ledger = new Ledger(job);
    this.#target = job.session.words.qualified(job.place.target);
  }

  async publish(receipts: readonly Receipt[]): Promise<Outcome> {
    const outcome = (await this.#lockAndLook()) ?? (await this.#finish(await this.#write(receipts)));
    await this.#session.run('commit');
    return outcome;
  }

  async conclude(): Promise<Outcome | undefined> {
    const outcome = await this.#lockAndLook().catch((error) =>
      error instanceof OwnSqlFailure ? undefined : Promise.reject(error),
    );
    await this.#session.run('commit');
    return outcome;
  }

  async #lockAndLook(): Promise<Outcome | undefined> {
    const [dialect, job] = [this.#dialect, this.#job];
    await dialect.endSessions(this.#session, job.load.key, 'stage');
    await dialect.beginAttempt(this.#session, job.turn, 'publish');
    if (!(await dialect.takeTurn(job))) {
      return undefined;
    }
    const published = await this.#ledger.read<Outcome>(PUBLISHED);
    const renamed = published ? undefined : await dialect.recovery?.renamed(job);
    return renamed ? this.#finish(renamed) : published;
  }

  async #write(receipts: readonly Receipt[]): Promise<Outcome> {
    const { load, writer, turn } = this.#job;
    const unlessLost = (error: unknown): Promise<never> =>
      Promise.reject(isMissing(error) ? stagingLost(this.#job) : error);
    await this.#dialect.lockStaging(this.#job, 'publish').catch(unlessLost);
    const existing = await this.#lockTarget();
    const thinning = new Thinning(this.#dialect, this.#job, receipts);
    const rowsStaged = await thinning.thinStaging({ hasTarget: existing !== undefined }).catch(unlessLost);
    this.#job = { ...this.#job, rowsStaged };
    const mustNotEmpty = load.mode === 'overwrite' && !writer.allowEmpty && existing && (await this.#hasRows());
    const rowsDirty = await this.#land(existing, (table) => thinning.deleteRemoved(table).catch(unlessLost));
    await turn.checkLimits();
    if (mustNotEmpty && rowsStaged === rowsDirty) {
      throw new Failure(
        'permanent',
        `overwrite would replace the rows of ${this.#target} with none. Set "allowEmpty": true if that is meant`,
      );
    }
    return outcomeOf({ ...this.#job, rowsStaged: rowsStaged + thinning.rowsRemoved }, rowsDirty);
  }

  /** The ledger comes before `postSqls`, so that a procedure which commits cannot land the rows without it. */
  async #finish(outcome: Outcome): Promise<Outcome> {
    await this.#ledger.forget('splits');
    await this.#ledger.write(PUBLISHED, outcome);
    await this.#runOwn('postSqls').catch(async (error) => {
      if (error instanceof OwnSqlFailure) {
        await this.#dialect.recovery?.undo(this.#job);
      }
      throw error;
    });
    await checkTurn(this.#job);
    return outcome;
  }

  /** Gives the number of rows that the target has rejected. */
  async #land(existing: Described | undefined, deleteRemoved: (table: Table) => Promise<void>): Promise<number> {
    const [dialect, job] = [this.#dialect, this.#job];
    const sieveOf = (table: TableName): Sieve<Session> =>
      new Sieve(dialect, this.#session, this.#session.words.qualified(table), job.load.columns, job.turn);
    const hasPreSqls = job.writer.preSqls?.some((sql) => sql.trim());
    if (!existing && !hasPreSqls) {
      return dialect.rename(job, sieveOf);
    }
    // A swap keeps readers out until the commit, and preSqls expect the old table.
    if (!hasPreSqls && !job.writer.postSqls?.length && (await dialect.trySwap?.(job))) {
      return 0;
    }
    const sieve = sieveOf(job.place.staging);
    const table = await this.#prepareTarget(existing);
    await deleteRemoved(table);
    await new Landing(dialect, job, table).land(sieve);
    return sieve.rejected;
  }

  async #lockTarget(): Promise<Described | undefined> {
    const { place, load } = this.#job;
    const table = await this.#dialect.describeTable(this.#session, place.target);
    if (table) {
      await this.#dialect.lockTarget(this.#job, table);
    } else if (!load.creates) {
      throw new Failure('startOver', `${this.#target} has been dropped since the load was planned`);
    }
    return table;
  }

  async #hasRows(): Promise<boolean> {
    const query = `select case when exists (select 1 from ${this.#target}) then 1 else 0 end`;
    return Number(await this.#session.value(query)) === 1;
  }

  /** A missing target is created before `preSqls` run, since they most often delete from it. */
  async #prepareTarget(existing: Described | undefined): Promise<Described> {
    const [dialect, job] = [this.#dialect, this.#job];
    const { place, load } = job;
    const ddl = existing ? dialect.addColumnsDdl(place.target, lacking(load, existing)) : await dialect.createDdl(job);
    for (const statement of ddl) {
      await this.#session.run(statement);
    }
    await seal(job, place.staging, job.rowsStaged);
    await this.#runOwn('preSqls');
    const table = await dialect.describeTable(this.#session, place.target);
    if (!table) {
      throw new Failure('permanent', `preSqls drop ${this.#target}. To replace its rows, use "writeMode": "overwrite"`);
    }
    const types = new Map(table.columns.map(({ name, native }) => [name, native?.name]));
    const changed = load.columns.find(({ name, native }) => types.get(name) !== native?.name);
    if (changed) {
      throw new Failure(
        'startOver',
        `column "${changed.name}" of ${this.#target} has changed since the load was planned`,
      );
    }
    return table;
  }

  async #runOwn(key: 'preSqls' | 'postSqls'): Promise<void> {
    for (const [index, sql] of (this.#job.writer[key] ?? []).entries()) {
      if (sql.trim()) {
        await (this.#dialect.runOwn?.(this.#session, sql) ?? this.#session.run(sql)).catch((error: unknown) => {
          const isOwn = error instanceof SqlFailure && error.kind !== 'transient';
          throw isOwn ? new OwnSqlFailure('failed', `${key}[${index}]: ${messageOf(error)}`) : error;
        });
      }
    }
  }
}

/** The server has refused one of the task's own statements. */
class OwnSqlFailure extends Failure {}

/** The columns that the load adds, less those that the table has by now. */
export function lacking({ columns, addedColumns }: Load, table: Table | undefined): TargetColumn[] {
  return columns.filter(({ name }) => addedColumns.includes(name) && !table?.columns.some((has) => has.name === name));
}

export function outcomeOf({ turn, rowsStaged }: PublishJob, rowsDirty: number): Outcome {
  return { attempt: turn.attempt, rowsWritten: rowsStaged - rowsDirty, rowsDirty };
}

/** The last thing before a commit. */
export async function checkTurn({ session, place, turn }: PublishJob): Promise<void> {
  if (!(await turn.held())) {
    throw new Failure('transient', `this attempt has lost its turn on ${session.words.qualified(place.target)}`);
  }
}
