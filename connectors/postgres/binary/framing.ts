/** Binary COPY opens with its signature and two empty 32-bit fields. */
export const OPENING = Buffer.concat([Buffer.from('PGCOPY\n\xff\r\n\0', 'latin1'), Buffer.alloc(8)]);

/** A row is its 16-bit count of values, then each value after its 32-bit length. */
export const NULL_LENGTH = -1;

/** Stands for the count of a row after the last. */
export const CLOSING = Buffer.from([0xff, 0xff]);
