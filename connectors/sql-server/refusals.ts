import type { TargetColumn } from '../columns';
import type { Refusal } from '../contract';
import { repertoireOf, UTF8_CODE_PAGE } from './code-pages';
import { stagedTypeOf } from './ddl';
import { MAX, nameOf, type Spelling } from './types';

const SMALLEST_NORMAL = { real: 2 ** -126, float: 2 ** -1022 };
const MONEY_RANGES = {
  money: "'-922337203685477.5808' AND '922337203685477.5807'",
  smallmoney: '-214748.3648 AND 214748.3647',
};

/** Without the spaces that the server fills in again. */
export function unpadded({ type }: TargetColumn, value: string): string {
  return type.kind === 'text' && type.padded ? `rtrim(${value}, ' ')` : value;
}

/** The values that the server would change silently, or refuse by failing the whole load. Times are in text form. */
export function refusalOf(column: TargetColumn, value: string): Refusal | undefined {
  const spelling = stagedTypeOf(column);
  const { base, size = MAX } = spelling;
  const unless = (condition: string, message: string): Refusal => ({ when: `NOT (${condition})`, message });
  const outOfRange = (range: string): string => `The value is outside the range of ${base}, which is ${range}.`;
  // MySQL has days that no calendar has, and times that are negative or have three digits for the hour.
  const isRealDay = `coalesce(try_cast(left(${value}, 10) AS DATE) >= DATE '0001-01-01', ${value} IS NULL)`;
  const isCommonEra = `${value}[5] = '-' AND NOT suffix(${value}, 'BC') AND ${isRealDay}`;
  switch (base) {
    case 'real':
    case 'float':
      return unless(
        `${value} = 0 OR (isfinite(${value}) AND abs(${value}) >= ${SMALLEST_NORMAL[base]})`,
        'SQL Server stores no NaN, infinity or subnormal number.',
      );
    case 'money':
    case 'smallmoney':
      return unless(
        `${value}::DECIMAL(19,4) BETWEEN ${MONEY_RANGES[base]}`,
        outOfRange(MONEY_RANGES[base].replaceAll("'", '').replace('AND', 'to')),
      );
    case 'date':
      return unless(`${value} BETWEEN DATE '0001-01-01' AND DATE '9999-12-31'`, outOfRange('the years 1 to 9999'));
    case 'time':
      return unless(`${value} < '24' AND ${value}[3] = ':'`, outOfRange('00:00 to before 24:00'));
    case 'datetime2':
    case 'datetimeoffset':
      return unless(isCommonEra, outOfRange('the days of the years 1 to 9999'));
    case 'datetime':
      return unless(`${isCommonEra} AND ${value} >= '1753'`, outOfRange('the days of the years 1753 to 9999'));
    case 'smalldatetime':
      return unless(
        `${isCommonEra} AND ${value} >= '1900' AND ${value} < '2079-06-07' AND suffix(${value}, ':00')`,
        outOfRange('whole minutes from 1900-01-01 to 2079-06-06'),
      );
    case 'binary':
      return unless(
        `octet_length(${value}) = ${size}`,
        `The value does not have the ${size} bytes of the column, which would cut it or fill it up with zeros.`,
      );
    case 'varbinary':
      return size === MAX
        ? undefined
        : unless(`octet_length(${value}) <= ${size}`, `The value has more than the ${size} bytes of the column.`);
    case 'nchar':
    case 'nvarchar':
      return size === MAX ? undefined : tooManyUnits(spelling, unpadded(column, value));
    case 'char':
    case 'varchar':
      return outsideCodePage(spelling, column.native?.collation?.codePage ?? 0, unpadded(column, value));
    default:
      return undefined;
  }
}

/** The length of `text` where each character outside `narrow` counts twice. */
function widthOf(text: string, narrow: string): string {
  return `length(${text}) + length(regexp_replace(${text}, '[${narrow}]', '', 'g'))`;
}

function tooManyUnits(spelling: Spelling, text: string): Refusal {
  return {
    when: `if(strlen(${text}) > ${spelling.size}, ${widthOf(text, String.raw`\x{0}-\x{ffff}`)} > ${spelling.size}, false)`,
    message: `The text is too long for ${nameOf(spelling)}, in which a character such as an emoji counts twice.`,
  };
}

function outsideCodePage(spelling: Spelling, codePage: number, text: string): Refusal | undefined {
  const { size = MAX } = spelling;
  const tooLong = `takes more than the ${size} bytes of ${nameOf(spelling)}`;
  if (codePage === UTF8_CODE_PAGE) {
    return size === MAX ? undefined : { when: `strlen(${text}) > ${size}`, message: `The text ${tooLong}.` };
  }
  const { all, singleBytes } = repertoireOf(codePage);
  const overflows = singleBytes && size !== MAX ? ` OR ${widthOf(text, singleBytes)} > ${size}` : '';
  const lacks = `has a character that the column's code page ${codePage} lacks`;
  return {
    when: `if(strlen(${text}) > length(${text}), NOT regexp_full_match(${text}, '[${all}]*')${overflows}, false)`,
    message: `The text ${lacks}${overflows && `, or ${tooLong}`}. An nvarchar column can hold it.`,
  };
}
