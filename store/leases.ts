import { sql } from 'kysely';
import type { Database } from './tables';

export interface LeaseRequest {
  /** A retry has the holder of the attempt before it, and takes that attempt's lease over. */
  readonly holder: string;
  /** Names this one lease. */
  readonly token: string;
  readonly resources: readonly string[];
  readonly millis: number;
  /** How much to take of each resource, given how much others hold. Nothing means that the holder must wait. */
  choose(held: ReadonlyMap<string, number>): ReadonlyMap<string, number> | undefined;
}

/** Shares out what all workers compete for: turns on a target, and connections to a data source. */
export class Leases {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Takes all or nothing. */
  tryAcquire({ holder, token, resources, millis, choose }: LeaseRequest): Promise<boolean> {
    return this.#database.transaction().execute(async (transaction) => {
      await transaction.updateTable('lease_lock').set({ changes: sql`changes + 1` }).execute();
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
      const amounts = choose(new Map(rows.map(({ resource, amount }) => [resource, amount])));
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

  /** Whether the lease is still held. One that expired is, as long as nobody has asked for a lease since. */
  async renew(token: string, millis: number): Promise<boolean> {
    const update = this.#database.updateTable('leases').set({ expires_at: Date.now() + millis });
    return (await update.where('token', '=', token).executeTakeFirstOrThrow()).numUpdatedRows > 0n;
  }

  async release(token: string): Promise<void> {
    await this.#database.deleteFrom('leases').where('token', '=', token).execute();
  }

  /** For when every holder is known to be dead. */
  async releaseAll(): Promise<void> {
    await this.#database.deleteFrom('leases').execute();
  }
}
