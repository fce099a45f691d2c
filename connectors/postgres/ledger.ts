import { qualified } from './catalog';
import { unlessMissing } from './errors';
import type { Place } from './place';
import type { Session } from './session';

/** In the place of a split's index, for the row that says that the load is published. */
export const PUBLISHED = -1;

export function ledgerDdl({ ledger }: Place): string {
  return `create table if not exists ${qualified(ledger)} (
    load text not null, part integer not null, receipt jsonb not null,
    written_at timestamptz not null default now(), primary key (load, part))`;
}

/** One load's rows in the table that commits together with its data. */
export class Ledger {
  readonly #session: Session;
  readonly #table: string;
  readonly #key: string;

  constructor(session: Session, place: Place, key: string) {
    this.#session = session;
    this.#table = qualified(place.ledger);
    this.#key = key;
  }

  /** Gives nothing where there is no ledger. That fails a transaction, so one must look first. */
  read<Entry>(part: number): Promise<Entry | undefined> {
    const query = `select receipt from ${this.#table} where load = $1 and part = $2`;
    return this.#session.value<Entry>(query, [this.#key, part]).catch(unlessMissing);
  }

  /** Gives false where another attempt has committed this part. Waits for one that is about to. */
  async claim(part: number, entry: object): Promise<boolean> {
    const insert = `insert into ${this.#table} values ($1, $2, $3) on conflict do nothing returning true`;
    return (await this.#session.value(insert, [this.#key, part, JSON.stringify(entry)])) === true;
  }

  async forgetSplits(): Promise<void> {
    const remove = `delete from ${this.#table} where load = $1 and part <> $2`;
    await this.#session.run(remove, [this.#key, PUBLISHED]).catch(unlessMissing);
  }
}
