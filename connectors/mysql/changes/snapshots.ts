import { randomUUID } from 'node:crypto';
import { Failure } from '../../../definitions/failure';
import type { Database } from '../database';
import type { Session } from '../session';
import { statusOf } from './server';
import { awaitLogged } from './visibility';

/** It shows every transaction before `from`, and none from `until` on. */
export interface Snapshot {
  readonly id: string;
  readonly from: string;
  readonly until: string;
  release(): Promise<void>;
}

/** No other connection can join a snapshot, so the reads of this process take turns on the one that holds it. */
const held = new Map<string, { readonly session: Session; lastRead: Promise<unknown> }>();

export function openSnapshot(database: Database, signal: AbortSignal): Promise<Snapshot> {
  const id = randomUUID();
  const released = Promise.withResolvers<void>();
  return new Promise((resolve, reject) => {
    const release = (): Promise<void> => {
      released.resolve();
      return holding;
    };
    const holding = database
      .use({ signal }, async (session) => {
        const { head: from } = await statusOf(session);
        await awaitLogged(session);
        await session.run('set session transaction isolation level repeatable read');
        await session.run('start transaction with consistent snapshot');
        held.set(id, { session, lastRead: Promise.resolve() });
        resolve({ id, from, until: (await statusOf(session)).head, release });
        await session.while(() => released.promise);
      })
      .catch(reject)
      .finally(() => held.delete(id));
  });
}

/** After a read has failed, every later one does. */
export function inSnapshot<Result>(id: string, read: (session: Session) => Promise<Result>): Promise<Result> {
  const snapshot = held.get(id);
  if (!snapshot) {
    return Promise.reject(new Failure('transient', 'the snapshot in which changed rows are read has been lost'));
  }
  const reading = snapshot.lastRead.then(() => read(snapshot.session));
  snapshot.lastRead = reading;
  return reading;
}
