import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Gauge, OpenWriter } from '../contract';
import type { Gauged } from '../sql/source/window';
import { isView } from './catalog';
import { ER, hasErrno, tolerating } from './errors';
import type { Session } from './session';
import { sqlValue } from './words';

interface Connection {
  id: number;
  user: string;
  state: string | null;
  mayWrite: number | null;
}

interface Transaction {
  id: string;
  /** 0 for a prepared XA transaction that has left its connection. */
  connection: number;
  isWriter: number;
  isMarked: number | null;
}

/** InnoDB renews its list of transactions only once nobody has read it for 0.1 s. */
const QUIET_MILLIS = 105;
const MOST_LOOKS = 40;
const TURN = "'penstock innodb_trx'";
const TURN_SECONDS = 10;
/** A transaction that has not begun to write has a made-up id above this. */
const LAST_ID = 2 ** 48 - 1;

const WRITING = sqlValue('\\b(insert|update|delete|replace|load|call)[\\s`"/]');
/** A statement in such a state may not have asked for all its tables yet. */
const OPENING = /^(?:starting|init|checking permissions|opening tables|waiting for .*(?:lock|flush)|)$/i;
const RECEIVING = /\b(?:source|master)\b/i;

const BLIND = {
  denied: 'the user may not see open transactions. Grant it PROCESS',
  replica: "a replica or read-only server cannot see its primary's open transactions. Read the primary",
  stale:
    'another client reads information_schema.innodb_trx so often that MySQL never renews it. ' +
    'Have that client pause for more than 0.1 s',
};

/**
 * A statement reads the clock as it starts, which may be long before InnoDB knows of it. So statements are looked at
 * first and transactions last, and a writer that goes from the one to the other in between is not missed.
 */
export async function openWriters(session: Session, subject: Gauged): ReturnType<Gauge['openWriters']> {
  const connections = await session.rows<Connection>(
    `select id as id, user as user, state as state,
       coalesce(regexp_like(info, ${WRITING}, 'i'), command in ('Query', 'Execute')) as mayWrite
     from information_schema.processlist where id <> connection_id()`,
  );
  const isReceiving = connections.some(({ user, state }) => user === 'system user' && RECEIVING.test(state ?? ''));
  if (isReceiving || (await session.value('select @@read_only or @@innodb_read_only'))) {
    return { blind: BLIND.replica };
  }
  const elsewhere = await writersElsewhere(session, subject);
  const transactions = await freshTransactions(session).catch((error) =>
    hasErrno(error, ER.needsPrivilege) ? BLIND.denied : Promise.reject(error),
  );
  if (typeof transactions === 'string') {
    return { blind: transactions };
  }
  const users = new Map(connections.map(({ id, user }) => [id, ` of user ${user}`]));
  const whoIs = (id: number): string => `connection ${id}${users.get(id) ?? ''}`;
  const statementOf = (id: number): string => `statement ${id}`;
  const running = connections.filter(({ mayWrite }) => mayWrite);
  const opening = new Set(running.filter(({ state }) => OPENING.test(state ?? '')).map(({ id }) => id));
  const matters = (id: number): boolean => opening.has(id) || !elsewhere.has(id);
  const writers = transactions.filter(({ isWriter }) => isWriter);
  return [
    ...writers
      .filter(({ connection }) => matters(connection))
      .map(
        ({ id, connection }): OpenWriter => ({
          id: `transaction ${id}`,
          formerly: [statementOf(connection)],
          isRenamed: connection === 0,
          who: connection ? whoIs(connection) : `transaction ${id}, which has no connection (see XA RECOVER)`,
        }),
      ),
    ...running
      .filter(({ id }) => matters(id) && !writers.some(({ connection }) => connection === id))
      .map(({ id }) => ({ id: statementOf(id), who: whoIs(id) })),
  ];
}

/** The connections that are seen to write only to other tables. There are none where the server does not show locks. */
async function writersElsewhere(session: Session, { selection: { table }, described }: Gauged): Promise<Set<number>> {
  const isThis = `lower(object_schema) = lower(${sqlValue(table.schema)}) and lower(object_name) = lower(${sqlValue(table.name)})`;
  const query = `
    select processlist_id as id
    from performance_schema.metadata_locks join performance_schema.threads on thread_id = owner_thread_id
    where object_type = 'TABLE' and lock_type <> 'SHARED_READ' group by processlist_id having not max(${isThis})`;
  const found =
    described && !(await isView(session, table))
      ? await session.rows<{ id: number }>(query).catch(tolerating(ER.tableDenied, ER.columnDenied))
      : [];
  return new Set(found?.map(({ id }) => id));
}

/**
 * The list is fresh if it shows the very statement that reads it. Penstock's sessions take turns, since each look would
 * keep the list stale for the others. Gives the reason where it stays so.
 */
async function freshTransactions(session: Session): Promise<Transaction[] | string> {
  await session.run(`do get_lock(${TURN}, ${TURN_SECONDS})`);
  await session.run('start transaction with consistent snapshot');
  try {
    for (let look = 0; look < MOST_LOOKS; look++) {
      const transactions = await session.rows<Transaction>(
        `select trx_mysql_thread_id = connection_id() and instr(trx_query, '${randomUUID()}') > 0 as isMarked,
           cast(trx_id as char) as id, trx_mysql_thread_id as connection, trx_id between 1 and ${LAST_ID} as isWriter
         from information_schema.innodb_trx`,
      );
      if (transactions.some(({ isMarked }) => isMarked)) {
        return transactions.filter(({ isMarked }) => !isMarked);
      }
      await sleep(QUIET_MILLIS * (1 + Math.random() * Math.min(look, 1)));
    }
    return BLIND.stale;
  } finally {
    await session.run('rollback');
    await session.run(`do release_lock(${TURN})`);
  }
}
