import type { Spelling } from '../../connectors/bulk/spelling';
import type { TargetColumn } from '../../connectors/columns';
import type { SelectedColumn } from '../../connectors/contract';
import { columnsReadBy } from '../../definitions/formula/bind';
import type { Formula } from '../../definitions/formula/syntax';
import type { OnLoss, Scalar } from '../../definitions/task-mapping';
import type { Derived } from './derived';

/** In a dirty row, for a value that must stay hidden and has no mask of its own. */
export const WITHHELD = '***';

/** `input` is an index into the transform's inputs. */
export type ValueSource = { readonly input: number } | { readonly constant: Scalar } | { readonly formula: Formula };

export interface Output {
  readonly target: TargetColumn;
  readonly from: ValueSource;
  readonly onLoss?: OnLoss | undefined;
}

/** All that happens to the rows of a load. It survives JSON. Its formulas are bound, and name `inputs` by name. */
export interface Transform {
  readonly inputs: readonly SelectedColumn[];
  readonly outputs: readonly Output[];
  readonly filter?: Formula | undefined;
  /** The most rows of one split that enter, counted after the filter. */
  readonly limit?: number | undefined;
  /** In order, after the filter and the limit. A formula of an output sees them in the place of inputs of their names. */
  readonly derived?: readonly Derived[] | undefined;
  /** A filter that sees the derived columns. */
  readonly having?: Formula | undefined;
  /** Set where anything is masked: the inputs whose clear values must not be stored. */
  readonly hidden?: readonly string[];
  /** Tells the key of its hashes from any other. */
  readonly keyDigest?: string;
  readonly replaceCharacters: readonly { readonly from: string; readonly to: string }[];
  readonly spelling: Spelling;
  readonly timezone: string;
}

/** The input that an output stands for one to one: as it is, or hashed. */
export function inputOf({ inputs, derived = [] }: Transform, { from }: Output): SelectedColumn | undefined {
  if ('input' in from) {
    return inputs[from.input];
  }
  const name = 'formula' in from && from.formula.kind === 'column' ? from.formula.name : undefined;
  const isKept = derived.every((each) => each.name !== name || each.mask === 'hash');
  return isKept ? inputs.find((input) => input.name === name) : undefined;
}

/** The columns that an output reads, be they inputs or derived. */
export function namesBehind({ inputs }: Transform, { from }: Output): string[] {
  if ('formula' in from) {
    return columnsReadBy(from.formula);
  }
  return 'input' in from ? [inputs[from.input]?.name ?? ''] : [];
}
