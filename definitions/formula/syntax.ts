export const COMPARISONS = ['=', '!=', '<', '<=', '>', '>='] as const;

export type Comparison = (typeof COMPARISONS)[number];

const ARITHMETIC = ['+', '-', '*', '/', '%'] as const;

export type Arithmetic = (typeof ARITHMETIC)[number];

const MANY = Number.POSITIVE_INFINITY;

/** The functions, each with the fewest and the most arguments that it takes. */
export const FUNCTIONS = {
  IF: [2, 3],
  AND: [1, MANY],
  OR: [1, MANY],
  NOT: [1, 1],
  ISNULL: [1, 1],
  ISBLANK: [1, 1],
  UPPER: [1, 1],
  LOWER: [1, 1],
  TRIM: [1, 1],
  LENGTH: [1, 1],
  CONCAT: [1, MANY],
  COALESCE: [1, MANY],
  SPLIT: [3, 3],
  JSONPATH: [2, 2],
  ABS: [1, 1],
  ROUND: [1, 2],
  TODAY: [0, 0],
  NOW: [0, 0],
  YEAR: [1, 1],
  MONTH: [1, 1],
  DAY: [1, 1],
  HOUR: [1, 1],
  MINUTE: [1, 1],
  WEEKDAY: [1, 2],
  DATE: [1, 3],
  DATEADD: [3, 3],
  DATEDIFF: [3, 3],
  PARSEDATE: [2, 2],
  FORMATDATE: [2, 2],
} as const satisfies Record<string, readonly [number, number]>;

export type FunctionName = keyof typeof FUNCTIONS;

/** They stand for time variables, under these names. */
export const CLOCKS = { TODAY: 'TODAY()', NOW: 'NOW()' } as const;

/** What masking rules come to. No formula can name them. */
export type Mask = 'MASK_HASH' | 'MASK_NULL' | 'MASK_MIDDLE' | 'MASK_EMAIL' | 'MASK_PATTERN';

/** The first operand of `IN` is looked for among the others. */
export type Operation =
  Exclude<FunctionName, keyof typeof CLOCKS> | Comparison | Arithmetic | Mask | 'NEGATE' | 'IN' | 'LIKE';

const CALCULATIONS: readonly Operation[] = [...ARITHMETIC, 'NEGATE', 'ABS', 'ROUND', 'DATEADD', 'DATEDIFF'];

interface Node {
  /** Where the node starts in the formula's text, counted from 0. For arithmetic, where its operator stands. */
  readonly position: number;
}

export interface Literal extends Node {
  readonly kind: 'literal';
  readonly type: 'text' | 'number' | 'boolean' | 'date';
  readonly text: string;
}

export interface Call extends Node {
  readonly kind: 'call';
  readonly operation: Operation;
  readonly operands: readonly Formula[];
}

/** A formula as a tree that survives JSON. A bound one holds no `reference` and no `name`. */
export type Formula =
  | Literal
  | Call
  | (Node & { readonly kind: 'null' })
  /** `{{text}}`. A `quoted` one stands inside a string. */
  | (Node & { readonly kind: 'reference'; readonly text: string; readonly quoted?: boolean })
  /** `${name}`: a column or a time variable. */
  | (Node & { readonly kind: 'name'; readonly name: string })
  | (Node & { readonly kind: 'column'; readonly name: string });

export class FormulaError extends Error {
  /** Where the mistake stands in the formula's text, counted from 0. */
  readonly position: number;

  constructor(message: string, position: number) {
    super(message);
    this.name = 'FormulaError';
    this.position = position;
  }
}

export function call(operation: Operation, operands: readonly Formula[], position = UNWRITTEN): Call {
  return { kind: 'call', operation, operands, position };
}

/** The position of what stands in no formula that a user has written. */
export const UNWRITTEN = -1;

export function columnNamed(name: string): Formula {
  return { kind: 'column', name, position: UNWRITTEN };
}

export function isCalculation(formula: Formula): boolean {
  return formula.kind === 'call' && CALCULATIONS.includes(formula.operation);
}

/** The formula and all that it holds, from left to right. */
export function nodesOf(formula: Formula): Formula[] {
  return formula.kind === 'call' ? [formula, ...formula.operands.flatMap(nodesOf)] : [formula];
}
