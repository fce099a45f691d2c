import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../../../definitions/failure';
import { ER, tolerating } from '../errors';
import type { Session } from '../session';

// A commit is written to the log first, and shows to readers later: after a sync, and perhaps a replica's answer.

const COMMIT_SECONDS = 30;
const XA_SECONDS = 3;
const LOOK_MILLIS = 5;

/** Waits until every transaction that is in the log now can be seen. */
export async function awaitLogged(session: Session): Promise<void> {
  const unfinished = `${session.place}: commits that are in the binary log have not finished after ${COMMIT_SECONDS} s`;
  if (!(await awaitGone(COMMIT_SECONDS, () => ownedGtids(session)))) {
    throw new Failure('failed', `${unfinished}. Look whether a semisynchronous replica holds them up`);
  }
  if (!(await awaitGone(COMMIT_SECONDS, () => anonymousCommits(session)))) {
    const way = 'A busy server without GTIDs shows which are under way only to a user with the PROCESS privilege';
    throw new Failure('failed', `${unfinished}. ${way}`);
  }
}

/** Waits for the XA transactions that are prepared now, whose rows are in the log already. Gives whether all have ended. */
export async function awaitPrepared(session: Session): Promise<boolean> {
  const look = async (): Promise<string[]> =>
    (await session.rows<{ data: string }>('xa recover convert xid')).map(({ data }) => data);
  return (await awaitGone(XA_SECONDS, look).catch(tolerating(ER.needsPrivilege, ER.xaFailed))) ?? false;
}

/** A transaction owns its GTID from before it is logged until it can be seen. */
async function ownedGtids(session: Session): Promise<string[]> {
  const owned = String(await session.value('select @@global.gtid_owned'));
  return owned.split(/[,\s]+/).flatMap((ofServer) => {
    const [server, ...numbers] = ofServer.split(':');
    return numbers.map((number) => `${server}:${number}`);
  });
}

/** Those without a GTID are only counted, and on a busy server that count may never be 0. */
async function anonymousCommits(session: Session): Promise<string[]> {
  const [count] = await session.rows<{ Value: string }>(
    "show global status like 'Ongoing_anonymous_transaction_count'",
  );
  if (count?.Value === '0') {
    return [];
  }
  // It needs PROCESS, without which the list would lack other users' sessions.
  if (!(await session.run('show engine innodb mutex').catch(tolerating(ER.needsPrivilege)))) {
    return ['any'];
  }
  const sessions = await session.rows<{ Id: number; State: string | null }>('show processlist');
  return sessions.filter(({ State }) => /commit|semi-sync|query end/i.test(State ?? '')).map(({ Id }) => String(Id));
}

/** Waits until each of those that `look` gives at first has been missing once. Gives false if that takes too long. */
async function awaitGone(seconds: number, look: () => Promise<string[]>): Promise<boolean> {
  const deadline = Date.now() + seconds * 1000;
  let left = new Set(await look());
  while (left.size > 0 && Date.now() < deadline) {
    await sleep(LOOK_MILLIS);
    left = left.intersection(new Set(await look()));
  }
  return left.size === 0;
}
