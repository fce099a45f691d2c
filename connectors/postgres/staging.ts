import { createReadStream } from 'node:fs';
import { Failure } from '../../definitions/failure';
import { quoteIdentifier, sqlValue } from '../../definitions/sql-template';
import type { Column } from '../columns';
import type { Load, PipeFeed, PipeFormat, Receipt, StageAttempt } from '../contract';
import { beginAttempt, endSessions } from './attempts';
import { blameCast, checkedCasts } from './casts';
import { nameList, qualified } from './catalog';
import { COPY_CSV } from './copy-csv';
import { createSchemaDdl, createTableDdl } from './ddl';
import { hasCode, judgeInput, UNDEFINED_TABLE } from './errors';
import { Ledger, ledgerDdl, PUBLISHED } from './ledger';
import type { Place } from './place';
import type { Session } from './session';
import { Sieve } from './sieve';
import { standsAlone } from './swap';

const READ_BYTES = 1024 * 1024;
/** Money is read by the locale's rules, and the canonical text has a point. */
const PLAIN_MONEY = "select set_config('lc_monetary', 'C', true) where scale(0::money::numeric) = 2";

export async function createStaging(session: Session, place: Place, load: Load): Promise<void> {
  const { target, staging } = place;
  for (const schema of new Set([target.schema, staging.schema])) {
    // IF NOT EXISTS checks the privilege first, so it would fail a role that needs none.
    await createOnce(session, `to_regnamespace(${sqlValue(quoteIdentifier(schema))})`, createSchemaDdl(schema));
  }
  await createOnce(session, `to_regclass(${sqlValue(qualified(place.ledger))})`, ledgerDdl(place));
  if (!(await new Ledger(session, place, load.key).read(PUBLISHED))) {
    const mayBecomeTarget = load.creates || (await standsAlone(session, place, load));
    const ddl = createTableDdl(staging, load, { becomes: mayBecomeTarget ? target : undefined });
    await createOnce(session, `to_regclass(${sqlValue(qualified(staging))})`, ddl);
  }
}

async function createOnce(session: Session, lookUp: string, ddl: string): Promise<void> {
  try {
    if (await session.value(`select ${lookUp} is null`)) {
      await session.run(ddl);
    }
  } catch (error) {
    if (hasCode(error, '42501')) {
      throw new Failure('permanent', `${error.message}. Grant CREATE on it, or set the data source's "stagingSchema"`);
    }
    // Another load has created it in the same moment.
    if (!hasCode(error, '23505', '42P06', '42P07', '42710')) {
      throw error;
    }
  }
}

export async function dropStaging(session: Session, place: Place, key: string): Promise<void> {
  await endSessions(session, key);
  await session.run(`drop table if exists ${qualified(place.staging)}`);
  const ledger = new Ledger(session, place, key);
  if (await ledger.exists()) {
    await ledger.forgetSplits();
  }
}

export function stagingLost(place: Place): Failure {
  return new Failure('startOver', `the staging table ${qualified(place.staging)} is gone or has lost rows`);
}

/** One attempt at one split. */
export class SplitWriter {
  readonly #session: Session;
  readonly #place: Place;
  readonly #load: Load;
  readonly #attempt: StageAttempt;

  constructor(session: Session, place: Place, load: Load, attempt: StageAttempt) {
    this.#session = session;
    this.#place = place;
    this.#load = load;
    this.#attempt = attempt;
  }

  pipe(format: PipeFormat, feed: PipeFeed): Promise<Receipt> {
    return this.#commit(async (staging) => {
      let rows = 0;
      await feed(async (bytes) => {
        rows = await this.#session.copyIn(`copy ${staging} from stdin (format ${format})`, bytes);
      });
      return rows;
    });
  }

  copy(file: string): Promise<Receipt> {
    return this.#commit((staging) => this.#copyFile(staging, file));
  }

  /** Loads the file as text, and casts it around the rows that the server refuses. */
  sift(file: string): Promise<Receipt> {
    return this.#commit(async (staging) => {
      const { columns } = this.#load;
      const names = columns.map(({ name }) => name);
      const texts = names.map((name) => `${quoteIdentifier(name)} text`);
      await this.#session.run(`create temporary table penstock_text (${texts.join(', ')}) on commit drop`);
      const rows = await this.#copyFile('penstock_text', file);
      const asTexts = names.map((name): Column => ({ name, type: { kind: 'text' }, nullable: true }));
      const sieve = new Sieve(this.#session, 'penstock_text', asTexts, this.#attempt);
      const casts = await checkedCasts(this.#session, columns);
      const values = casts.map(({ value }) => value).join(', ');
      const guards = casts.flatMap(({ guard }) => guard ?? []);
      const insert = `insert into ${staging} (${nameList(names)}) select ${values} from penstock_text as staged`;
      await sieve.applyAround({
        apply: (range) => this.#session.run([`${insert} where ${range}`, ...guards].join(' and ')),
        judge: judgeInput,
        blame: (_error, row) => blameCast(this.#session, casts, `penstock_text as staged where ${row}`),
      });
      return rows - sieve.rejected;
    });
  }

  #copyFile(table: string, file: string): Promise<number> {
    const bytes = createReadStream(file, { highWaterMark: READ_BYTES });
    return this.#session.copyIn(`copy ${table} from stdin (${COPY_CSV})`, bytes);
  }

  /** The rows and the ledger's row commit together, and the ledger's primary key lets one attempt win. */
  async #commit(write: (staging: string) => Promise<number>): Promise<Receipt> {
    const session = this.#session;
    const { split } = this.#attempt;
    const staging = qualified(this.#place.staging);
    const ledger = new Ledger(session, this.#place, this.#load.key);
    await beginAttempt(session, this.#attempt, `stage ${split}`);
    await session
      .run(`lock table ${staging}, ${qualified(this.#place.ledger)} in row exclusive mode; ${PLAIN_MONEY}`)
      .catch((error) => Promise.reject(hasCode(error, UNDEFINED_TABLE, '3F000') ? stagingLost(this.#place) : error));
    const receipt = await this.#attempt.account(await write(staging));
    if (await ledger.claim(split, receipt)) {
      await session.run('commit');
      return receipt;
    }
    await session.run('rollback');
    return (await ledger.read<Receipt>(split)) ?? Promise.reject(stagingLost(this.#place));
  }
}
