import type { Spelling } from '../../connectors/bulk/spelling';
import type { TargetColumn } from '../../connectors/columns';
import type { SelectedColumn } from '../../connectors/contract';
import type { Formula } from '../../definitions/formula/syntax';
import type { OnLoss, Scalar } from '../../definitions/task-mapping';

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
  readonly replaceCharacters: readonly { readonly from: string; readonly to: string }[];
  readonly spelling: Spelling;
  readonly timezone: string;
}
