import type { Source } from '../rig/source';

const remembered = new WeakMap<Source, Map<string, Promise<unknown>>>();

/** A source never changes, so each of its checksums is worked out once. */
export function remember<Value>(source: Source, key: string, workOut: () => Promise<Value>): Promise<Value> {
  const values = remembered.get(source) ?? new Map<string, Promise<unknown>>();
  remembered.set(source, values);
  if (!values.has(key)) {
    values.set(key, workOut());
  }
  return values.get(key) as Promise<Value>;
}
