import type { LogicalType, NativeType } from '../columns';
import type { Session } from './session';

export const SYSTEM = 'pg';

export interface PostgresType {
  readonly type: LogicalType;
  readonly native: NativeType;
}

export interface TypeReference {
  readonly oid: number;
  readonly modifier: number;
}

interface TypeRow {
  name: string;
  typname: string;
  typtype: string;
  builtIn: boolean;
  hasBinary: boolean;
  /** The base type of a domain, or the element type of an array. */
  inner: number;
  innerModifier: number;
  moneyScale: number;
}

const TYPES = `
  select case when n.nspname <> 'pg_catalog' and pg_type_is_visible(coalesce(e.oid, t.oid))
              then quote_ident(n.nspname) || '.' else '' end || format_type(t.oid, wanted.modifier) as name,
         t.typname, t.typtype, n.nspname = 'pg_catalog' as "builtIn", t.typsend <> 0 as "hasBinary",
         coalesce(e.oid, t.typbasetype) as inner,
         case when t.typtype = 'd' then t.typtypmod else wanted.modifier end as "innerModifier",
         scale(0::money::numeric) as "moneyScale"
  from unnest($1::oid[], $2::int[]) with ordinality as wanted (oid, modifier, position)
  join pg_type t on t.oid = wanted.oid
  join pg_namespace n on n.oid = t.typnamespace
  left join pg_type e on e.oid = t.typelem and e.typarray = t.oid
  order by wanted.position`;

export async function describeTypes(session: Session, references: readonly TypeReference[]): Promise<PostgresType[]> {
  if (references.length === 0) {
    return [];
  }
  const rows = await session.rows<TypeRow>(TYPES, [
    references.map(({ oid }) => oid),
    references.map(({ modifier }) => modifier),
  ]);
  const inner = await describeTypes(
    session,
    rows.filter((row) => row.inner !== 0).map((row) => ({ oid: row.inner, modifier: row.innerModifier })),
  );
  return rows.map((row, index) =>
    typeOf(row, references[index]?.modifier ?? -1, row.inner === 0 ? undefined : inner.shift()),
  );
}

function typeOf(row: TypeRow, modifier: number, inner: PostgresType | undefined): PostgresType {
  const named = { system: SYSTEM, name: row.name };
  if (inner && row.typtype === 'd') {
    return { type: inner.type, native: { ...inner.native, ...named, portable: portableName(inner.native) } };
  }
  if (inner) {
    // An array's binary form holds the OID of its elements, which for users' types differs between databases.
    const native = row.builtIn ? { binary: inner.native.binary } : { portable: `${portableName(inner.native)}[]` };
    return { type: { kind: 'array' }, native: { ...named, ...native } };
  }
  if (!row.builtIn) {
    const type: LogicalType = row.typname === 'citext' ? { kind: 'text' } : { kind: 'other' };
    return { type, native: { ...named, portable: 'text', binary: row.typtype === 'e' } };
  }
  const binary = row.hasBinary && !row.typname.startsWith('reg');
  return { type: builtInType(row, modifier), native: { ...named, binary } };
}

export function portableName(native: NativeType): string {
  return native.portable ?? native.name;
}

const MODIFIER_HEADER = 4;

function builtInType({ typname, moneyScale }: TypeRow, modifier: number): LogicalType {
  const size = modifier < 0 ? undefined : modifier - MODIFIER_HEADER;
  const precision = modifier < 0 ? 6 : modifier;
  switch (typname) {
    case 'bool':
      return { kind: 'boolean' };
    case 'int2':
      return { kind: 'integer', bits: 16 };
    case 'int4':
      return { kind: 'integer', bits: 32 };
    case 'int8':
      return { kind: 'integer', bits: 64 };
    case 'oid':
      return { kind: 'integer', bits: 32, unsigned: true };
    case 'numeric':
      return size === undefined ? { kind: 'numeric' } : decimalType(size);
    case 'money':
      return { kind: 'decimal', precision: 19, scale: moneyScale };
    case 'float4':
      return { kind: 'float', bits: 32 };
    case 'float8':
      return { kind: 'float', bits: 64 };
    case 'text':
    case 'varchar':
      return { kind: 'text', length: size };
    case 'bpchar':
      return { kind: 'text', length: size, padded: size !== undefined };
    case 'bytea':
      return { kind: 'binary' };
    case 'uuid':
    case 'date':
      return { kind: typname };
    case 'time':
      return { kind: 'time', precision };
    case 'timestamp':
    case 'timestamptz':
      return { kind: 'timestamp', precision, zoned: typname === 'timestamptz' };
    case 'json':
    case 'jsonb':
      return { kind: 'json', verbatim: typname === 'json' };
    default:
      return { kind: 'other' };
  }
}

/** The scale has 11 bits and a sign. One outside 0 to the precision has no counterpart, and travels as text. */
function decimalType(packed: number): LogicalType {
  const precision = packed >> 16;
  const scale = ((packed & 0x7ff) ^ 0x400) - 0x400;
  return scale < 0 || scale > precision ? { kind: 'other' } : { kind: 'decimal', precision, scale };
}
