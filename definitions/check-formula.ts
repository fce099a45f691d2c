import { formulaNames } from './formula/bind';
import { parseFormula } from './formula/parse';
import { FormulaError } from './formula/syntax';
import { referenceProblem, type TextProblem, type Visible, variableProblem } from './references';

/** Where there are `columns`, a name may be one of them, which only the source can tell. */
export function formulaProblems(text: string, visible: Visible | undefined, { columns = false } = {}): TextProblem[] {
  const at = (message: string | undefined, offset: number): TextProblem[] =>
    message === undefined ? [] : [{ message: `character ${offset + 1} of the formula: ${message}`, offset }];
  const nameProblem = (name: string): string | undefined =>
    columns || variableProblem(name, []) === undefined
      ? undefined
      : `"${name}" is not a time variable. Put text in quotes, and write a parameter as {{pipeline.parameters.NAME}}`;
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
