import { formatCount } from '../../cli/output';

/** Sums of hashes, which do not depend on the order of the rows. */
export interface Checksums {
  readonly rows: number;
  /** Of whole rows. */
  readonly whole: string;
  readonly columns: Readonly<Record<string, string>>;
}

const MOST_NAMES = 4;

/** A sum for each column costs more, so it is taken only to name the columns that differ. */
export async function findChanges(compare: (byColumn: boolean) => Promise<string[]>): Promise<string[]> {
  return (await compare(false)).length > 0 ? compare(true) : [];
}

export function changedValues(expected: Checksums, found: Checksums): string[] {
  if (found.rows !== expected.rows) {
    return [`${formatCount(found.rows)} rows in place of ${formatCount(expected.rows)}`];
  }
  if (found.whole === expected.whole) {
    return [];
  }
  const changed = Object.keys(expected.columns).filter((name) => found.columns[name] !== expected.columns[name]);
  return [changed.length > 0 ? `other values in ${listNames(changed)}` : 'values moved between rows'];
}

/** Columns that the source lacks are a tool's own bookkeeping, and are ignored. */
export function changedTypes(
  expected: Readonly<Record<string, string>>,
  found: Readonly<Record<string, string>>,
): string[] {
  const changes = new Map<string, string[]>();
  for (const [name, type] of Object.entries(expected)) {
    if (found[name] !== type) {
      const from = found[name] === 'text' ? type.replace(/^varchar\(\d+\)/, 'varchar(n)') : type;
      const change = `${from} to ${found[name] ?? 'nothing'}`.toLowerCase();
      changes.set(change, [...(changes.get(change) ?? []), name]);
    }
  }
  return [...changes].map(([change, names]) => `${change} (${listNames(names)})`);
}

function listNames(names: readonly string[]): string {
  const more = names.length > MOST_NAMES ? ` and ${names.length - MOST_NAMES} more` : '';
  return names.slice(0, MOST_NAMES).join(', ') + more;
}
