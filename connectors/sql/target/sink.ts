import type { WriterParameters } from '../../../definitions/task';
import type { TargetColumn } from '../../columns';
import type {
  Batch,
  Load,
  Outcome,
  Preview,
  Receipt,
  Sink,
  StageAttempt,
  Target,
  Turn,
  WantedColumn,
} from '../../contract';
import type { Table } from '../dialect';
import { isMissing } from '../failure';
import type { SessionOptions, SqlDatabase, SqlSession } from '../session';
import { schemaOf } from '../source/list';
import type { Job, TargetDialect } from './dialect';
import { Ledger } from './ledger';
import { placeOf, stagingLost } from './place';
import { lacking, Publication } from './publication';

/** The commit protocol of every SQL database. Each adds its own way of getting rows into the staging table. */
export abstract class SqlSink<Session extends SqlSession, Described extends Table = Table> implements Sink {
  readonly label: string;
  readonly typed = true;
  protected readonly database: SqlDatabase<Session>;
  readonly #dialect: TargetDialect<Session, Described>;
  readonly #writer: WriterParameters;

  constructor(dialect: TargetDialect<Session, Described>, database: SqlDatabase<Session>, writer: WriterParameters) {
    this.#dialect = dialect;
    this.database = database;
    this.#writer = writer;
    this.label = [database.name, schemaOf(writer), writer.tableName].filter(Boolean).join('.');
  }

  abstract stage(load: Load, batch: Batch, attempt: StageAttempt): Promise<Receipt>;

  describe(): Promise<Target> {
    return this.database.use({}, async (session) => {
      const target = await this.#dialect.locate(session, this.#writer);
      const table = await this.#dialect.describeTable(session, target);
      return {
        identity: `${session.address}/${session.words.qualified(target)}`,
        exists: table !== undefined,
        incarnation: table?.oid?.toString(),
        table: table && { columns: table.columns, primaryKey: table.primaryKey },
      };
    });
  }

  design(columns: readonly WantedColumn[]): Promise<TargetColumn[]> {
    return this.database.use({}, (session) => this.#dialect.design(session, columns));
  }

  preview(load: Load): Promise<Preview> {
    return this.at(load, {}, async (job) => {
      if (load.creates) {
        return { ddl: await this.#dialect.createDdl(job) };
      }
      const { session, place } = job;
      const count = (): Promise<unknown> =>
        session.value(`select ${session.countSql} from ${session.words.qualified(place.target)}`);
      const replaces = load.mode === 'overwrite' ? `all ${await count()} rows of ${this.label}` : undefined;
      return { ddl: this.#dialect.addColumnsDdl(place.target, lacking(load, undefined)), replaces };
    });
  }

  prepare(load: Load): Promise<void> {
    return this.at(load, {}, (job) => this.#dialect.createStaging(job));
  }

  receipt(load: Load, split: number): Promise<Receipt | undefined> {
    return this.at(load, {}, (job) => new Ledger(job).read<Receipt>(split));
  }

  publish(load: Load, receipts: readonly Receipt[], turn: Turn): Promise<Outcome> {
    return this.publishBy(this.#dialect, load, receipts, turn);
  }

  conclude(load: Load, turn: Turn): Promise<Outcome | undefined> {
    return this.#inTurn(load, turn, (job) => new Publication(this.#dialect, job, turn).conclude());
  }

  discard(load: Load): Promise<void> {
    return this.at(load, {}, async (job) => {
      await this.#dialect.endSessions(job.session, load.key);
      await this.#dialect.dropStaging(job);
      await new Ledger(job).forget(load.isFleeting ? 'all' : 'splits');
    });
  }

  /**
   * One try at one split. `write` gives the number of rows that it has put into the staging table. They commit together
   * with the ledger's row, and the ledger's primary key lets one attempt win.
   */
  protected commitSplit(
    load: Load,
    attempt: StageAttempt,
    write: (job: Job<Session>) => Promise<number>,
  ): Promise<Receipt> {
    return this.at(load, attempt, async (job) => {
      const { session } = job;
      const ledger = new Ledger(job);
      await this.#dialect.beginAttempt(session, attempt, `stage ${attempt.split}`);
      await this.#dialect
        .lockStaging(job, 'stage')
        .catch((error) => Promise.reject(isMissing(error) ? stagingLost(job) : error));
      const receipt = await attempt.account(await write(job));
      if (await ledger.claim(attempt.split, receipt)) {
        await session.run('commit');
        return receipt;
      }
      await session.run('rollback');
      return (await ledger.read<Receipt>(attempt.split)) ?? Promise.reject(stagingLost(job));
    });
  }

  protected publishBy(
    dialect: TargetDialect<Session, Described>,
    load: Load,
    receipts: readonly Receipt[],
    turn: Turn,
  ): Promise<Outcome> {
    return this.#inTurn(load, turn, (job) => new Publication(dialect, job, turn).publish(receipts));
  }

  protected at<Result>(
    load: Load,
    options: SessionOptions,
    work: (job: Job<Session>) => Promise<Result>,
  ): Promise<Result> {
    const writer = this.#writer;
    return this.database.use(options, async (session) => {
      const place = placeOf(await this.#dialect.locate(session, writer), this.database.stagingSchema, load.key);
      return work({ session, place, load, writer });
    });
  }

  #inTurn<Result>(load: Load, { signal }: Turn, work: (job: Job<Session>) => Promise<Result>): Promise<Result> {
    const hasOwnSql = Boolean(this.#writer.preSqls?.length || this.#writer.postSqls?.length);
    return this.at(load, { signal, private: hasOwnSql }, work);
  }
}
