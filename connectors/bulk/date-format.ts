import { Failure } from '../../definitions/failure';

/** Each run of letters as DuckDB's `strptime` and `strftime` spell it. */
const FIELDS: readonly (readonly [RegExp, string])[] = [
  [/^(yyyy|YYYY|uuuu|y)$/, '%Y'],
  [/^(yy|YY)$/, '%y'],
  [/^MMMM$/, '%B'],
  [/^MMM$/, '%b'],
  [/^MM$/, '%m'],
  [/^M$/, '%-m'],
  [/^(dd|DD)$/, '%d'],
  [/^[dD]$/, '%-d'],
  [/^EEEE$/, '%A'],
  [/^E{1,3}$/, '%a'],
  [/^HH$/, '%H'],
  [/^H$/, '%-H'],
  [/^hh$/, '%I'],
  [/^h$/, '%-I'],
  [/^mm$/, '%M'],
  [/^m$/, '%-M'],
  [/^ss$/, '%S'],
  [/^s$/, '%-S'],
  [/^S{1,3}$/, '%g'],
  [/^S{4,6}$/, '%f'],
  [/^S{7,9}$/, '%n'],
  [/^a$/, '%p'],
  [/^(X{1,3}|x{1,3}|Z{1,3})$/, '%z'],
  [/^T$/, 'T'],
];

/** Translates a format such as `dd/MM/yyyy HH:mm` for DuckDB. Text in single quotes stands for itself. */
export function duckdbFormat(format: string): string {
  return format.replace(/'([^']*)'|([A-Za-z])\2*|%/g, (token: string, quoted: string | undefined) => {
    if (quoted !== undefined || token === '%') {
      return (quoted ?? token).replaceAll('%', '%%') || "'";
    }
    const field = FIELDS.find(([letters]) => letters.test(token));
    if (!field) {
      throw new Failure(
        'permanent',
        `"${token}" means nothing in the format "${format}". Write it like yyyy-MM-dd HH:mm:ss.SSS, with other letters in single quotes.`,
      );
    }
    return field[1];
  });
}

/** As `duckdbFormat`, for reading. DuckDB would take a missing field as that of 1900-01-01, and 01:00 PM as 01:00. */
export function duckdbReadingFormat(format: string): string {
  const translated = duckdbFormat(format);
  if (![/%[Yy]/, /%-?[mbB]/].every((field) => field.test(translated))) {
    throw new Failure('permanent', `The format "${format}" needs a year (yyyy) and a month (MM); mm is the minute.`);
  }
  return translated.includes('%p') ? translated : translated.replace(/%(-?)I/g, '%$1H');
}
