import { literal } from './sql';

/** How a source spells its values. Formats are in the style of `dd/MM/yyyy HH:mm:ss`. */
export interface Spelling {
  readonly dateFormat?: string | undefined;
  readonly timestampFormat?: string | undefined;
  readonly decimalSeparator?: '.' | ',' | undefined;
}

export function isUsualSpelling({ dateFormat, timestampFormat, decimalSeparator }: Spelling): boolean {
  return !dateFormat && !timestampFormat && decimalSeparator !== ',';
}

const SPACES = ' \t\r\n\u00a0\u3000';

export function trimmed(text: string): string {
  return `trim(${text}, ${literal(SPACES)})`;
}

/** As `trimmed`, and several times as fast where most values have nothing to trim. `text` is repeated. */
export function trimmedIfNeeded(text: string): string {
  const ends = [...SPACES].flatMap((space) => [
    `prefix(${text}, ${literal(space)})`,
    `suffix(${text}, ${literal(space)})`,
  ]);
  return `if(${ends.join(' OR ')}, ${trimmed(text)}, ${text})`;
}

export function matches(text: string, pattern: string): string {
  return `regexp_full_match(${text}, ${literal(pattern)})`;
}

/** Replaces the first match. */
export function rewritten(text: string, pattern: string, replacement: string): string {
  return `regexp_replace(${text}, ${literal(pattern)}, ${literal(replacement)})`;
}

/** A struct of the pattern's groups. One that took no part is `''`, and so are all where the text does not match. */
export function groups(text: string, pattern: string, names: readonly string[]): string {
  return `regexp_extract(${text}, ${literal(`^(?:${pattern})$`)}, [${names.map(literal).join(', ')}])`;
}

/** Lambdas are named by their depth, so that the same conversion gives the same SQL and is computed once. */
let depth = 0;

/**
 * Computes `value` once for use in several places of one expression. DuckDB shares no work between the branches of a
 * CASE, and a lambda is the only way to name a value that is computed just for the rows which reach a branch. DuckDB
 * sets a lambda up anew for each chunk that has such a row, so plainly bad values should be turned away before it.
 */
export function using(value: string, body: (name: string) => string): string {
  const name = `x${depth++}`;
  try {
    return `list_transform([${value}], lambda ${name}: ${body(name)})[1]`;
  } finally {
    depth--;
  }
}
