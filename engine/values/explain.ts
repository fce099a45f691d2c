import { NUMBER_PATTERN } from '../../connectors/bulk/number-spelling';
import type { LogicalType } from '../../connectors/columns';
import { typeName } from '../../connectors/type-names';
import { isMoment, isZoned, type Rules, type TypeOf, type Value } from './value';

const NUMBER = new RegExp(`^${NUMBER_PATTERN}$`);
const OFFSET = /\d:\d\d.*(Z|UTC|GMT|[+-]\d\d(:?\d\d)*)( BC)?$/i;
const MEND = 'Mend the value, or use a text column.';

/** Why a value that `convert` refused does not fit, and the way out. It never quotes the value. */
export function explain(value: string, from: Value, to: LogicalType, rules: Rules): string {
  const text = value.trim();
  const source = from.form === 'loose' ? undefined : from.type;
  switch (to.kind) {
    case 'integer':
    case 'decimal':
    case 'numeric':
    case 'float':
      return explainNumber(text, source && source.kind !== 'text' ? '.' : rules.spelling.decimalSeparator, to, rules);
    case 'date':
    case 'timestamp':
      return explainMoment(text, source, to, rules);
    case 'time':
      return `The value is not a time of day such as 14:30:00, without date or offset. ${MEND}`;
    case 'boolean':
      return `The value is not a boolean: true, false, t, f, yes, no, y, n, 1 or 0. ${MEND}`;
    case 'text':
      return source?.kind === 'binary'
        ? `The bytes are not UTF-8 text that fits ${typeName(to)}. Use a binary column.`
        : `The text has ${[...value].length} characters, more than ${typeName(to)} holds. Widen the column, or set onLoss to "truncate".`;
    case 'binary':
      return `The value starts with \\x but does not go on in pairs of hex digits. ${MEND}`;
    case 'json':
      return source?.kind === 'array'
        ? 'An array of a database is not JSON. Read it through an expression such as to_json(column).'
        : `The value is not valid JSON. ${MEND}`;
    default:
      return `The value is not a valid ${typeName(to)}. ${MEND}`;
  }
}

function explainNumber(text: string, separator: string | undefined, to: LogicalType, { onLoss }: Rules): string {
  const name = typeName(to.kind === 'numeric' && to.fits ? { kind: 'decimal', ...to.fits } : to);
  if (/^[+-]?(nan|inf|infinity)$/i.test(text)) {
    return `The value is NaN or infinite, which ${name} cannot hold. Use a float or text column.`;
  }
  const grouping = separator === ',' ? /[.\s'](?=\d{3}(\D|$))/g : /[,\s'](?=\d{3}(\D|$))/g;
  const isAmbiguous = separator === undefined && /^[+-]?\d+,\d+$/.test(text);
  const ungrouped = text.replace(grouping, '');
  const number = separator === ',' && !ungrouped.includes('.') ? ungrouped.replace(',', '.') : ungrouped;
  if (isAmbiguous || !NUMBER.test(number) || (separator === ',' && ungrouped.includes('.'))) {
    return /^[+-]?\d[\d\s']*[.,][\d.,\s']+$/.test(text)
      ? 'The commas or points in the number are ambiguous, or do not fit decimalSeparator. Set decimalSeparator to "." or "," as the source uses it.'
      : `The value is not a number. ${MEND}`;
  }
  if (!onLoss && isInRange(Number(number), to)) {
    const places = to.kind === 'float' ? 'digits' : 'decimal places';
    return `The number has more ${places} than ${name} holds. Widen the column, or set onLoss to "round" or "truncate".`;
  }
  return `The number is out of range for ${name}. Widen the column.`;
}

/** Only chooses the wording, so a double is close enough. */
function isInRange(number: number, to: LogicalType): boolean {
  if (to.kind === 'integer') {
    return to.unsigned ? number >= 0 && number < 2 ** to.bits : Math.abs(number) < 2 ** (to.bits - 1);
  }
  if (to.kind === 'float') {
    return Number.isFinite(to.bits === 32 ? Math.fround(number) : number);
  }
  const bounds = to.kind === 'decimal' ? to : to.kind === 'numeric' ? to.fits : undefined;
  return bounds === undefined || Math.abs(number) < 10 ** (bounds.precision - bounds.scale);
}

function explainMoment(
  text: string,
  source: LogicalType | undefined,
  to: TypeOf<'date' | 'timestamp'>,
  { spelling, timezone, onLoss }: Rules,
): string {
  const option = to.kind === 'date' || !text.includes(':') ? 'dateFormat' : 'dateFormat or timestampFormat';
  const hasFormat = spelling.dateFormat !== undefined || spelling.timestampFormat !== undefined;
  const [, one, two] = /^(\d\d?)[-/.](\d\d?)[-/.]\d{2,4}\b/.exec(text) ?? [];
  if (!hasFormat && Number(one) <= 12 && Number(two) <= 12) {
    return `The order of day and month is ambiguous. Set ${option}, such as dd/MM/yyyy or MM/dd/yyyy.`;
  }
  if (!isZoned(to) && !isZoned(source) && OFFSET.test(text)) {
    return `The value has a time zone offset, which ${typeName(to)} would drop. Use a timestamptz column.`;
  }
  if (to.kind === 'date' && !onLoss && /\d:\d\d/.test(text)) {
    return 'The value has a time of day, which a date would drop. Use a timestamp column, or set onLoss to "truncate".';
  }
  const maySkip = isZoned(to) && timezone !== 'UTC' && !OFFSET.test(text);
  if (isMoment(source)) {
    return maySkip && /^\d{4}-/.test(text)
      ? `The local time does not exist in ${timezone}, whose clocks skip it. Check the workspace's timezone.`
      : `The value is outside the years that ${typeName(to)} holds in this target. Use a text column.`;
  }
  const skipped = maySkip ? `, or is a local time that does not exist in ${timezone}` : '';
  const known = hasFormat ? 'the given format' : 'a known spelling';
  return `The value is not a valid ${to.kind} in ${known}${skipped}. Mend the value, or set ${option}.`;
}
