import { SqlFailure } from '../../connectors/sql/failure';
import { Failure } from '../../definitions/failure';
import type { ColumnProcessing } from '../../definitions/processing/columns';
import type { ReaderParameters } from '../../definitions/task';
import { namesBehind, type Output, type Transform, WITHHELD } from '../values/transform';

/** For a `catch` around any query of a masked table: a server's message about a value quotes it. */
export function withoutClearValues({ hidden }: Pick<Transform, 'hidden'>): (error: unknown) => never {
  return (error) => {
    const isAboutNoValue = error instanceof SqlFailure && error.category === undefined;
    if (!hidden || !(error instanceof Failure) || error.kind === 'startOver' || isAboutNoValue) {
      throw error;
    }
    const [words, quoted] =
      error instanceof SqlFailure ? [error.reason, /["'].*["']/s] : [error.message, /(?<!\w)'.*'/s];
    throw new Failure(error.kind, error.message.replace(words, words.replace(quoted, WITHHELD)));
  };
}

/** For a `catch` around the look at masked files. In one that lacks its header, the names are the values of a row. */
export function withoutHeaderValues(
  { path }: ReaderParameters,
  { masking = [] }: ColumnProcessing,
): (error: unknown) => never {
  const known = masking.map(({ column }) => column);
  return (error) => {
    if (path === undefined || known.length === 0 || !(error instanceof Failure)) {
      throw error;
    }
    const hidden = (quoted: string, name: string): string => (known.includes(name) ? quoted : WITHHELD);
    throw new Failure(error.kind, error.message.replace(/(?<=(?:column|named) )"(.*?)"(?=[,. ])/gs, hidden));
  };
}

/** The target's columns that get a hidden input as it is, as one does that a masked column is computed from. */
export function clearOutputsOf(transform: Transform): string[] {
  const { hidden = [], derived = [], outputs } = transform;
  const clear = hidden.filter((name) => !derived.some((each) => each.mask && each.name === name));
  const isAsItIs = ({ from }: Output): boolean => !('formula' in from) || from.formula.kind === 'column';
  return outputs.flatMap((output) =>
    isAsItIs(output) && namesBehind(transform, output).some((name) => clear.includes(name)) ? output.target.name : [],
  );
}
