import { Failure } from '../../../definitions/failure';
import { sum } from '../../bulk/sum';
import type { ChangeBatch, ChangeRows } from '../../changes/batch';
import { effectsOf } from './ddl';
import { commitTimeOf, EVENTS, isIgnorable, type LogEvent, tableIdOf } from './events';
import type { Follower } from './follower';
import { isBegin, queryOf } from './query';
import { mappedTable } from './table-map';
import { Tokens } from './tokens';
import { type Mapped, Transaction } from './transaction';
import type { Charsets } from './values/charsets';

const XA = /^XA (START|END|COMMIT|ROLLBACK) (\S+)/;
/** Of what a transaction logs as a statement, these write no rows. */
const WRITES_NOTHING = /^\s*(?:savepoint|create|drop)\b/i;
const MOST_HELD_BYTES = 64 * 1024 * 1024;

/** Turns events into the changes of the followed tables. */
export class Interpreter {
  /** Absent between transactions. */
  transaction: Transaction | undefined;
  readonly #place: string;
  readonly #followers: readonly Follower[];
  readonly #charsets: Charsets;
  /** A table keeps its number until it is altered or the server stops. */
  readonly #maps = new Map<number, readonly Mapped[]>();
  readonly #prepared = new Map<string, Transaction>();

  constructor(place: string, followers: readonly Follower[], charsets: Charsets) {
    this.#place = place;
    this.#followers = followers;
    this.#charsets = charsets;
  }

  /** No transaction goes on in the next file, so one that is open was cut off by a crash. */
  beginFile(): void {
    this.#recopy(this.transaction?.changed ?? [], 'the binary log holds a part of a transaction');
    this.transaction = undefined;
    this.forgetTables();
  }

  forgetTables(): void {
    this.#maps.clear();
  }

  /** `position` is the last one between transactions. */
  take(event: LogEvent, batch: ChangeBatch, position: string): void {
    switch (event.type) {
      case EVENTS.gtid:
      case EVENTS.anonymousGtid:
      case EVENTS.taggedGtid:
        this.transaction = new Transaction(position, commitTimeOf(event));
        break;
      case EVENTS.query:
      case EVENTS.loadQuery:
        this.#takeQuery(event, this.#open(), batch);
        break;
      case EVENTS.tableMap:
        this.#takeMap(event);
        break;
      case EVENTS.insert:
      case EVENTS.update:
      case EVENTS.delete:
      case EVENTS.partialUpdate:
      case EVENTS.insertV1:
      case EVENTS.updateV1:
      case EVENTS.deleteV1:
        this.#takeRows(event, this.#open(), batch);
        break;
      case EVENTS.xid:
        this.transaction = undefined;
        break;
      case EVENTS.xaPrepare:
        this.#takePrepare(event, this.#open(), batch);
        break;
      case EVENTS.incident:
        this.#recopy(this.#begun(), 'the server has noted that its binary log lacks some changes');
        this.transaction = undefined;
        break;
      default:
        if (!isIgnorable(event)) {
          throw new Failure(
            'permanent',
            `${this.#place}: the binary log has an event of the unknown type ${event.type} after ${position}`,
          );
        }
    }
  }

  #open(): Transaction {
    if (!this.transaction) {
      const way = 'Set the cursor to where one begins, or reset it';
      throw new Failure(
        'permanent',
        `${this.#place}: the position lies within a transaction of the binary log. ${way}`,
      );
    }
    return this.transaction;
  }

  #takeMap(event: LogEvent): void {
    const id = tableIdOf(event);
    if (!this.#maps.has(id)) {
      const table = mappedTable(event);
      const followers = this.#begun().filter((follower) => follower.is(table));
      const mapped = followers.flatMap((follower) => {
        const reader = follower.readerOf(table.columns(), this.#charsets);
        return reader ? { follower, reader } : [];
      });
      this.#maps.set(id, mapped);
    }
  }

  #takeRows(event: LogEvent, transaction: Transaction, batch: ChangeBatch): void {
    for (const mapped of this.#maps.get(tableIdOf(event)) ?? []) {
      if (transaction.xid === undefined) {
        transaction.add(mapped, event, batch);
      } else {
        transaction.hold(
          mapped,
          event,
          MOST_HELD_BYTES - sum([...this.#prepared.values()].map(({ heldBytes }) => heldBytes)),
        );
      }
    }
  }

  #takeQuery(event: LogEvent, transaction: Transaction, batch: ChangeBatch): void {
    if (isBegin(event)) {
      transaction.isExplicit = true;
      return;
    }
    const query = queryOf(event);
    const [, step, xid = ''] = XA.exec(query.text) ?? [];
    if (step === 'START' || step === 'END') {
      transaction.isExplicit = true;
      transaction.xid = xid;
    } else if (step) {
      this.#settle(xid, step === 'COMMIT', transaction, batch);
    } else if (/^(?:COMMIT|ROLLBACK)\b/.test(query.text)) {
      // The server takes rows back out of the log, and keeps a rollback only beside statements.
      this.#recopy(query.text === 'COMMIT' ? [] : transaction.changed, 'rows in the binary log were rolled back');
      this.transaction = query.text.startsWith('ROLLBACK TO') ? transaction : undefined;
    } else if (!transaction.isExplicit) {
      this.#takeDdl(new Tokens(query), transaction, batch);
    } else if (!WRITES_NOTHING.test(query.text)) {
      const written = this.#begun().filter(
        (follower) => query.written?.some((schema) => follower.is({ schema })) ?? true,
      );
      this.#recopy(written, 'a session whose binlog_format is not ROW has written to its database');
    }
  }

  #takeDdl(statement: Tokens, transaction: Transaction, batch: ChangeBatch): void {
    const effects = effectsOf(statement);
    transaction.enter(batch);
    for (const follower of this.#begun()) {
      const own = effects.filter(({ table }) => follower.is(table)).map(({ effect }) => effect);
      follower.alter(own, batch.tables[follower.index] as ChangeRows);
    }
    this.forgetTables();
    this.transaction = undefined;
  }

  #takePrepare({ bytes, start }: LogEvent, transaction: Transaction, batch: ChangeBatch): void {
    const { xid = '' } = transaction;
    for (const follower of this.#begun()) {
      follower.prepared.set(xid, transaction.changed.has(follower));
    }
    this.#prepared.set(xid, transaction);
    this.transaction = undefined;
    const isOnePhase = bytes.buffer[start] !== 0;
    if (isOnePhase) {
      this.#settle(xid, true, transaction.again(), batch);
    }
  }

  #settle(xid: string, commits: boolean, outcome: Transaction, batch: ChangeBatch): void {
    const isAtHand = commits && this.#prepared.get(xid)?.release(batch, outcome);
    this.#prepared.delete(xid);
    for (const follower of this.#begun()) {
      const hasChanged = follower.prepared.get(xid);
      follower.prepared.delete(xid);
      if (commits && hasChanged && !isAtHand) {
        follower.recopy ??=
          'an XA transaction has committed that was very large, or prepared before reading last began';
      } else if (commits && hasChanged === undefined && !follower.knowsPrepared) {
        follower.recopy ??=
          'an XA transaction has committed that its first copy could not wait for, as it does with XA_RECOVER_ADMIN';
      }
    }
    this.transaction = undefined;
  }

  #begun(): Follower[] {
    return this.#followers.filter(({ hasBegun }) => hasBegun);
  }

  #recopy(followers: Iterable<Follower>, why: string): void {
    for (const follower of followers) {
      follower.recopy ??= why;
    }
  }
}
