import { closest, distance } from 'fastest-levenshtein';

const MOST_LISTED = 12;

/** The sentence that follows "unknown name": the nearest known one, or else the known ones. Starts with a space. */
export function suggest(name: string, known: readonly string[]): string {
  if (known.length === 0) {
    return '';
  }
  const folded = known.map((candidate) => candidate.toLowerCase());
  const typed = name.toLowerCase().slice(0, 200);
  const nearest = closest(typed, folded);
  const spelled = known[folded.indexOf(nearest)];
  if (distance(typed, nearest) <= Math.max(2, typed.length / 2)) {
    return ` Did you mean "${spelled}"?`;
  }
  return known.length <= MOST_LISTED ? ` Known: ${known.join(', ')}.` : ` The nearest is "${spelled}".`;
}
