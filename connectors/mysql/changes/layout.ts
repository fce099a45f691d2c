import { Types } from 'mysql2';
import type { Column } from '../../columns';
import { membersOf, type Spelling, spellingOf, typed } from '../types';
import { LOG_TYPES, type MappedColumn } from './table-map';

/** A column, with its type as SHOW COLUMNS spells it. One that DDL has declared may lack its collation. */
export type Slot = { readonly name: string; readonly type: string };

/** The columns that a table has at some place in the log, in their order. */
export type Layout = readonly Slot[];

const INTEGERS = ['tinyint', 'smallint', 'mediumint', 'int', 'bigint'];
const LONG_BYTES = { tiny: 2 ** 8 - 1, '': 2 ** 16 - 1, medium: 2 ** 24 - 1, long: 2 ** 32 - 1 };
const USUAL_SIZES: Readonly<Record<string, number>> = { decimal: 10, char: 1, binary: 1, bit: 1, vector: 2048 };

const MAPPED_TYPES: Readonly<Record<string, number>> = {
  ...{ tinyint: Types.TINY, smallint: Types.SHORT, mediumint: Types.INT24, int: Types.LONG, bigint: Types.LONGLONG },
  ...{ decimal: Types.NEWDECIMAL, float: Types.FLOAT, double: Types.DOUBLE, bit: Types.BIT, year: Types.YEAR },
  ...{ char: Types.STRING, binary: Types.STRING, varchar: Types.VARCHAR, varbinary: Types.VARCHAR },
  ...{ date: Types.DATE, enum: Types.ENUM, set: Types.SET, json: Types.JSON, ...LOG_TYPES },
};

export function slotOf({ name, native }: Column): Slot {
  return { name, type: native?.name ?? '' };
}

export function isSameName(one: string, other: string): boolean {
  return one.toLowerCase() === other.toLowerCase();
}

export function hasSameNames(one: Layout, other: Layout): boolean {
  return one.length === other.length && one.every(({ name }, index) => isSameName(name, other[index]?.name ?? ''));
}

export function collationOf(type: string): string | undefined {
  return / collate (\w+)$/.exec(type)?.[1];
}

export function fitsMap(layout: Layout, mapped: readonly MappedColumn[]): boolean {
  const fits = ({ name, type }: Slot, index: number): boolean => {
    const { base } = spellingOf(typed(type));
    const expected = MAPPED_TYPES[base] ?? (/(?:text|blob)$/.test(base) ? Types.BLOB : Types.GEOMETRY);
    return expected === mapped[index]?.type && isSameName(name, mapped[index].name ?? name);
  };
  return layout.length === mapped.length && layout.every(fits);
}

/** Whether every value of one type is sure to read the same once its column has the other. */
export function keepsValues(from: string, to: string): boolean {
  if (from === to) {
    return true;
  }
  const [old, next] = [spellingOf(typed(from)), spellingOf(typed(to))];
  const [oldSet, nextSet] = [from, to].map((type) => collationOf(type)?.split('_')[0]);
  if (oldSet && nextSet && oldSet !== nextSet && !(oldSet === 'utf8mb3' && nextSet === 'utf8mb4')) {
    return false;
  }
  if (INTEGERS.includes(old.base)) {
    const growth = INTEGERS.indexOf(next.base) - INTEGERS.indexOf(old.base);
    return isUnsigned(old) === isUnsigned(next) ? growth >= 0 : isUnsigned(old) && growth > 0;
  }
  if (familyOf(old) !== familyOf(next) || (old.scale ?? 0) !== (next.scale ?? 0)) {
    return false;
  }
  if (old.base === 'enum' || old.base === 'set') {
    const members = membersOf(typed(to));
    return membersOf(typed(from)).every((member, index) => member === members[index]);
  }
  // BINARY is padded to its size, FLOAT is rounded to it, and BIT(1) is a boolean.
  return ['binary', 'float', 'double', 'bit'].includes(old.base)
    ? sizeOf(old) === sizeOf(next)
    : sizeOf(old) <= sizeOf(next);
}

function isUnsigned({ rest }: Spelling): boolean {
  return /\bunsigned\b/.test(rest);
}

function familyOf({ base }: Spelling): string {
  return base.replace(/^(?:varchar|\w*text)$/, 'text').replace(/^(?:varbinary|\w*blob)$/, 'blob');
}

function sizeOf({ base, size }: Spelling): number {
  const [, prefix] = /^(\w*)(?:text|blob)$/.exec(base) ?? [];
  return size ?? LONG_BYTES[prefix as keyof typeof LONG_BYTES] ?? USUAL_SIZES[base] ?? 0;
}
