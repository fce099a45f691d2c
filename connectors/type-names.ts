import type { LogicalType } from './columns';

/** Makes a type from the numbers in brackets. Gives nothing where they make no sense. */
type Builder = (first: number | undefined, second: number | undefined) => LogicalType | undefined;

const MAX_FRACTION_DIGITS = 9;
const MAX_DECIMAL_PRECISION = 1000;

function fixed(type: LogicalType): Builder {
  return (first) => (first === undefined ? type : undefined);
}

/** For types whose number means nothing here, such as MySQL's display width in `int(11)`. */
function anySize(type: LogicalType): Builder {
  return () => type;
}

function varchar(length: number | undefined): LogicalType | undefined {
  if (length === undefined) {
    return { kind: 'text' };
  }
  return length > 0 ? { kind: 'text', length } : undefined;
}

function char(length = 1): LogicalType | undefined {
  return length > 0 ? { kind: 'text', length, padded: true } : undefined;
}

function decimal(precision: number | undefined, scale = 0): LogicalType | undefined {
  if (precision === undefined) {
    return { kind: 'numeric' };
  }
  const valid = precision > 0 && precision <= MAX_DECIMAL_PRECISION && scale <= precision;
  return valid ? { kind: 'decimal', precision, scale } : undefined;
}

function float(mantissaBits = 53): LogicalType | undefined {
  return mantissaBits <= 53 ? { kind: 'float', bits: mantissaBits <= 24 ? 32 : 64 } : undefined;
}

function time(precision = 6): LogicalType | undefined {
  return precision <= MAX_FRACTION_DIGITS ? { kind: 'time', precision } : undefined;
}

function timestamp(zoned: boolean, usual: number): Builder {
  return (precision = usual) =>
    precision <= MAX_FRACTION_DIGITS ? { kind: 'timestamp', precision, zoned } : undefined;
}

const SPELLINGS: readonly (readonly [string, Builder])[] = [
  ['boolean, bool', fixed({ kind: 'boolean' })],
  ['bit', (bits = 1) => ({ kind: bits === 1 ? 'boolean' : 'other' })],
  ['tinyint, byte', anySize({ kind: 'integer', bits: 8 })],
  ['smallint, int2, int16, short, smallserial', anySize({ kind: 'integer', bits: 16 })],
  ['integer, int, int4, int32, mediumint, serial', anySize({ kind: 'integer', bits: 32 })],
  ['bigint, int8, int64, long, bigserial', anySize({ kind: 'integer', bits: 64 })],
  ['decimal, numeric, dec, number', decimal],
  ['money', fixed({ kind: 'decimal', precision: 19, scale: 4 })],
  ['smallmoney', fixed({ kind: 'decimal', precision: 10, scale: 4 })],
  ['real, float4, float32', fixed({ kind: 'float', bits: 32 })],
  ['double, double precision, float8, float64', anySize({ kind: 'float', bits: 64 })],
  ['float', float],
  ['varchar, nvarchar, varchar2, character varying, char varying, string', varchar],
  ['char, nchar, character', char],
  ['bpchar', (length) => (length === undefined ? { kind: 'text' } : char(length))],
  ['text, ntext, tinytext, mediumtext, longtext, clob', fixed({ kind: 'text' })],
  ['binary, varbinary, bytea, bytes, blob, tinyblob, mediumblob, longblob, image', anySize({ kind: 'binary' })],
  ['uuid, uniqueidentifier', fixed({ kind: 'uuid' })],
  ['date', fixed({ kind: 'date' })],
  ['time, time without time zone', time],
  ['timestamp, timestamp without time zone, timestamp_ntz, datetime', timestamp(false, 6)],
  ['datetime2', timestamp(false, 7)],
  ['smalldatetime', timestamp(false, 0)],
  ['timestamptz, timestamp with time zone, timestamp with local time zone, timestamp_ltz', timestamp(true, 6)],
  ['datetimeoffset', timestamp(true, 7)],
  ['json', fixed({ kind: 'json', verbatim: true })],
  ['jsonb', fixed({ kind: 'json' })],
  ['interval, timetz, time with time zone, xml, inet, cidr, macaddr, varbit, bit varying', anySize({ kind: 'other' })],
];

const BUILDERS = new Map(SPELLINGS.flatMap(([names, build]) => names.split(', ').map((name) => [name, build])));
const SIZE = /\( ?(?:max|(\d+) ?(?:, ?(\d+))?) ?\)/;

/** Reads a type as PostgreSQL, Hive, SQL Server or MySQL spells it. Where they disagree, PostgreSQL wins. */
export function parseTypeName(text: string): LogicalType | undefined {
  const spelled = text.trim().toLowerCase().replace(/\s+/g, ' ');
  const element = /^array ?<(.+)>$/.exec(spelled) ?? /^([^[]+)(?:\[\d*\])+$/.exec(spelled);
  if (element) {
    return parseTypeName(element[1] ?? '') && { kind: 'array' };
  }
  if (spelled.endsWith(' unsigned')) {
    const signed = parseTypeName(spelled.slice(0, -' unsigned'.length));
    return signed?.kind === 'integer' ? { ...signed, unsigned: true } : signed;
  }
  const [, first, second] = SIZE.exec(spelled) ?? [];
  const name = spelled.replace(SIZE, ' ').replace(/ +/g, ' ').trim();
  return BUILDERS.get(name)?.(first ? Number(first) : undefined, second ? Number(second) : undefined);
}

const INTEGER_NAMES = { 8: 'tinyint', 16: 'smallint', 32: 'integer', 64: 'bigint' } as const;

/** The name for messages and plans. `parseTypeName` reads it back, except for nested, array and other types. */
export function typeName(type: LogicalType): string {
  switch (type.kind) {
    case 'integer':
      return `${INTEGER_NAMES[type.bits]}${type.unsigned ? ' unsigned' : ''}`;
    case 'decimal':
      return `decimal(${type.precision},${type.scale})`;
    case 'float':
      return type.bits === 32 ? 'real' : 'double precision';
    case 'text':
      return type.length === undefined ? 'text' : `${type.padded ? 'char' : 'varchar'}(${type.length})`;
    case 'time':
      return `time${fractionDigits(type.precision)}`;
    case 'timestamp':
      return `${type.zoned ? 'timestamptz' : 'timestamp'}${fractionDigits(type.precision)}`;
    case 'json':
      return type.verbatim ? 'json' : 'jsonb';
    case 'nested':
      return type.duckdbType;
    default:
      return type.kind;
  }
}

function fractionDigits(precision: number): string {
  return precision === 6 ? '' : `(${precision})`;
}
