/** A place in a buffer, which moves on as values are read or written. */
export interface Bytes {
  readonly buffer: Buffer;
  readonly view: DataView;
  at: number;
}

/** Up to here a loop is quicker than the call into native code. */
const SHORT_BYTES = 96;

export function bytesAt(buffer: Buffer, at = 0): Bytes {
  return { buffer, view: new DataView(buffer.buffer, buffer.byteOffset, buffer.length), at };
}

/** The same, or a larger copy, with room for so many bytes more. */
export function withRoom(bytes: Bytes, room: number): Bytes {
  return bytes.at + room <= bytes.buffer.length ? bytes : enlarged(bytes, room);
}

function enlarged({ buffer, at }: Bytes, room: number): Bytes {
  const larger = Buffer.allocUnsafe(Math.ceil(1.25 * room) + 2 * at);
  return bytesAt(larger, buffer.copy(larger, 0, 0, at));
}

export function copyBytes(from: Bytes, to: Bytes, length: number): void {
  if (length > SHORT_BYTES) {
    to.buffer.set(from.buffer.subarray(from.at, from.at + length), to.at);
  } else {
    let done = 0;
    for (; done + 4 <= length; done += 4) {
      to.view.setInt32(to.at + done, from.view.getInt32(from.at + done, true), true);
    }
    for (; done < length; done++) {
      to.view.setUint8(to.at + done, from.view.getUint8(from.at + done));
    }
  }
  from.at += length;
  to.at += length;
}
