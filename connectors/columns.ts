/**
 * The one type system between the connectors. Every type has a canonical text, which is what PostgreSQL prints with
 * ISO dates in UTC: `t`, `\x00ff`, `2025-06-30 23:59:59.999999+00`, `0044-03-15 BC`, `infinity`, `NaN`.
 */
export type LogicalType =
  | { readonly kind: 'boolean' }
  /** A `flag` also takes the words for true and false, as 1 and 0. */
  | { readonly kind: 'integer'; readonly bits: 8 | 16 | 32 | 64; readonly unsigned?: boolean; readonly flag?: boolean }
  /** The precision may pass 38, in which case the value travels as text. */
  | { readonly kind: 'decimal'; readonly precision: number; readonly scale: number }
  /** A decimal without bounds. It travels as text, unless every value is known to fit the decimal in `fits`. */
  | { readonly kind: 'numeric'; readonly fits?: { readonly precision: number; readonly scale: number } }
  | { readonly kind: 'float'; readonly bits: 32 | 64 }
  /** `length` counts characters. A `padded` column fills its values up with spaces, as `char(n)` does. */
  | { readonly kind: 'text'; readonly length?: number; readonly padded?: boolean }
  | { readonly kind: 'binary' }
  | { readonly kind: 'uuid' }
  | { readonly kind: 'date' }
  /** `precision` counts the digits after the second, up to 9. */
  | { readonly kind: 'time'; readonly precision: number }
  /** Where a zoned one `keepsOffset`, its text has each value's own offset in the place of `+00`. */
  | { readonly kind: 'timestamp'; readonly precision: number; readonly zoned: boolean; readonly keepsOffset?: boolean }
  /** In a `verbatim` column the white space and the order of keys are part of the value. */
  | { readonly kind: 'json'; readonly verbatim?: boolean }
  /** A list, struct or map, as DuckDB spells its type. Its canonical text is JSON. */
  | { readonly kind: 'nested'; readonly duckdbType: string }
  /** An array of a database. It travels as PostgreSQL's array literal. */
  | { readonly kind: 'array' }
  /** Whatever else a system has, such as an enum or an interval. It travels as that system's text. */
  | { readonly kind: 'other' };

/** For a column of text files in which no value was seen. It is text, and is told from other text by being this object. */
export const VACANT: LogicalType = { kind: 'text' };

/** A column's type in the words of the system that it belongs to. */
export interface NativeType {
  readonly system: string;
  /** As DDL spells it. */
  readonly name: string;
  /** For a type that users defined: a built-in one that holds all its values, for databases that lack it. */
  readonly portable?: string;
  /** Whether values can pass between two databases of this system in its binary bulk format. */
  readonly binary?: boolean;
  /** Of text, where `name` does not hold it. */
  readonly collation?: { readonly name: string; readonly codePage: number };
}

export interface Column {
  readonly name: string;
  readonly type: LogicalType;
  readonly nullable: boolean;
  readonly native?: NativeType;
}

/**
 * How values stand in DuckDB.
 *
 * - `typed`: as the DuckDB type that `duckdbType` gives.
 * - `text`: as canonical text that is known to be a value of the column's type.
 * - `loose`: as text from a file, which may be anything.
 */
export type Form = 'typed' | 'text' | 'loose';

export interface SourceColumn extends Column {
  readonly form: Form;
  /** Whether a `typed` column can be asked for as `text`, which its system then prints. */
  readonly alsoText?: boolean;
}

export interface TargetColumn extends Column {
  /** Whether the target fills the column when a load leaves it out. */
  readonly hasDefault?: boolean;
  /** Whether the target computes the column, so that a load cannot write it. */
  readonly generated?: boolean;
  /** Whether the target cannot store the NUL character in it. */
  readonly rejectsNul?: boolean;
  /** Whether it stores MySQL's `0000-00-00`, which it gets as that text. */
  readonly takesZeroDate?: boolean;
}

export interface Digits {
  readonly whole: number;
  readonly scale: number;
}

const SIGNED_DIGITS = { 8: 3, 16: 5, 32: 10, 64: 19 } as const;

/** The most digits before and after the point, for the number types that bound them. */
export function digitsOf(type: LogicalType): Digits | undefined {
  if (type.kind === 'integer') {
    return { whole: type.unsigned && type.bits === 64 ? 20 : SIGNED_DIGITS[type.bits], scale: 0 };
  }
  const bounds = type.kind === 'numeric' ? type.fits : type.kind === 'decimal' ? type : undefined;
  return bounds && { whole: bounds.precision - bounds.scale, scale: bounds.scale };
}

export function isNumber(type: LogicalType | undefined): boolean {
  return type !== undefined && ['integer', 'decimal', 'numeric', 'float'].includes(type.kind);
}
