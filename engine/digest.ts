import { createHash } from 'node:crypto';

/** 64 bits that name a value. Short, since table names and session names carry it. */
export function digest(...parts: readonly unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('hex').slice(0, 16);
}
