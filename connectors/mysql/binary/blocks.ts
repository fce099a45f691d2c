import type { Socket } from 'node:net';
import { Readable } from 'node:stream';
import type { Connection, FieldPacket } from 'mysql2';
import { Failure } from '../../../definitions/failure';
import { LIMITS } from '../../../definitions/limits';
import { MysqlFailure } from '../errors';

/** Whole rows of the binary protocol. */
export interface Block {
  readonly buffer: Buffer;
  /** Where the bitmap of each row's NULLs stands. Its values follow that. */
  readonly rows: number[];
  size: number;
}

export interface Packet {
  readonly buffer: Buffer;
  readonly offset: number;
  readonly end: number;
}

/** The driver's command is a state machine. `execute` feeds it a packet, and gives whether it is done. */
interface Command {
  readonly next: unknown;
  readonly row: unknown;
  execute(packet: Packet | undefined, connection: unknown): boolean;
}

const ROW_MARK = 0;

/**
 * The rows of a prepared query as `Block`s. The driver would make an object of each row and a string of most values,
 * which costs more than all the rest of a load. So it gets every packet but the rows.
 */
export class Blocks extends Readable {
  /** Known before the first block. */
  fields: readonly FieldPacket[] = [];
  readonly #socket: Socket;
  #block: Block | undefined;

  constructor(connection: Connection & { stream: Socket }, place: string, sql: string) {
    // A block may be one very long row. The socket's own buffers keep the server busy.
    super({ objectMode: true, highWaterMark: 2 });
    this.#socket = connection.stream;
    const query = connection.execute(sql, (error) => {
      if (error) {
        this.destroy(new MysqlFailure(place, error));
      } else {
        this.#pass();
        this.push(null);
        this.#socket.resume();
      }
    });
    query.on('fields', (fields: FieldPacket[]) => {
      this.fields = fields;
    });
    const command = query as unknown as Command;
    const execute = command.execute.bind(command);
    command.execute = (packet, from) => {
      if (command.next !== command.row || packet?.buffer[packet.offset] !== ROW_MARK) {
        return execute(packet, from);
      }
      if (packet.end - packet.offset > LIMITS.rowBytes) {
        this.destroy(new Failure('permanent', `${place}: a row is longer than ${LIMITS.rowBytes / 1024 / 1024} MiB`));
      }
      this.#take(packet);
      return false;
    };
  }

  override _read(): void {
    this.#socket.resume();
  }

  #take({ buffer, offset, end }: Packet): void {
    if (buffer !== this.#block?.buffer) {
      this.#pass();
      this.#block = { buffer, rows: [], size: 0 };
    }
    this.#block.rows.push(offset + 1);
    this.#block.size += end - offset;
  }

  #pass(): void {
    if (this.#block && !this.push(this.#block)) {
      this.#socket.pause();
    }
  }
}
