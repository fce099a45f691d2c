import type { Bytes } from '../../bulk/bytes';
import { type ChangeBatch, type ChangeRows, OPERATIONS } from '../../changes/batch';
import type { FollowedTable } from '../../contract';
import { positionAt, visibilityIn } from './positions';
import { isPrintedExactly } from './spelling';
import { type Places, Tuple } from './tuple';

const [BEGIN, COMMIT, RELATION, INSERT, UPDATE, DELETE, TRUNCATE, NEW] = Buffer.from('BCRIUDTN');
/** The OIDs of bool, the numbers, the dates and times, and uuid. */
const PLAIN_TYPES = new Set([16, 20, 21, 23, 700, 701, 1700, 1082, 1083, 1114, 1184, 2950]);
/** From 1970 to PostgreSQL's 2000. */
const EPOCH_MICROS = 946_684_800_000_000;

export interface DecodedTable extends FollowedTable {
  readonly oid: number;
}

/** A table as the log had it at some point. */
interface Layout extends Places {
  readonly index: number;
  /** Whether a transaction is one that the table has already. */
  has(position: string, id: number): boolean;
}

/** Reads the messages of pgoutput, version 1. Values go from the socket's buffer to the batch's as they are. */
export class Decoder {
  isInTransaction = false;
  /** The ids of the transactions that have given the batch a change. */
  transactions: number[] = [];
  /** By a table's index, its partitions whose first changes the batch has. */
  readonly partitions = new Map<number, number[]>();
  readonly #tables: readonly DecodedTable[];
  /** No first copy has seen a transaction from here on. */
  readonly #viewsUntil: string;
  readonly #layouts = new Map<number, Layout>();
  readonly #old = new Tuple();
  readonly #new = new Tuple();
  /** The table that was described last in this transaction. The server describes a partition right after its table. */
  #described: number | undefined;
  #position = '';
  #id = 0;

  constructor(tables: readonly DecodedTable[], viewsUntil: string) {
    this.#tables = tables;
    this.#viewsUntil = viewsUntil;
  }

  /** The id of the transaction that a message begins, if it begins one. */
  static begunBy({ view }: Bytes, at: number): number | undefined {
    return view.getUint8(at) === BEGIN ? view.getUint32(at + 17) : undefined;
  }

  decode(bytes: Bytes, start: number, batch: ChangeBatch): void {
    const { view } = bytes;
    const kind = view.getUint8(start);
    const at = start + 1;
    if (kind === INSERT || kind === UPDATE || kind === DELETE) {
      const layout = this.#wanted(view.getUint32(at));
      this.#described = undefined;
      if (layout) {
        this.#change(kind, bytes, at + 4, layout, batch.tables[layout.index] as ChangeRows);
      }
    } else if (kind === BEGIN) {
      this.isInTransaction = true;
      this.#described = undefined;
      this.#position = positionAt(view, at);
      this.#id = view.getUint32(at + 16);
      batch.begin(this.#position, view.getInt32(at + 8) * 2 ** 32 + view.getUint32(at + 12) + EPOCH_MICROS);
    } else if (kind === COMMIT) {
      this.isInTransaction = false;
      batch.reach(positionAt(view, at + 9));
    } else if (kind === RELATION) {
      this.#describe(bytes, at);
    } else if (kind === TRUNCATE) {
      for (let count = view.getInt32(at), next = at + 5; count > 0; count--, next += 4) {
        batch.tables[this.#wanted(view.getUint32(next))?.index ?? -1]?.truncate();
      }
    }
  }

  #wanted(oid: number): Layout | undefined {
    const layout = this.#layouts.get(oid);
    if (!layout || layout.has(this.#position, this.#id)) {
      return undefined;
    }
    if (this.transactions.at(-1) !== this.#id) {
      this.transactions.push(this.#id);
    }
    return layout;
  }

  #describe({ view, buffer }: Bytes, from: number): void {
    const oid = view.getUint32(from);
    const index = this.#tables.findIndex((table) => table.oid === oid);
    const table = this.#tables[index];
    const parent = table ? undefined : this.#wanted(this.#described ?? 0);
    this.#described = table?.oid;
    if (parent) {
      this.partitions.set(parent.index, [...(this.partitions.get(parent.index) ?? []), oid]);
    }
    if (!table) {
      return;
    }
    const afterText = (at: number): number => buffer.indexOf(0, at) + 1;
    const names: string[] = [];
    const identity: string[] = [];
    const plain: string[] = [];
    const counted = afterText(afterText(from + 4)) + 1;
    for (let count = view.getInt16(counted), at = counted + 2; count > 0; count--) {
      const end = afterText(at + 1);
      names.push(buffer.toString('utf8', at + 1, end - 1));
      identity.push(...(view.getUint8(at) & 1 ? names.slice(-1) : []));
      plain.push(...(PLAIN_TYPES.has(view.getUint32(end)) ? names.slice(-1) : []));
      at = end + 8;
    }
    const views = table.views.map(visibilityIn);
    const until = views.length > 0 ? this.#viewsUntil : '';
    this.#layouts.set(oid, {
      index,
      places: Int32Array.from(table.columns, (column) => (isPrintedExactly(column) ? names.indexOf(column.name) : -1)),
      isPlain: table.columns.map(({ name }) => plain.includes(name)),
      keyPlaces: table.key.map((name) => (identity.includes(name) ? names.indexOf(name) : -1)),
      has: (position, id) => position < table.position.text || (position < until && views.every((sees) => sees(id))),
    });
  }

  #change(kind: number, bytes: Bytes, from: number, layout: Layout, rows: ChangeRows): void {
    const { view } = bytes;
    if (layout.keyPlaces.includes(-1)) {
      rows.recopy = 'the log has changes of it without the columns of its key';
      return;
    }
    // The old row comes with a delete, and with an update only where the key changes or the whole row is logged.
    const old = view.getUint8(from) === NEW ? undefined : this.#old;
    const at = old ? old.read(view, from + 1) : from;
    if (kind !== DELETE) {
      this.#new.read(view, at + 1);
    }
    if (old && kind !== DELETE) {
      this.#new.fillFrom(old);
    }
    const deletes = old && (kind === DELETE || layout.keyPlaces.some((place) => this.#new.differs(old, bytes, place)));
    if (deletes) {
      old.addTo(rows, bytes, layout, true);
      rows.end(OPERATIONS.delete);
    }
    if (kind !== DELETE) {
      this.#new.addTo(rows, bytes, layout, false);
      rows.end(kind === INSERT || deletes ? OPERATIONS.insert : OPERATIONS.update);
    }
  }
}
