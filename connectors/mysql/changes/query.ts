import { decode, encodingExists } from 'iconv-lite';
import * as driver from 'mysql2';
import { EVENTS, flagsOf, type LogEvent } from './events';

/** A statement in the log, with what its session had set. */
export interface Query {
  readonly text: string;
  /** The one in use. */
  readonly database: string;
  readonly sqlMode: number;
  readonly usesTemporaryTable: boolean;
  /** Those that it has written to, through views and triggers too. Absent where the log does not name them. */
  readonly written: readonly string[] | undefined;
}

export const SQL_MODES = { noBackslashEscapes: 1 << 20, strict: (1 << 21) | (1 << 22) };

const VARIABLES = { sqlMode: 1, timeZone: 5, catalog: 6, charsets: 4, invoker: 11, written: 12 };
/** By its code, the length of each variable that has a fixed one and can precede `written`. */
const VARIABLE_BYTES: Readonly<Record<number, number>> = { 0: 4, 1: 8, 3: 4, 4: 6, 7: 2, 8: 2, 9: 8, 10: 4 };
const TOO_MANY_DATABASES = 254;
const TEMPORARY_FLAG = 4;
const HEAD_BYTES = 13;
/** Where the driver's name for a character set would misread the name of a table. */
const ENCODINGS: Readonly<Record<string, string>> = { latin1: 'windows1252', binary: 'utf8', cesu8: 'utf8' };
const BEGIN = Buffer.from('\0BEGIN');

const { CharsetToEncoding } = driver as unknown as { CharsetToEncoding: readonly string[] };

/** Most transactions hold no other statement. */
export function isBegin(event: LogEvent): boolean {
  const { buffer } = event.bytes;
  const start = textStart(event) - 1;
  return event.end - start === BEGIN.length && BEGIN.every((byte, index) => buffer[start + index] === byte);
}

export function queryOf(event: LogEvent): Query {
  const { buffer } = event.bytes;
  const start = textStart(event);
  const databaseStart = start - 1 - (buffer[event.start + 8] as number);
  let [sqlMode, encoding] = [0, 'utf8'];
  let written: string[] | undefined;
  for (let at = variablesStart(event); at < databaseStart;) {
    const code = buffer[at++] as number;
    if (code === VARIABLES.sqlMode) {
      sqlMode = buffer.readUInt32LE(at);
    } else if (code === VARIABLES.charsets) {
      encoding = CharsetToEncoding[buffer.readUInt16LE(at)] ?? encoding;
    } else if (code === VARIABLES.written && buffer[at] !== TOO_MANY_DATABASES) {
      written = buffer.toString('utf8', at + 1, databaseStart).split('\0', buffer[at]);
    }
    const afterText = (place: number): number => place + 1 + (buffer[place] as number);
    if (code === VARIABLES.timeZone || code === VARIABLES.catalog) {
      at = afterText(at);
    } else {
      at = code === VARIABLES.invoker ? afterText(afterText(at)) : at + (VARIABLE_BYTES[code] ?? Infinity);
    }
  }
  const bytes = buffer.subarray(start, event.end);
  return {
    text: decode(bytes, ENCODINGS[encoding] ?? (encodingExists(encoding) ? encoding : 'utf8')),
    database: buffer.toString('utf8', databaseStart, start - 1),
    usesTemporaryTable: (flagsOf(event) & TEMPORARY_FLAG) !== 0,
    ...{ sqlMode, written },
  };
}

function variablesStart({ type, start }: LogEvent): number {
  return start + (type === EVENTS.loadQuery ? 2 * HEAD_BYTES : HEAD_BYTES);
}

function textStart(event: LogEvent): number {
  const { view } = event.bytes;
  return variablesStart(event) + view.getUint16(event.start + 11, true) + view.getUint8(event.start + 8) + 1;
}
