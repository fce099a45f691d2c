import { isDeepStrictEqual } from 'node:util';
import { Types } from 'mysql2';
import { type ChangeRows, OPERATIONS } from '../../changes/batch';
import type { FollowedTable } from '../../contract';
import { typed } from '../types';
import type { Effect, TableEffect } from './ddl';
import { collationOf, fitsMap, hasSameNames, isSameName, keepsValues, type Layout, type Slot, slotOf } from './layout';
import { type Detail, detailOf, type Origin } from './position';
import type { Settings } from './prerequisites';
import { RowReader } from './rows';
import type { MappedColumn } from './table-map';
import type { Charsets } from './values/charsets';
import { formatOf } from './values/formats';

const UNSEEN_DDL = 'its columns have changed in a way that the binary log does not show';

/**
 * One table as a feed passes through the log. The log has no names of columns, so they are kept with the position and
 * altered by the DDL that passes. Every table map must fit them, and so must the catalog once the feed is that far.
 */
export class Follower {
  readonly index: number;
  readonly followed: FollowedTable;
  /** Whether the feed has come to the table's position. */
  hasBegun = false;
  /** Why the table must be copied again. */
  recopy: string | undefined;
  /** As `Detail` has them. */
  readonly prepared: Map<string, boolean>;
  readonly knowsPrepared: boolean;
  shownUntil: string;
  readonly #settings: Settings;
  #layout: Layout;
  #dropped: readonly string[];
  /** The catalog's columns, until the feed has come to where they hold. */
  #present: { readonly layout: Layout; readonly at: string } | undefined;
  /** A position that people have set has no columns, so those of the catalog stand in. */
  readonly #isAssumed: boolean;
  /** Whether the columns at the position may be others than the catalog's. */
  readonly #differs: boolean;
  #isScout = false;

  constructor(index: number, followed: FollowedTable, present: { layout: Layout; at: string }, settings: Settings) {
    const detail = detailOf(followed.position);
    this.index = index;
    this.followed = followed;
    this.prepared = new Map(Object.entries(detail?.prepared ?? {}));
    this.knowsPrepared = detail?.knowsPrepared ?? false;
    this.shownUntil = detail?.shownUntil ?? '';
    this.#settings = settings;
    this.#layout = detail?.layout ?? present.layout;
    this.#dropped = detail?.dropped ?? [];
    this.#present = present;
    this.#isAssumed = !detail;
    this.#differs = !isDeepStrictEqual(detail?.layout, present.layout);
  }

  /** The next position that it must hear of. */
  get awaited(): string | undefined {
    return this.hasBegun ? this.#present?.at : this.followed.position.text;
  }

  /** Not while the batch's rows could turn out to have been misread, or would take a mirror back in time. */
  mayStopAt(position: string): boolean {
    return this.recopy !== undefined || (position >= this.shownUntil && !(this.#present && this.#differs));
  }

  /** One that goes ahead from here, and gives each change as its key alone. */
  scout(text: string, origin: Origin): Follower {
    const detail: Detail = { ...this.detail(origin), prepared: {}, knowsPrepared: true };
    const followed = { ...this.followed, position: { text, detail } };
    const scout = new Follower(this.index, followed, { layout: this.#layout, at: text }, this.#settings);
    scout.#isScout = true;
    return scout;
  }

  reach(position: string): void {
    this.hasBegun = position >= this.followed.position.text;
    if (this.hasBegun && this.#present && position >= this.#present.at) {
      const { layout } = this.#present;
      const retyped = this.#layout.find(({ type }, index) => !keepsValues(type, layout[index]?.type ?? ''));
      this.recopy ??= hasSameNames(this.#layout, layout) ? retyped && newType(retyped) : UNSEEN_DDL;
      this.#layout = layout;
      this.#present = undefined;
    }
  }

  detail(origin: Origin): Detail {
    const { knowsPrepared, shownUntil } = this;
    const prepared = Object.fromEntries(this.prepared);
    return { origin, layout: this.#layout, dropped: this.#dropped, prepared, knowsPrepared, shownUntil };
  }

  /** Whether it is that table, or in that database. */
  is({ schema, name }: TableEffect['table']): boolean {
    const { table } = this.followed;
    const isSame = (one: string, other: string): boolean =>
      this.#settings.ignoresCase ? isSameName(one, other) : one === other;
    return isSame(table.schema, schema) && isSame(table.name, name ?? table.name);
  }

  readerOf(mapped: readonly MappedColumn[], charsets: Charsets): RowReader | undefined {
    const layout = this.#layout;
    const { columns, key } = this.followed;
    const formats = (fitsMap(layout, mapped) ? layout : []).flatMap(({ name, type }, index) => {
      const wanted = columns.find((column) => isSameName(column.name, name));
      const hasMembers = wanted && /^(?:enum|set)\(/.test(type);
      return formatOf(mapped[index] as MappedColumn, hasMembers ? wanted : typed(type), charsets) ?? [];
    });
    if (formats.length !== mapped.length) {
      this.recopy ??= UNSEEN_DDL;
      return undefined;
    }
    const wanted = columns.map(slotOf).map(({ name, type }) => {
      const source = layout.findIndex(
        (slot) => isSameName(slot.name, name) && (keepsValues(slot.type, type) || keepsValues(type, slot.type)),
      );
      const isKey = key.includes(name);
      return { source: source < 0 || (this.#isScout && !isKey) ? layout.length : source, isKey };
    });
    const jsonColumns = mapped.flatMap(({ type }, index) => (type === Types.JSON ? index : []));
    return new RowReader(formats, wanted, jsonColumns, this.#isScout ? OPERATIONS.update : OPERATIONS.delete);
  }

  /** Takes what one statement has done to the table. */
  alter(effects: readonly Effect[], rows: ChangeRows): void {
    // A statement drops columns before it adds any.
    for (const effect of effects.toSorted(
      (one, other) => Number(other.kind === 'drop') - Number(one.kind === 'drop'),
    )) {
      if (effect.kind === 'truncate') {
        rows.truncate();
      } else {
        this.recopy ??= this.#apply(effect);
      }
    }
  }

  /** Gives the reason to copy the table again, if there is one. */
  #apply(effect: Effect): string | undefined {
    if (effect.kind === 'recopy') {
      return effect.why;
    }
    if (!('name' in effect)) {
      return this.#settings.hidesCascades ? 'it got a foreign key whose cascades are not logged' : undefined;
    }
    const index = this.#layout.findIndex(({ name }) => isSameName(name, effect.name));
    const old = this.#layout[index];
    if ((this.#isAssumed && this.#present) || (old === undefined) !== (effect.kind === 'add')) {
      return 'its columns have changed since a position at which they are not known';
    }
    const others = this.#layout.filter((slot) => slot !== old);
    if (effect.kind === 'drop') {
      this.#layout = others;
      this.#dropped = [...this.#dropped, effect.name];
      return undefined;
    }
    const { name, type, after } = effect;
    if (old ? !keepsValues(old.type, type) : this.#dropped.some((dropped) => isSameName(dropped, name))) {
      return old ? newType(old) : `column "${name}" was dropped and added again`;
    }
    const before = after ? others.findIndex((slot) => isSameName(slot.name, after)) : -1;
    const collation = old && collationOf(old.type);
    const slot = { name, type: collation ? `${type} collate ${collation}` : type };
    this.#layout = others.toSpliced(after !== undefined ? before + 1 : old ? index : others.length, 0, slot);
    return after && before < 0 ? 'its columns were put in a new order' : undefined;
  }
}

function newType({ name }: Slot): string {
  return `column "${name}" has a new type`;
}
