import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../../definitions/failure';
import type { WriterParameters } from '../../../definitions/task';
import { sum } from '../../bulk/sum';
import type { Column, TargetColumn } from '../../columns';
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
import { schemaOf } from '../../sql/source/list';
import type { TableName } from '../../sql/words';
import { findTable, isValue, type Partition, partitionClause, plainValue, sameName, type Table } from '../catalog';
import type { Hive } from '../server/hive';
import type { Session } from '../server/session';
import { qualified } from '../words';
import { asTarget, ddlFor, designColumn, shapeOf } from './design';
import { earlierInsert, insert, unknownOutcome } from './insert';
import { checkTurn, dropHelpers, type Landing } from './landing';
import { carryOut, planReveal, type Reveal, removeScratch } from './reveal';
import { type Fixed, partitionsOf, pathOf, Staging } from './staging';

export class HiveSink implements Sink {
  readonly label: string;
  readonly typed = true;
  readonly #hive: Hive;
  readonly #writer: WriterParameters;
  readonly #name: TableName;

  constructor(hive: Hive, writer: WriterParameters) {
    this.#name = {
      schema: schemaOf(writer)?.toLowerCase() ?? hive.address.database,
      name: writer.tableName?.toLowerCase() ?? '',
    };
    this.label = `${hive.name}.${this.#name.schema}.${this.#name.name}`;
    this.#hive = hive;
    this.#writer = writer;
  }

  async describe(): Promise<Target> {
    await this.#hive.staging();
    const { table, dialect } = await this.#hive.use({}, async (session) => ({
      table: await findTable(session, this.#name),
      dialect: session.dialect,
    }));
    const columns = table && [...table.columns, ...table.partitionColumns].map((column) => asTarget(column, dialect));
    const { host, port } = this.#hive.address;
    shapeOf(this.label, this.#writer, table);
    return {
      identity: `hive2://${host}:${port}/${this.#name.schema}.${this.#name.name}`,
      exists: table !== undefined,
      table: columns && { columns, primaryKey: [] },
      storesPartitions: true,
    };
  }

  async design(columns: readonly WantedColumn[]): Promise<TargetColumn[]> {
    const dialect = await this.#hive.use({}, async (session) => session.dialect);
    return columns.map((column) => asTarget(designColumn(this.label, column), dialect));
  }

  fix(load: Load): Promise<Fixed> {
    return this.#hive.use({}, async (session) => this.#fixed(session, await findTable(session, this.#name), load));
  }

  preview(load: Load): Promise<Preview> {
    return this.#hive.use({}, async (session) => {
      const table = await findTable(session, this.#name);
      const fixed = await this.#fixed(session, table, load);
      const ddl = ddlFor(this.#name, table, { ...load, fixed }, session.dialect);
      const named = this.#named({ ...load, fixed });
      const part = !named ? 'the partitions that the load has rows for' : pathOf(fixed, named) || 'all rows';
      return {
        ddl: ddl ? [ddl] : [],
        replaces: table && load.mode === 'overwrite' ? `${part} of ${this.label}` : undefined,
      };
    });
  }

  async prepare(load: Load): Promise<void> {
    await (await Staging.of(this.#hive, load)).open();
  }

  async stage(load: Load, batch: Batch, attempt: StageAttempt): Promise<Receipt> {
    return (await Staging.of(this.#hive, load)).stage(batch, attempt);
  }

  partitions(load: Load, receipts: readonly Receipt[]): string[] {
    const named = this.#named(load);
    return named ? [pathOf(load.fixed as Fixed, named)] : partitionsOf(receipts);
  }

  async publish(load: Load, receipts: readonly Receipt[], turn: Turn): Promise<Outcome> {
    if (turn.intent) {
      return carryOut(this.#hive, turn.intent as Reveal, turn);
    }
    const staging = await Staging.of(this.#hive, load);
    const rows = sum(receipts.map(({ rowsStaged }) => rowsStaged));
    const planned = await this.#hive.use({ signal: turn.signal, private: rows === 0 }, async (session) => {
      await checkTurn({ label: this.label, turn });
      const landed = await this.#earlierOutcome(session, load, staging, turn);
      if (landed) {
        return landed;
      }
      await staging.gather(receipts);
      const landing = await this.#landing(session, load, staging, turn, rows);
      await (rows === 0 && this.#checkEmptying(landing));
      return (await planReveal(this.#hive, landing)) ?? insert(landing);
    });
    return 'files' in planned ? carryOut(this.#hive, planned, turn) : planned;
  }

  async conclude(load: Load, turn: Turn): Promise<Outcome | undefined> {
    const staging = await Staging.of(this.#hive, load);
    const finishing = turn.intent
      ? carryOut(this.#hive, turn.intent as Reveal, turn)
      : this.#hive.use({ signal: turn.signal }, (session) => this.#earlierOutcome(session, load, staging, turn));
    return finishing.catch((error) =>
      error instanceof Failure && error.kind === 'startOver' ? undefined : Promise.reject(error),
    );
  }

  async discard(load: Load): Promise<void> {
    const table = await this.#hive.use({}, async (session) => {
      await dropHelpers(session, this.#name.schema, load.key);
      return findTable(session, this.#name);
    });
    const home = table && (await this.#hive.locations()).find(table.location);
    await (home && removeScratch(home, load.key));
    await (await Staging.of(this.#hive, load)).discard();
  }

  async #fixed(session: Session, table: Table | undefined, load: Load): Promise<Fixed> {
    const shape = shapeOf(this.label, this.#writer, table);
    const unfilled = shape.keys.find((key) => !load.columns.some(({ name }) => sameName(name, key)));
    if (unfilled !== undefined) {
      throw new Failure(
        'permanent',
        `${this.label} is partitioned by "${unfilled}", which gets no value. Name it in "partition"`,
      );
    }
    const hidden = shape.keys.find((key) => key.startsWith('_'));
    if (hidden !== undefined && session.dialect.hidesUnderscores) {
      throw new Failure(
        'permanent',
        `${this.label}: Hive skips the folders of a partition named "${hidden}". Give it a name without the leading "_"`,
      );
    }
    if (!table && shape.keys.length === load.columns.length) {
      throw new Failure('permanent', `${this.label}: every column is a partition, so none is left for the files`);
    }
    const hasTimes = load.columns.some(({ native }) => native?.name.includes('timestamp'));
    return { ...shape, zone: (hasTimes && (await session.zone())) || null, castsNested: session.dialect.castsNested };
  }

  #named({ columns, fixed }: Load): Partition | undefined {
    const values = (fixed as Fixed).keys.map((key) => {
      const value = this.#writer.partition?.find(({ name }) => sameName(name, key))?.value;
      const column = columns.find(({ name }) => sameName(name, key)) as Column;
      return value === undefined ? undefined : plainValue(column, value === null ? null : String(value));
    });
    return values.includes(undefined) ? undefined : (values as Partition);
  }

  /** Of an INSERT by an earlier attempt. Their tables go first, so that none of them can send its statement after we have looked. */
  async #earlierOutcome(session: Session, load: Load, staging: Staging, turn: Turn): Promise<Outcome | undefined> {
    await dropHelpers(session, this.#name.schema, turn.key, turn.attempt);
    const earlier = await earlierInsert(session, staging);
    if (earlier && !earlier.hasLanded && load.mode !== 'overwrite') {
      throw unknownOutcome(this.label, staging, earlier);
    }
    return earlier?.hasLanded ? earlier.outcome : undefined;
  }

  /** Creates or widens the table, unless it is no longer what the rows were staged for. */
  async #landing(session: Session, load: Load, staging: Staging, turn: Turn, rows: number): Promise<Landing> {
    const shape = load.fixed as Fixed;
    const fits = (table: Table, mayLack: readonly string[]): boolean => {
      const columns = [...table.columns, ...table.partitionColumns];
      const isThere = ({ name, native }: Column): boolean => {
        const found = columns.find((column) => sameName(column.name, name));
        return found ? sameName(found.native?.name ?? '', native?.name ?? '') : mayLack.includes(name);
      };
      const now = shapeOf(this.label, this.#writer, table);
      return (
        load.columns.every(isThere) &&
        isDeepStrictEqual([now.format, now.text], [shape.format, shape.text]) &&
        sameName(`${now.keys}`, `${shape.keys}`)
      );
    };
    let table = await findTable(session, this.#name);
    const ddl =
      (table ? fits(table, load.addedColumns) : load.creates) && ddlFor(this.#name, table, load, session.dialect);
    if (ddl) {
      await checkTurn({ label: this.label, turn });
      await session.run(ddl);
      table = await findTable(session, this.#name);
    }
    if (!table || !fits(table, [])) {
      throw new Failure('startOver', `${this.label} has changed since the load was planned`);
    }
    return { label: this.label, session, table, load, staging, turn, rows, named: this.#named(load) };
  }

  /** A load without rows still makes the partition that it names, so that whoever waits for that can go on. */
  async #checkEmptying({ session, table, load, named }: Landing): Promise<void> {
    if (named && load.mode === 'overwrite' && !this.#writer.allowEmpty) {
      const conditions = table.partitionColumns.map((column, index) => isValue(column, named[index] ?? null));
      const [row] = await session.run(
        `select 1 from ${qualified(table)} where ${conditions.join(' and ') || 'true'} limit 1`,
      );
      if (row) {
        throw new Failure(
          'permanent',
          `${this.label}: overwrite would replace its rows with none. Set "allowEmpty" if that is meant`,
        );
      }
    }
    if (named?.length && !named.includes(null)) {
      await session.run(`alter table ${qualified(table)} add if not exists ${partitionClause(session, table, named)}`);
    }
  }
}
