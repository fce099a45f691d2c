import { createZstdDecompress, zstdDecompressSync } from 'node:zlib';
import { type Bytes, bytesAt } from '../../bulk/bytes';
import { littleEndian } from './values/printed';

export const EVENTS = {
  ...{ query: 2, rotate: 4, format: 15, xid: 16, loadQuery: 18, tableMap: 19, incident: 26, heartbeat: 27 },
  ...{ insertV1: 23, updateV1: 24, deleteV1: 25, insert: 30, update: 31, delete: 32, gtid: 33, anonymousGtid: 34 },
  ...{ xaPrepare: 38, partialUpdate: 39, payload: 40, heartbeatV2: 41, taggedGtid: 42 },
} as const;

/** The server's stop, what goes with a statement, and what only replicas need. */
const WITHOUT_CHANGES = new Set([3, 5, 9, 11, 13, 14, 17, 28, 29, 35, 36, 37]);
const IGNORABLE_FLAG = 0x80;

export const HEADER_BYTES = 19;

/** Where an event's body stands, without its checksum. Many events share one buffer. */
export interface LogEvent {
  readonly type: number;
  readonly bytes: Bytes;
  readonly start: number;
  readonly end: number;
}

export function eventAt(bytes: Bytes, at: number, end: number): LogEvent {
  return { type: bytes.buffer[at + 4] as number, bytes, start: at + HEADER_BYTES, end };
}

export function secondsOf({ bytes, start }: LogEvent): number {
  return bytes.view.getUint32(start - HEADER_BYTES, true);
}

/** The lower 32 bits of where the event ends in its file, or 0 for one that the server has made up for the reader. */
export function endOf({ bytes, start }: LogEvent): number {
  return bytes.view.getUint32(start - 6, true);
}

export function flagsOf({ bytes, start }: LogEvent): number {
  return bytes.view.getUint16(start - 2, true);
}

export function isIgnorable(event: LogEvent): boolean {
  return WITHOUT_CHANGES.has(event.type) || (flagsOf(event) & IGNORABLE_FLAG) !== 0;
}

/** Of a table map, or of rows. */
export function tableIdOf({ bytes, start }: LogEvent): number {
  return littleEndian(bytes.buffer, start, 6);
}

/** From the event that begins a transaction, in microseconds. That of a tagged GTID is given to the second. */
export function commitTimeOf(event: LogEvent): number {
  const { buffer } = event.bytes;
  const at = event.start + 42;
  return event.type === EVENTS.taggedGtid || at + 7 > event.end
    ? secondsOf(event) * 1e6
    : littleEndian(buffer, at, 6) + ((buffer[at + 6] as number) & 0x7f) * 2 ** 48;
}

/** A number whose first byte may say that it has two, three or eight more. */
export function takeNumber(from: Bytes): number {
  const first = from.buffer[from.at++] as number;
  const length = first < 0xfc ? 0 : first === 0xfc ? 2 : first === 0xfd ? 3 : 8;
  from.at += length;
  return length === 0 ? first : littleEndian(from.buffer, from.at - length, length);
}

const PAYLOAD_FIELDS = { end: 0, compression: 2, size: 3 };
const ZSTD = 0;
const CHUNK_BYTES = 1024 * 1024;

/** The events in a compressed transaction, some at a time, since they may not fit in memory together. */
export async function* unpack(payload: LogEvent): AsyncIterable<LogEvent[]> {
  const from: Bytes = { ...payload.bytes, at: payload.start };
  const fields = new Map<number, number>();
  for (let field = takeNumber(from); field !== PAYLOAD_FIELDS.end; field = takeNumber(from)) {
    const end = takeNumber(from) + from.at;
    fields.set(field, takeNumber(from));
    from.at = end;
  }
  const packed = from.buffer.subarray(from.at, payload.end);
  const inflate = (): Iterable<Buffer> | AsyncIterable<Buffer> =>
    (fields.get(PAYLOAD_FIELDS.size) ?? 0) <= CHUNK_BYTES
      ? [zstdDecompressSync(packed)]
      : createZstdDecompress({ chunkSize: CHUNK_BYTES }).end(packed);
  let [parts, held, needed]: [Buffer[], number, number] = [[], 0, HEADER_BYTES];
  for await (const chunk of fields.get(PAYLOAD_FIELDS.compression) === ZSTD ? inflate() : [packed]) {
    parts.push(chunk);
    held += chunk.length;
    if (held >= needed) {
      const bytes = bytesAt(Buffer.concat(parts));
      const sizeAt = (at: number): number =>
        at + HEADER_BYTES > held ? HEADER_BYTES : bytes.view.getUint32(at + 9, true);
      const events: LogEvent[] = [];
      let at = 0;
      for (needed = sizeAt(at); at + needed <= held; needed = sizeAt(at)) {
        events.push(eventAt(bytes, at, at + needed));
        at += needed;
      }
      [parts, held] = [[bytes.buffer.subarray(at)], held - at];
      yield events;
    }
  }
}
