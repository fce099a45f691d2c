import { matches, rewritten } from '../../connectors/bulk/spelling';
import { duckdbType, literal } from '../../connectors/bulk/sql';
import { isNumber, type LogicalType } from '../../connectors/columns';
import type { Mask } from '../../definitions/formula/syntax';
import { textOf } from '../values/canonical-text';
import { inOwnSpelling } from './coerce';
import { shortest } from './digits';
import { type Compiler, type Operand, resultOf, type Scope, TEXT } from './term';

const HASH_DIGITS = 32;

/** Their other operands are literals. NULL stays NULL, and a value of an unexpected shape is hidden whole. */
export const MASKS: Record<Mask, Compiler> = {
  MASK_HASH([value], scope) {
    if (scope.maskingKey === undefined) {
      throw new TypeError('a hash needs the masking key');
    }
    // Half of the digest is dropped, so that it cannot be extended. HMAC would take four times as long.
    const digest = `left(sha256(${literal(scope.maskingKey)} || ${sameForEqual(value, scope)}), ${HASH_DIGITS})`;
    return masked(digest, { kind: 'text', length: HASH_DIGITS }, value, scope);
  },
  MASK_NULL: ([{ type, position }]) => ({ sql: `NULL::${duckdbType(type)}`, type, form: 'typed', position }),
  MASK_MIDDLE([value, ...counts], scope) {
    const [first = 0, last = 0, fewestHidden = 1] = counts.map((count) => Number(count.literal));
    const text = plain(value, scope);
    const hidden = scope.define(`length(${text}) - ${first + last}`);
    const middle = `left(${text}, ${first}) || repeat('*', ${hidden}) || right(${text}, ${last})`;
    return masked(`if(${hidden} >= ${fewestHidden}, ${middle}, ${stars(text)})`, sameLength(value), value, scope);
  },
  MASK_EMAIL([value], scope) {
    const text = plain(value, scope);
    const at = scope.define(`strpos(${text}, '@')`);
    const kept = `(${at} > 2)::INTEGER`;
    const address = `left(${text}, ${kept}) || repeat('*', ${at} - 1 - ${kept}) || substr(${text}, ${at})`;
    const isAddress = matches(text, String.raw`[^@]+@[^@\s,;]+`);
    return masked(`if(${isAddress}, ${address}, ${stars(text)})`, sameLength(value), value, scope);
  },
  MASK_PATTERN([value, pattern, replacement], scope) {
    const text = plain(value, scope);
    const whole = `^(?:${pattern?.literal})$`;
    const rewrite = String(replacement?.literal)
      .replaceAll('\\', '\\\\')
      .replace(/\$(\d)/g, '\\$1');
    return masked(
      `if(${matches(text, whole)}, ${rewritten(text, whole, rewrite)}, ${stars(text)})`,
      TEXT,
      value,
      scope,
    );
  },
};

function masked(sql: string, type: LogicalType, value: Operand, scope: Scope): Operand {
  return { ...resultOf(sql, type, [value], scope), form: 'typed' };
}

function plain(value: Operand, scope: Scope): string {
  const text = textOf(inOwnSpelling(value, scope));
  return scope.define(value.type.kind === 'text' && value.type.padded ? `rtrim(${text}, ' ')` : text);
}

/** So that 5 as an integer, as 5.00 and as text join once they are masked. */
function sameForEqual(value: Operand, scope: Scope): string {
  const hasFraction = isNumber(value.type) && !['integer', 'float'].includes(value.type.kind) && value.form !== 'loose';
  return hasFraction ? shortest(plain(value, scope)) : plain(value, scope);
}

function stars(text: string): string {
  return `repeat('*', length(${text}))`;
}

function sameLength({ type, form }: Operand): LogicalType {
  return type.kind === 'text' && form !== 'loose' ? { kind: 'text', length: type.length } : TEXT;
}
