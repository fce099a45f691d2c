import { type Bytes, bytesAt, copyBytes, withRoom } from '../../../bulk/bytes';

/** Adds the raw text of the value at `from.at`. Gives false where it cannot be sure of it. */
export type Print = (from: Bytes, length: number, to: Printed) => boolean;

const ZERO = 0x30;

/** The raw text of one value, as it is being written. */
export class Printed {
  bytes: Bytes = bytesAt(Buffer.allocUnsafe(1024));

  byte(value: number): this {
    const bytes = this.#room(1);
    bytes.buffer[bytes.at++] = value;
    return this;
  }

  ascii(text: string): this {
    const bytes = this.#room(text.length);
    for (let index = 0; index < text.length; index++) {
      bytes.buffer[bytes.at++] = text.charCodeAt(index);
    }
    return this;
  }

  /** A whole number from 0 to 2³¹ − 1, with zeros in front up to so many digits. */
  digits(value: number, least = 1): this {
    let count = least;
    for (let limit = POWERS[least] as number; value >= limit; limit *= 10) {
      count++;
    }
    const bytes = this.#room(count);
    const { buffer, at: start } = bytes;
    for (let at = start + count - 1, rest = value | 0; at >= start; at--) {
      const tens = (rest / 10) | 0;
      buffer[at] = ZERO + rest - 10 * tens;
      rest = tens;
    }
    bytes.at += count;
    return this;
  }

  /** A sign and two digits, of which dates and times are mostly made. */
  pair(sign: number, value: number): this {
    const bytes = this.#room(3);
    const tens = (value / 10) | 0;
    bytes.buffer[bytes.at] = sign;
    bytes.buffer[bytes.at + 1] = ZERO + tens;
    bytes.buffer[bytes.at + 2] = ZERO + value - 10 * tens;
    bytes.at += 3;
    return this;
  }

  copy(from: Bytes, length: number): this {
    copyBytes(from, this.#room(length), length);
    return this;
  }

  /** In UTF-8. */
  character(code: number): this {
    if (code < 0x80) {
      return this.byte(code);
    }
    const more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    this.byte(((0xff80 >> more) & 0xff) | (code >> (6 * more)));
    for (let shift = 6 * (more - 1); shift >= 0; shift -= 6) {
      this.byte(0x80 | ((code >> shift) & 0x3f));
    }
    return this;
  }

  #room(length: number): Bytes {
    this.bytes = withRoom(this.bytes, length);
    return this.bytes;
  }
}

const POWERS: readonly number[] = Array.from({ length: 10 }, (_, exponent) => 10 ** exponent);

/** Of up to six bytes. Buffer's own methods check their arguments at some cost. */
export function bigEndian(buffer: Buffer, at: number, length: number): number {
  let value = 0;
  for (let index = 0; index < length; index++) {
    value = value * 256 + (buffer[at + index] as number);
  }
  return value;
}

export function littleEndian(buffer: Buffer, at: number, length: number): number {
  let value = 0;
  for (let index = length - 1; index >= 0; index--) {
    value = value * 256 + (buffer[at + index] as number);
  }
  return value;
}
