import { normalNumber } from '../../connectors/bulk/number-spelling';
import { groups, matches, rewritten, using } from '../../connectors/bulk/spelling';
import { duckdbType } from '../../connectors/bulk/sql';
import type { OnLoss } from '../../definitions/task-mapping';
import { printed } from './canonical-text';
import { castOrElse, inForm } from './fast-path';
import { type Digits, digitsOf, isNumber, type Parsing, type TypeOf } from './value';

const WHOLE = String.raw`-?(?:0|[1-9]\d*)`;
const PLAIN = String.raw`${WHOLE}(?:\.\d+)?`;

/** Every number of so many digits survives the float. */
const SAFE_FLOAT_DIGITS = { 32: 6, 64: 15 } as const;
/** So many digits tell any two doubles apart, and some programs always print them all. */
const FULL_FLOAT_DIGITS = 17;

export function parseExactNumber(parsing: Parsing, type: TypeOf<'integer' | 'decimal' | 'numeric'>): string {
  const { text, source, form, onLoss } = parsing;
  const storage = duckdbType(type);
  const digits = digitsOf(type);
  if (digits === undefined || (type.kind === 'numeric' && form === 'text')) {
    return parseUnbounded(parsing);
  }
  const careful = using(normal(parsing), (number) => fitted(number, digits, onLoss));
  if (storage === 'VARCHAR') {
    return careful;
  }
  if (source?.kind === 'integer') {
    return inForm(`try_cast(${text} AS ${storage})`, type, parsing);
  }
  const typed = `try_cast(${careful} AS ${storage})`;
  if (usesComma(parsing) && digits.scale > 0) {
    return inForm(typed, type, parsing);
  }
  const usual = digits.scale > 0 ? String.raw`${WHOLE}(?:\.\d{1,${digits.scale}})?` : undefined;
  return castOrElse(parsing, type, usual, typed);
}

export function parseFloatingPoint(parsing: Parsing, type: TypeOf<'float'>): string {
  const { text, source, form, onLoss } = parsing;
  const storage = duckdbType(type);
  const careful = using(normal(parsing), (number) =>
    using(`try_cast(${number} AS ${storage})`, (float) => {
      const printsBack = using(significant(number), (digits) => {
        const shortest = `${digits} = ${significant(printed(float, type))}`;
        const asLong = `printf('%.' || greatest(strlen(${digits}) - 1, 0) || 'e', ${float}::DOUBLE)`;
        return source && source.kind !== 'float'
          ? shortest
          : `CASE WHEN ${shortest} THEN true
              WHEN strlen(${digits}) <= ${FULL_FLOAT_DIGITS} THEN ${digits} = ${significant(asLong)} END`;
      });
      return `CASE
        WHEN NOT isfinite(${float}) THEN CASE WHEN ${isSpecial(number)} THEN ${float} END
        WHEN ${onLoss ? 'true' : printsBack} THEN ${float}
      END`;
    }),
  );
  return `CASE
    WHEN ${text} IS NULL THEN NULL
    WHEN strlen(${text}) <= ${SAFE_FLOAT_DIGITS[type.bits]} AND ${matches(text, usesComma(parsing) ? WHOLE : PLAIN)}
      THEN ${form === 'typed' ? `try_cast(${text} AS ${storage})` : text}
    ELSE ${inForm(careful, type, parsing)}
  END`;
}

/** Keeps the zeros at the end, which PostgreSQL's `numeric` stores. */
function parseUnbounded(parsing: Parsing): string {
  const { text } = parsing;
  const careful = using(normal(parsing), (number) => {
    const plain = withDigits(
      number,
      (sign, whole, fraction) => `${sign} || if(${whole} = '', '0', ${whole}) || rtrim('.' || ${fraction}, '.')`,
    );
    return `if(${isSpecial(number)}, ${number}, ${plain})`;
  });
  return `CASE
    WHEN ${text} IS NULL THEN NULL
    WHEN ${matches(text, usesComma(parsing) ? WHOLE : PLAIN)} THEN ${text}
    ELSE ${careful}
  END`;
}

function normal({ text, source, spelling }: Parsing): string {
  return isNumber(source) ? text : normalNumber(text, spelling);
}

function usesComma({ source, spelling }: Parsing): boolean {
  return !isNumber(source) && spelling.decimalSeparator === ',';
}

function isSpecial(number: string): string {
  return `${number} IN ('NaN', 'Infinity', '-Infinity')`;
}

function significant(number: string): string {
  return `trim(replace(${rewritten(number, '[eE].*', '')}, '.', ''), '+-0')`;
}

/** Gives `body` the sign and the digits around the point, with the exponent applied and no zeros in front. */
function withDigits(number: string, body: (sign: string, whole: string, fraction: string) => string): string {
  const pattern = String.raw`\+?(-?)(\d*)\.?(\d*)(?:[eE]([+-]?\d+))?`;
  return using(groups(number, pattern, ['sign', 'whole', 'fraction', 'exponent']), (parts) => {
    const exponent = `coalesce(try_cast(${parts}.exponent AS INTEGER), 0)`;
    const shifted = `{
      'digits': repeat('0', -${exponent}) || nullif(${parts}.whole || ${parts}.fraction, '')
        || repeat('0', ${exponent} - strlen(${parts}.fraction)),
      'point': strlen(${parts}.whole) + greatest(${exponent}, 0)
    }`;
    return using(shifted, (all) =>
      body(`${parts}.sign`, `ltrim(left(${all}.digits, ${all}.point), '0')`, `substr(${all}.digits, ${all}.point + 1)`),
    );
  });
}

/** The canonical text of a number at this scale. Rounding goes half away from zero. */
function fitted(number: string, { whole: wholeDigits, scale }: Digits, onLoss: OnLoss | undefined): string {
  return withDigits(number, (sign, whole, fraction) => {
    const kept = `${whole} || rpad(${fraction}, ${scale}, '0')`;
    const rest = `substr(${fraction}, ${scale + 1})`;
    const units = {
      exact: `CASE WHEN rtrim(${rest}, '0') = '' THEN ${kept} END`,
      truncate: kept,
      round: `if(${rest} >= '5', (('0' || ${kept})::BIGNUM + 1::BIGNUM)::VARCHAR, ${kept})`,
    }[onLoss ?? 'exact'];
    return using(`ltrim(${units}, '0')`, (digits) => {
      const padded = `repeat('0', ${scale + 1} - strlen(${digits})) || ${digits}`;
      const pointed = scale === 0 ? padded : `left(${padded}, -${scale}) || '.' || right(${padded}, ${scale})`;
      return `CASE WHEN strlen(${digits}) <= ${wholeDigits + scale} THEN if(${digits} = '', '', ${sign}) || ${pointed} END`;
    });
  });
}
