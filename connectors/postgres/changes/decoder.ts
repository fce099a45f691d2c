import type { Bytes } from '../../bulk/bytes';
import { type ChangeBatch, type ChangeRows, OPERATIONS, type Operation } from '../../changes/batch';
import type { FollowedTable } from '../../contract';
import { positionAt, visibilityIn } from './positions';
import { isPrintedExactly } from './spelling';

const [BEGIN, COMMIT, RELATION, INSERT, UPDATE, DELETE, TRUNCATE, NEW, TEXT, UNCHANGED] = Buffer.from('BCRIUDTNtu');
/** In the place of a value's length. */
const [IS_NULL, IS_UNCHANGED] = [-1, -2];
const MOST_COLUMNS = 1664;
/** From 1970 to PostgreSQL's 2000. */
const EPOCH_MICROS = 946_684_800_000_000;

export interface DecodedTable extends FollowedTable {
  readonly oid: number;
}

/** A table as the log had it at some point. */
interface Layout {
  readonly index: number;
  /** For each followed column its place in a row, or -1. */
  readonly places: Int32Array;
  readonly keyPlaces: readonly number[];
  /** Whether a transaction is one that the table has already. */
  has(position: string, id: number): boolean;
}

/** Where each value of a row stands in its message. */
class Tuple {
  readonly starts = new Int32Array(MOST_COLUMNS);
  readonly lengths = new Int32Array(MOST_COLUMNS);

  /** Gives the place after it. */
  read(view: DataView, from: number): number {
    const { starts, lengths } = this;
    const count = view.getInt16(from);
    let at = from + 2;
    for (let place = 0; place < count; place++) {
      const kind = view.getUint8(at++);
      if (kind === TEXT) {
        const length = view.getInt32(at);
        starts[place] = at + 4;
        lengths[place] = length;
        at += 4 + length;
      } else {
        lengths[place] = kind === UNCHANGED ? IS_UNCHANGED : IS_NULL;
      }
    }
    return at;
  }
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
    const counted = afterText(afterText(from + 4)) + 1;
    for (let count = view.getInt16(counted), at = counted + 2; count > 0; count--) {
      const end = afterText(at + 1);
      names.push(buffer.toString('utf8', at + 1, end - 1));
      identity.push(...(view.getUint8(at) & 1 ? names.slice(-1) : []));
      at = end + 8;
    }
    const views = table.views.map(visibilityIn);
    const until = views.length > 0 ? this.#viewsUntil : '';
    this.#layouts.set(oid, {
      index,
      places: Int32Array.from(table.columns, (column) => (isPrintedExactly(column) ? names.indexOf(column.name) : -1)),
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
    if (kind === DELETE) {
      this.#addOld(bytes, layout, rows);
      return;
    }
    this.#new.read(view, at + 1);
    const changesKey = old !== undefined && layout.keyPlaces.some((place) => this.#differs(bytes, place));
    if (changesKey) {
      this.#addOld(bytes, layout, rows);
    }
    this.#addNew(bytes, layout, rows, old, kind === INSERT || changesKey ? OPERATIONS.insert : OPERATIONS.update);
  }

  #differs({ buffer }: Bytes, place: number): boolean {
    const [start, length] = [this.#new.starts[place] as number, this.#new.lengths[place] as number];
    const [oldStart, oldLength] = [this.#old.starts[place] as number, this.#old.lengths[place] as number];
    if (length < 0 || length !== oldLength) {
      return length !== IS_UNCHANGED && length !== oldLength;
    }
    return buffer.compare(buffer, oldStart, oldStart + length, start, start + length) !== 0;
  }

  #addOld(bytes: Bytes, { places }: Layout, rows: ChangeRows): void {
    const { starts, lengths } = this.#old;
    for (let index = 0; index < places.length; index++) {
      const place = places[index] as number;
      if (place >= 0 && (lengths[place] as number) >= 0) {
        bytes.at = starts[place] as number;
        rows.add(index, bytes, lengths[place] as number);
      } else {
        rows.addNull(index);
      }
    }
    rows.end(OPERATIONS.delete);
  }

  #addNew(bytes: Bytes, { places }: Layout, rows: ChangeRows, old: Tuple | undefined, operation: Operation): void {
    const { starts, lengths } = this.#new;
    for (let index = 0; index < places.length; index++) {
      const place = places[index] as number;
      const length = place < 0 ? undefined : (lengths[place] as number);
      if (length === undefined) {
        rows.addUnknown(index);
      } else if (length >= 0) {
        bytes.at = starts[place] as number;
        rows.add(index, bytes, length);
      } else if (length === IS_NULL) {
        rows.addNull(index);
      } else if (old && (old.lengths[place] as number) >= 0) {
        bytes.at = old.starts[place] as number;
        rows.add(index, bytes, old.lengths[place] as number);
      } else {
        rows.addUnchanged(index);
      }
    }
    rows.end(operation);
  }
}
