import { matches } from '../../connectors/bulk/spelling';
import { literal } from '../../connectors/bulk/sql';
import type { TargetColumn } from '../../connectors/columns';
import type { DirtyRow, Refuse } from '../../connectors/contract';
import type { Scalar } from '../../definitions/task-mapping';
import { compileFormula } from '../formula/compile';
import type { Scope, Term } from '../formula/term';
import { textOf } from './canonical-text';
import { convert, type Outcome } from './convert';
import type { EnteringRows } from './entering';
import { explain } from './explain';
import type { Define } from './layers';
import { spellsNul } from './parse-json';
import type { Output } from './transform';
import type { OutputForm, Rules } from './value';

const ZERO_DATE = String.raw`0000-00-00(?: 00:00:00(?:\.0+)?(?:\+00)?)?`;

/** One way in which a row can be dirty. */
export interface Check {
  readonly failed: string;
  /** Text that is computed for the rows that fail, and handed to `describe`. */
  readonly detail?: string;
  describe(detail: string): Pick<DirtyRow, 'category' | 'column' | 'message'>;
}

export interface CompiledOutput {
  readonly sql: string;
  /** The first that fails names the cause. */
  readonly checks: readonly Check[];
}

export function compileOutput(output: Output, form: OutputForm, rows: EnteringRows, refuse?: Refuse): CompiledOutput {
  const { name: column, type, nullable } = output.target;
  const { define } = rows.scope;
  const rules = rulesOf(output, rows.scope);
  const source = sourceOf(output, rows);
  const converted = convert(source, type, form, rules, define);
  const keepsZero = output.target.takesZeroDate && form === 'text';
  const { sql, failed } = keepsZero ? withZeroDate(converted, textOf(source), define) : converted;
  const conversion = (message: string): ReturnType<Check['describe']> => ({ category: 'conversion', column, message });

  const checks: Check[] = [];
  if (source.failure) {
    checks.push({ failed: `${source.failure} IS NOT NULL`, detail: source.failure, describe: conversion });
  }
  if (failed) {
    checks.push({ failed, detail: textOf(source), describe: (text) => conversion(explain(text, source, type, rules)) });
  }
  const nul = holdsNul(sql, output.target);
  if (nul) {
    const message = 'The text holds a NUL character, which the target cannot store. Remove it with replaceCharacters.';
    checks.push({ failed: nul, describe: () => conversion(message) });
  }
  const refusal = refuse?.(output.target, sql);
  if (refusal) {
    checks.push({ failed: refusal.when, describe: () => conversion(refusal.message) });
  }
  if (!nullable) {
    const message = 'The value is NULL or blank, and the column is NOT NULL. Fill it in, or let the column hold NULL.';
    checks.push({ failed: `${sql} IS NULL`, describe: () => ({ category: 'null', column, message }) });
  }
  return { sql, checks };
}

function sourceOf({ from }: Output, { scope, inputs }: EnteringRows): Term {
  if ('formula' in from) {
    return compileFormula(from.formula, scope);
  }
  if ('constant' in from) {
    return constantOf(from.constant);
  }
  const input = inputs[from.input];
  if (!input) {
    throw new RangeError(`The transform has no input ${from.input}`);
  }
  return { sql: `c${from.input}`, type: input.type, form: input.form };
}

function withZeroDate({ sql, failed }: Outcome, text: string, define: Define): Outcome {
  if (!failed) {
    return { sql };
  }
  const isZero = define(`if(${failed}, ${matches(text, ZERO_DATE)}, false)`);
  return { sql: define(`if(${isZero}, '0000-00-00', ${sql})`), failed: `(${failed} AND NOT ${isZero})` };
}

function constantOf(value: Scalar): Term {
  const sql = value === null ? 'NULL::VARCHAR' : literal(String(value));
  return { sql, type: { kind: 'text' }, form: 'loose', constant: true };
}

/** A constant is typed into the task, where 1.5 has a point however the source spells its numbers. */
function rulesOf({ from, onLoss }: Output, { spelling, timezone }: Scope): Rules {
  const hasPoint = 'constant' in from && !String(from.constant).includes(',');
  return { spelling: hasPoint ? { ...spelling, decimalSeparator: undefined } : spelling, timezone, onLoss };
}

function holdsNul(sql: string, { type, rejectsNul }: TargetColumn): string | undefined {
  if (rejectsNul && type.kind === 'json' && !type.verbatim) {
    return spellsNul(sql);
  }
  return rejectsNul && ['text', 'array', 'other'].includes(type.kind) ? `contains(${sql}, chr(0))` : undefined;
}
