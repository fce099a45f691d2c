import type { Position } from '../../contract';
import type { Layout } from './layout';

/** A file of the log by its number, and a place in it. */
export interface Place {
  readonly file: number;
  readonly offset: number;
}

/** What tells a log from another with the same numbers: its server, and the second in which one of its files began. */
export type Origin = { readonly server: string; readonly file: number; readonly begunAt: number };

/** A table as it stands at a position. */
export type Detail = {
  readonly origin: Origin;
  readonly layout: Layout;
  /** The names of columns that it has had. */
  readonly dropped: readonly string[];
  /** The XA transactions that are prepared, and whether each has changed the table. */
  readonly prepared: Readonly<Record<string, boolean>>;
  /** Whether the first copy is sure to have seen any that `prepared` lacks. */
  readonly knowsPrepared: boolean;
  /** A mirror may show transactions up to this position already. */
  readonly shownUntil?: string;
};

export function detailOf({ detail }: Position): Detail | undefined {
  return (detail ?? undefined) as Detail | undefined;
}

export function textOf({ file, offset }: Place): string {
  return `${String(file).padStart(10, '0')}:${String(offset).padStart(12, '0')}`;
}

/** Also takes a file's name, as in `binlog.000012:4711`. */
export function parsePlace(typed: string): Place | undefined {
  const [, file, offset] = /^(?:.*\.)?(\d{1,10}):(\d{1,12})$/.exec(typed.trim()) ?? [];
  return file && Number(offset) >= FIRST_OFFSET ? { file: Number(file), offset: Number(offset) } : undefined;
}

export function placeOf(text: string): Place {
  return parsePlace(text) as Place;
}

export function numberOfFile(name: string): number {
  return Number(name.slice(name.lastIndexOf('.') + 1));
}

/** A file begins with a mark of four bytes. */
export const FIRST_OFFSET = 4;
