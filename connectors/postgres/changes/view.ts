import { setTimeout as sleep } from 'node:timers/promises';
import type { ChangeBatch } from '../../changes/batch';
import type { SourceTable } from '../../contract';
import type { Database } from '../database';
import { qualified } from '../words';
import { visibilityIn } from './positions';
import { POLL_MILLIS } from './slot';

export interface View extends NonNullable<ChangeBatch['snapshot']> {
  sees(transaction: number): boolean;
}

/**
 * A snapshot that stays open until it is released. The log has a commit a moment before other sessions see it, so it is
 * taken once it sees these transactions. Without the locks, a rewrite of a table would hide its rows.
 */
export function openView(
  database: Database,
  tables: readonly SourceTable[],
  transactions: readonly number[],
  signal: AbortSignal,
): Promise<View> {
  const { promise: view, resolve, reject } = Promise.withResolvers<View>();
  const released = Promise.withResolvers<void>();
  const release = (): Promise<void> => {
    released.resolve();
    return ended;
  };
  const ended = database
    .use({ signal }, async (session) => {
      for (;;) {
        const [row] = await session.rows<{ id: string; text: string }>(`begin isolation level repeatable read read only;
          lock table ${tables.map(qualified).join(', ')} in access share mode;
          select pg_export_snapshot() as id, pg_current_snapshot()::text as text`);
        const sees = visibilityIn(row?.text ?? '');
        const isComplete = transactions.every(sees);
        if (isComplete) {
          resolve({ id: row?.id ?? '', sees, release });
          await session.while(() => released.promise);
        }
        await session.run('rollback');
        if (isComplete) {
          return;
        }
        await sleep(POLL_MILLIS);
      }
    })
    .catch(reject);
  return view;
}
