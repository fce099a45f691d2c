import { randomInt } from 'node:crypto';
import { EventEmitter } from 'node:events';
import type { Socket } from 'node:net';
import { crc32 } from 'node:zlib';
import type { Connection } from 'mysql2';
import { Failure } from '../../../definitions/failure';
import { type Bytes, bytesAt } from '../../bulk/bytes';
import type { Packet } from '../binary/blocks';
import { MysqlFailure } from '../errors';
import { EVENTS, eventAt, type LogEvent } from './events';

export interface DumpStart {
  readonly filename: string;
  readonly offset: number;
}

/** The driver feeds packets to a command until that gives true. Its own command for this fails on any file name. */
interface Driver {
  readonly stream: Socket;
  sequenceId: number;
  addCommand(command: {
    execute(packet?: Packet & { isError(): boolean; asError(encoding: string): Error }): boolean;
  }): void;
}

const HEARTBEAT_NANOS = 1e9;
const SILENCE_MILLIS = 60_000;

/**
 * The server ends a reader when another comes with the same UUID, so each has its own. It adds no checksum to the
 * first event, and after that does as each file's format event says.
 */
export const BEFORE_DUMP = `set ${[
  ...['master', 'source'].map(
    (name) => `@${name}_binlog_checksum = 'NONE', @${name}_heartbeat_period = ${HEARTBEAT_NANOS}`,
  ),
  '@slave_uuid = uuid(), @replica_uuid = @slave_uuid',
]}`;

const BINLOG_DUMP = 0x12;
const EVENT_MARK = 0;
const CHECKSUM_BYTES = 4;
/** These hold no value and no name, and checking each small event is a large part of the work. */
const UNCHECKED: readonly number[] = [EVENTS.gtid, EVENTS.anonymousGtid, EVENTS.xid];
const MOST_WAITING_BYTES = 1024 * 1024;

/**
 * The log's events as a replica gets them. Libraries for this make an object of each row, take the names of columns
 * from today's catalog, and skip compressed transactions. So the driver only frames the packets.
 */
export class Dump {
  readonly #socket: Socket;
  readonly #place: string;
  #events: LogEvent[] = [];
  #waitingBytes = 0;
  #bytes: Bytes | undefined;
  #hasChecksums = false;
  #failure: unknown;
  #wake: (() => void) | undefined;
  #silentMillis = 0;

  constructor(connection: Connection, place: string, start: DumpStart) {
    const driver = connection as unknown as Driver;
    this.#socket = driver.stream;
    this.#place = place;
    const execute: Parameters<Driver['addCommand']>[0]['execute'] = (packet) => {
      if (!packet) {
        driver.sequenceId = 1;
        this.#socket.write(requestOf(start));
      } else if (packet.buffer[packet.offset] === EVENT_MARK) {
        this.#add(packet.buffer, packet.offset + 1, packet.end);
      } else {
        const ended = new Error('the server stopped sending its binary log');
        this.#fail(new MysqlFailure(place, packet.isError() ? packet.asError('utf8') : ended));
      }
      return false;
    };
    driver.addCommand(Object.assign(new EventEmitter(), { execute }));
  }

  /** Those that have come, or none after so long. */
  async take(millis: number): Promise<LogEvent[]> {
    if (this.#events.length === 0 && !this.#failure) {
      const { promise, resolve } = Promise.withResolvers<void>();
      const timer = setTimeout(resolve, millis);
      this.#wake = resolve;
      await promise;
      clearTimeout(timer);
    }
    const events = this.#events;
    this.#silentMillis = events.length > 0 ? 0 : this.#silentMillis + millis;
    if (this.#silentMillis > SILENCE_MILLIS) {
      this.#fail(new Failure('transient', `${this.#place}: the server has sent no heartbeat for a minute`));
    }
    if (this.#failure) {
      throw this.#failure;
    }
    this.#events = [];
    this.#waitingBytes = 0;
    this.#socket.resume();
    return events;
  }

  #add(buffer: Buffer, start: number, end: number): void {
    const bytes = buffer === this.#bytes?.buffer ? this.#bytes : bytesAt(buffer);
    this.#bytes = bytes;
    const type = buffer[start + 4] as number;
    if (type === EVENTS.format) {
      this.#hasChecksums = buffer[end - CHECKSUM_BYTES - 1] === 1;
    }
    const bodyEnd = this.#hasChecksums ? end - CHECKSUM_BYTES : end;
    if (this.#hasChecksums && !UNCHECKED.includes(type) && !fitsChecksum(bytes, start, bodyEnd)) {
      const way = 'Check the file with mysqlbinlog --verify-binlog-checksum';
      this.#fail(new Failure('failed', `${this.#place}: an event of the binary log fails its checksum. ${way}`));
    }
    this.#events.push(eventAt(bytes, start, bodyEnd));
    this.#waitingBytes += end - start;
    if (this.#waitingBytes > MOST_WAITING_BYTES) {
      this.#socket.pause();
    }
    this.#notify();
  }

  #fail(failure: Failure): void {
    this.#failure ??= failure;
    this.#notify();
  }

  #notify(): void {
    this.#wake?.();
    this.#wake = undefined;
  }
}

/** A packet of the command, the place, no flags, the reader's server id, and the file. */
function requestOf({ filename, offset }: DumpStart): Buffer {
  const packet = Buffer.concat([Buffer.alloc(15), Buffer.from(filename)]);
  packet.writeUInt32LE(packet.length - 4, 0);
  packet.writeUInt8(BINLOG_DUMP, 4);
  packet.writeUInt32LE(offset, 5);
  packet.writeUInt32LE(randomInt(2 ** 30, 2 ** 31), 11);
  return packet;
}

function fitsChecksum({ buffer, view }: Bytes, start: number, end: number): boolean {
  return crc32(new Uint8Array(buffer.buffer, buffer.byteOffset + start, end - start)) === view.getUint32(end, true);
}
