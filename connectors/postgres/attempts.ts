import { sqlValue } from '../../definitions/sql-template';
import type { Attempt } from '../contract';
import type { Session } from './session';

/**
 * A frozen worker keeps its transaction and its locks for as long as it likes. So every transaction carries the name
 * of its attempt, and a retry ends the sessions of the attempts before it.
 */
export async function beginAttempt(
  session: Session,
  attempt: Attempt,
  step: string,
  begin = 'begin',
  ...statements: string[]
): Promise<void> {
  await endAttempts(session, attempt, step);
  const naming = `set local application_name = ${sqlValue(attemptName(attempt, step))}`;
  await session.run([begin, naming, ...statements].join('; '));
}

export function attemptName({ key, attempt }: Attempt, step: string): string {
  return `penstock ${key} ${step} #${attempt}`;
}

export async function endAttempts(session: Session, { key, attempt }: Attempt, step: string): Promise<void> {
  if (attempt > 1) {
    await endSessions(session, `${key} ${step}`, attempt);
  }
}

/** Ends this role's sessions whose attempt's name starts with these words. */
export async function endSessions(session: Session, words: string, beforeAttempt = 2 ** 31 - 1): Promise<void> {
  await session.run(
    `select pg_terminate_backend(pid) from pg_stat_activity
     where starts_with(application_name, $1) and usename = session_user and pid <> pg_backend_pid()
       and substring(application_name from '#(\\d+)$')::bigint < $2`,
    [`penstock ${words} `, beforeAttempt],
  );
}
