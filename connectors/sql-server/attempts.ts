import { Failure } from '../../definitions/failure';
import type { Attempt } from '../contract';
import { attemptName, type Step, type StepKind } from '../sql/dialect';
import { unlessRefused } from './errors';
import type { Session } from './session';
import { unicode } from './words';

/** How long a step waits for another attempt of its own load, which may be frozen where nobody may end it. */
export const WAIT_MILLIS = 20_000;

const bytesOf = (text: string): string => `0x${Buffer.from(text).toString('hex')}`;

export async function beginAttempt(session: Session, attempt: Attempt, step: Step): Promise<void> {
  await nameSession(session, attempt, step);
  await session.run('begin transaction');
}

/** Ends the earlier attempts at this step. The name is the session's `context_info`. */
export async function nameSession(session: Session, attempt: Attempt, step: Step): Promise<void> {
  if (attempt.attempt > 1) {
    await endNamed(session, `${attempt.key} ${step}`, attempt.attempt);
  }
  // A server's options may switch the counting of rows off for every session.
  await session.run(`set nocount off; set context_info ${bytesOf(attemptName(attempt, step))}`);
}

export function endSessions(session: Session, key: string, kind?: StepKind): Promise<void> {
  return endNamed(session, kind ? `${key} ${kind}` : key);
}

/** Ends this login's sessions whose name starts with these words, as far as the login may see and end them. */
async function endNamed(session: Session, words: string, beforeAttempt = Number.POSITIVE_INFINITY): Promise<void> {
  const named = (start: string): string =>
    `from sys.dm_exec_sessions where login_name = suser_sname() and session_id <> @@spid
       and substring(context_info, 1, ${start.length}) = ${bytesOf(start)}`;
  const others = await session
    .rows<{ id: number; name: string }>(`select session_id as id, context_info as name ${named(`penstock ${words} `)}`)
    .catch(unlessRefused);
  for (const other of others) {
    const [name = '', attempt] = /^.*#(\d+)/.exec(Buffer.from(other.name.slice(2), 'hex').toString()) ?? [];
    if (Number(attempt) < beforeAttempt) {
      // The server gives the id of a session that has ended to the next one at once.
      await session
        .run(`if exists (select 1 ${named(name)} and session_id = ${other.id}) kill ${other.id}`)
        .catch(unlessRefused);
    }
  }
}

/** Attempts that stage share this lock. One that publishes or discards has it alone. */
export async function lockLoad(session: Session, key: string, mode: 'Shared' | 'Exclusive'): Promise<void> {
  if (!(await lock(session, `load ${key}`, mode, WAIT_MILLIS))) {
    throw new Failure(
      'transient',
      `${session.place}: an earlier attempt at this load still holds its locks. If its worker is frozen, stop that ` +
        'worker, or grant this login VIEW SERVER STATE and ALTER ANY CONNECTION so that Penstock can end its session',
    );
  }
}

/** Takes an application lock until the transaction ends. Gives false once the time is up. */
export async function lock(session: Session, name: string, mode: string, millis = -1): Promise<boolean> {
  const result = await session.value(
    `declare @result int;
     exec @result = sp_getapplock @Resource = ${unicode(`penstock ${name}`.slice(0, 255))}, @LockMode = '${mode}',
       @LockOwner = 'Transaction', @LockTimeout = ${millis};
     select @result`,
  );
  return Number(result) >= 0;
}
