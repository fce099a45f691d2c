import { sql } from 'kysely';
import { type Database, lock } from './tables';

export interface LeaseRequest {
  /** A retry has the holder of the attempt before it, and takes that attempt's lease over. */
  readonly holder: string;
  /** Names this one lease. */
  readonly token: string;
  readonly resources: readonly string[];
  readonly millis: number;
  /** What requests that yield must leave free while this one waits, and for a moment after it. */
  readonly claim?: ReadonlyMap<string, number> | undefined;
  readonly yields?: boolean;
  /** How much to take of each resource, given how much others hold. Nothing means that the holder must wait. */
  choose(held: ReadonlyMap<string, number>): ReadonlyMap<string, number> | undefined;
}

/** Longer than the pause between two tries, and between two steps of a run. */
const CLAIM_MILLIS = 2000;

/** Shares out what all workers compete for: turns on a target, and connections to a data source. */
export class Leases {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Takes all or nothing. */
  tryAcquire({ holder, token, resources, millis, claim, yields, choose }: LeaseRequest): Promise<boolean> {
    return this.#database.transaction().execute(async (transaction) => {
      await lock(transaction);
      const now = Date.now();
      await transaction
        .deleteFrom('leases')
        .where((where) => where('holder', '=', holder).or('expires_at', '<', now))
        .execute();
      const rows = await transaction
        .selectFrom('leases')
        .select(['resource', sql<number>`sum(amount)`.as('amount')])
        .where('resource', 'in', resources)
        .groupBy('resource')
        .execute();
      const held = new Map(rows.map(({ resource, amount }) => [resource, amount]));
      const claims = transaction.selectFrom('lease_claims').selectAll().where('expires_at', '>', now);
      for (const { resource, amount } of yields ? await claims.execute() : []) {
        held.set(resource, (held.get(resource) ?? 0) + amount);
      }
      await stake(transaction, claim);
      const amounts = choose(held);
      if (amounts) {
        const leases = [...amounts].map(([resource, amount]) => ({ resource, amount, holder, token }));
        await transaction
          .insertInto('leases')
          .values(leases.map((lease) => ({ ...lease, expires_at: now + millis })))
          .execute();
      }
      return amounts !== undefined;
    });
  }

  async holderOf(resource: string): Promise<string | undefined> {
    const query = this.#database.selectFrom('leases').select('holder').where('resource', '=', resource);
    return (await query.where('expires_at', '>=', Date.now()).executeTakeFirst())?.holder;
  }

  /** Whether the lease is still held. One that expired is, as long as nobody has asked for a lease since. */
  async renew(token: string, millis: number): Promise<boolean> {
    const update = this.#database.updateTable('leases').set({ expires_at: Date.now() + millis });
    return (await update.where('token', '=', token).executeTakeFirstOrThrow()).numUpdatedRows > 0n;
  }

  async release(token: string, claim?: LeaseRequest['claim']): Promise<void> {
    await stake(this.#database, claim);
    await this.#database.deleteFrom('leases').where('token', '=', token).execute();
  }

  /** For when every holder is known to be dead. */
  async releaseAll(): Promise<void> {
    await this.#database.deleteFrom('leases').execute();
  }
}

async function stake(database: Database, claim: LeaseRequest['claim']): Promise<void> {
  const now = Date.now();
  const largest = sql<number>`case when lease_claims.expires_at > ${now} and lease_claims.amount > excluded.amount
    then lease_claims.amount else excluded.amount end`;
  for (const [resource, amount] of claim ?? []) {
    await database
      .insertInto('lease_claims')
      .values({ resource, amount, expires_at: now + CLAIM_MILLIS })
      .onConflict((conflict) =>
        conflict.column('resource').doUpdateSet({ amount: largest, expires_at: now + CLAIM_MILLIS }),
      )
      .execute();
  }
}
