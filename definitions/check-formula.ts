import { formulaNames } from './formula/bind';
import { parseFormula } from './formula/parse';
import { FormulaError } from './formula/syntax';
import { referenceProblem, type TextProblem, type Visible, variableProblem } from './references';
import { isClock } from './time-variables';

interface Names {
  /** Whether a name may be a column, which only the source can tell. */
  readonly columns?: boolean;
  /** The one name that stands for a value, in the place of columns. */
  readonly only?: string;
}

export function formulaProblems(
  text: string,
  visible: Visible | undefined,
  { columns, only }: Names = {},
): TextProblem[] {
  const at = (message: string | undefined, offset: number): TextProblem[] =>
    message === undefined ? [] : [{ message: `character ${offset + 1} of the formula: ${message}`, offset }];
  const way = only
    ? `A rule knows its column as \${${only}}`
    : 'Put text in quotes, and write a parameter as {{pipeline.parameters.NAME}}';
  const nameProblem = (name: string): string | undefined =>
    columns || name.toLowerCase() === only || isClock(name) || variableProblem(name, []) === undefined
      ? undefined
      : `"${name}" is not a time variable. ${way}`;
  try {
    const { references, names } = formulaNames(parseFormula(text));
    return [
      ...references.flatMap((reference) => at(referenceProblem(reference.text, visible), reference.position)),
      ...names.flatMap(({ name, position }) => at(nameProblem(name), position)),
    ];
  } catch (error) {
    if (error instanceof FormulaError) {
      return at(error.message, error.position);
    }
    throw error;
  }
}
