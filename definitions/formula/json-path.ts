import { FormulaError } from './syntax';

const STEP = /\.([^.[\]"'*\s][^.[\]*]*)|\[(-?\d{1,9})\]|\."([^"]+)"|\["([^"]+)"\]|\['([^']+)'\]/gy;

/** Keys and indexes. The `$.` at its start may be left out. Throws a `FormulaError` at `position`. */
export function parseJsonPath(written: string, position: number): (string | number)[] {
  const path = written.trim().replace(/^\$(?=[.[]|$)|^(?=[^.[])/, (dollar) => (dollar ? '' : '.'));
  const steps = [...path.matchAll(STEP)];
  const rest = path.slice(steps.reduce((length, [step]) => length + step.length, 0));
  if (rest !== '') {
    throw new FormulaError(
      `the JSON path cannot go on with "${rest.slice(0, 20)}". It names one value, as $.items[0].price and $["a.b"] do.`,
      position,
    );
  }
  return steps.map(([, key, index, ...quoted]) => key ?? quoted.find(Boolean) ?? Number(index));
}
