import type { Load, Part, Receipt } from '../contract';

/** What a sink stages a part as. */
export function partOf(load: Load, { kind, key }: Part): Load {
  const columns = load.columns.filter(({ name }) => kind === 'corrected' || load.keyColumns.includes(name));
  return { ...load, key, columns, part: kind, mode: 'upsert', creates: false };
}

/** The receipts of one kind of part, or without a kind, those of the load's own rows. */
export function receiptsOf(receipts: readonly Receipt[], kind?: Part['kind']): Receipt[] {
  return receipts.filter(({ part }) => part?.kind === kind);
}
