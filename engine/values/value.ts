import type { Spelling } from '../../connectors/bulk/spelling';
import type { Form, LogicalType } from '../../connectors/columns';
import type { OnLoss } from '../../definitions/task-mapping';
import type { Define } from './layers';

export type TypeOf<Kind extends LogicalType['kind']> = Extract<LogicalType, { kind: Kind }>;

export type OutputForm = Exclude<Form, 'loose'>;

/** An SQL expression that is cheap to repeat, and what it holds. */
export interface Value {
  readonly sql: string;
  readonly type: LogicalType;
  readonly form: Form;
  /** Whether it is the same in every row. */
  readonly constant?: boolean;
  /** The decimal that the text `of` was printed from. It counts for as long as that is this value's `sql`. */
  readonly decimal?: (Value & { readonly of: string; readonly rounded?: Rounding }) | undefined;
}

/** SQL for a number as a decimal of no more places than it has, where that is quicker than a cast. */
export type Rounding = (decimal: { readonly precision: number; readonly scale: number }) => string;

export interface Rules {
  readonly spelling: Spelling;
  readonly timezone: string;
  readonly onLoss?: OnLoss | undefined;
  /** Whether text with an offset may become a local time, as a zoned timestamp does. */
  readonly localizesOffsets?: boolean;
}

/** A request for the SQL that reads `text` as a value of a target type, and gives NULL where it would change. */
export interface Parsing extends Rules {
  readonly text: string;
  /** The type whose canonical text `text` is. Absent where it may be anything. */
  readonly source: LogicalType | undefined;
  readonly form: OutputForm;
  readonly define: Define;
}

export function isMoment(type: LogicalType | undefined): boolean {
  return type?.kind === 'date' || type?.kind === 'timestamp';
}

export function isZoned(type: LogicalType | undefined): boolean {
  return type?.kind === 'timestamp' && type.zoned;
}
