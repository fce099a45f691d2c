import type { Column } from '../columns';
import { numberLiteral } from '../sql/source/select';
import type { Comparison } from '../sql/source/window';
import { keyPart } from './select';
import { nativeOf } from './types';
import { quoteIdentifier, unicode } from './words';

/** From the first year of a `datetime` on. */
const DATETIME = /^(?!0|1[0-6]|17[0-4]|175[0-2])(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)(?:\.(\d+))?$/;
const BETWEEN_TICKS = { '<': '<=', '<=': '<=', '>': '>', '>=': '>' } as const;

export function compare(column: Column, operator: Comparison, text: string): string {
  const name = quoteIdentifier(column.name);
  const [, day, time, fraction = ''] = (nativeOf(column).base.endsWith('datetime') && DATETIME.exec(text)) || [];
  if (day === undefined) {
    return `${name} ${operator} ${numberLiteral(column, text, unicode) ?? literalOf(column, text)}`;
  }
  // A datetime counts 300ths of a second. As a datetime2 its .003 is .0033333, and a cast to it would round the text.
  const millis = fraction.padEnd(3, '0').slice(0, 3);
  const tick = millis.slice(0, 2) + '0003333777'.charAt(Number(millis[2]));
  const literal = `cast('${day}T${time}.${tick}' as datetime)`;
  if (tick === millis && !/[1-9]/.test(fraction.slice(3))) {
    return `${name} ${operator} ${literal}`;
  }
  return operator === '=' ? '1 = 0' : `${name} ${BETWEEN_TICKS[operator]} ${literal}`;
}

function literalOf(column: Column, text: string): string {
  const { type } = column;
  switch (type.kind) {
    case 'binary':
      return /^\\x[\da-f]*$/i.test(text) ? `0x${text.slice(2)}` : `convert(varbinary(900), ${unicode(text)}, 1)`;
    case 'timestamp':
      return type.zoned
        ? `cast(${unicode(text.replace(/(?<=:.*)[+-]\d\d$/, '$&:00'))} as datetimeoffset(7))`
        : `cast(${unicode(text)} as datetime2(7))`;
    default:
      return keyPart(column).literal(text);
  }
}
