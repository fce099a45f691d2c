import { Failure } from '../../definitions/failure';

export interface Named {
  readonly name: string;
}

/** The entry of exactly this name; else, unless `strict`, the only one that differs from it in letter case alone. */
export function findByName<Entry extends Named>(
  entries: readonly Entry[],
  name: string,
  strict = false,
): Entry | undefined {
  const exact = entries.find((entry) => entry.name === name);
  if (exact || strict) {
    return exact;
  }
  const [found, other] = entries.filter((entry) => entry.name.toLowerCase() === name.toLowerCase());
  if (found && other) {
    throw new Failure('permanent', `"${name}" could be "${found.name}" or "${other.name}". Spell it as one of them`);
  }
  return found;
}

export function namesOf(entries: readonly Named[]): string[] {
  return entries.map(({ name }) => name);
}

export function quoted(names: readonly string[]): string {
  return names.map((name) => `"${name}"`).join(', ');
}

/** One sentence about these names, or none where there are none. */
export function sayOf(names: readonly string[], sentence: (list: string) => string): string[] {
  return names.length > 0 ? [sentence(quoted(names))] : [];
}
