/** A place in the WAL, as PostgreSQL writes it but with every digit, so that it sorts as text. */
export function positionAt(view: DataView, at: number): string {
  return `${half(view.getUint32(at))}/${half(view.getUint32(at + 4))}`;
}

export function parsePosition(text: string): string | undefined {
  const [, high, low] = /^([0-9a-f]{1,8})\/([0-9a-f]{1,8})$/i.exec(text.trim()) ?? [];
  return high && low ? `${half(Number.parseInt(high, 16))}/${half(Number.parseInt(low, 16))}` : undefined;
}

export function numberOf(position: string): bigint {
  return BigInt(`0x${position.replace('/', '')}`);
}

function half(value: number): string {
  return value.toString(16).toUpperCase().padStart(8, '0');
}

/** Whether a view, which is the text of `pg_current_snapshot()`, sees a committed transaction. The log has 32 bits of its id. */
export function visibilityIn(view: string): (id: number) => boolean {
  const [, next = 0, ...open] = view
    .split(/[:,]/)
    .filter(Boolean)
    .map((id) => Number(BigInt.asUintN(32, BigInt(id))));
  const hidden = new Set(open);
  return (id) => ((id - next) | 0) < 0 && !hidden.has(id);
}
