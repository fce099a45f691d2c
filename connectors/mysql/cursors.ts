import { DateTime } from 'luxon';
import type { Column } from '../columns';
import type { Lineage } from '../contract';
import { canonicalOfRaw } from '../sql/raw-text';
import { numberLiteral } from '../sql/source/select';
import type { Comparison, CursorDialect, Gauged } from '../sql/source/window';
import { isTable } from './catalog';
import { ER, tolerating } from './errors';
import { compareInstant, rawSql } from './select';
import type { Session } from './session';
import { quoteIdentifier, sqlValue } from './words';
import { openWriters } from './writers';
import { enterZoneFor } from './zone';

export const CURSORS: CursorDialect<Session> = {
  ...{ compare, highest, lineage, openWriters },
  async countUpTo(session, selection, condition, most) {
    await enterZoneFor(session, selection);
    const rows = `select 1 from ${selection.from} ${selection.where(condition)} limit ${most}`;
    return Number(await session.value(`select count(*) from (${rows}) as counted`));
  },
};

function compare(column: Column, operator: Comparison, text: string): string {
  const name = quoteIdentifier(column.name);
  return column.type.kind === 'timestamp' && column.type.zoned
    ? compareInstant(name, operator, secondsOf(text))
    : `${name} ${operator} ${numberLiteral(column, text, sqlValue) ?? literalOf(column, text)}`;
}

function literalOf({ type }: Column, text: string): string {
  switch (type.kind) {
    case 'float':
      return `cast(${sqlValue(text)} as ${type.bits === 32 ? 'float' : 'double'})`;
    case 'binary':
      return `unhex(${sqlValue(text.slice(2))})`;
    default:
      return sqlValue(text);
  }
}

/** Since 1970, with every digit. The zero timestamp is 0, and all that is earlier is -1. */
function secondsOf(instant: string): string {
  const [fraction = ''] = /\.\d+/.exec(instant) ?? [];
  const seconds = DateTime.fromSQL(instant.replace(fraction, ''), { zone: 'utc' }).toSeconds();
  if (instant.startsWith('0000-00-00')) {
    return '0';
  }
  return seconds >= 0 ? `${seconds}${fraction}` : '-1';
}

async function highest(session: Session, subject: Gauged, condition: string): Promise<string | undefined> {
  const { selection, column } = subject;
  const name = quoteIdentifier(column.name);
  // A day that no calendar has is read when the cursor passes it, but is never the cursor.
  const isRealDay = ['date', 'timestamp'].includes(column.type.kind)
    ? `year(${name}) > 0 and day(${name}) between 1 and day(last_day(${name}))`
    : '';
  await enterZoneFor(session, selection);
  const raw = await session.value<string>(
    `select cast(${rawSql(session, column, name)} as char) as _penstock_highest from ${selection.from}
     ${selection.where(condition, isRealDay)} order by ${name} desc limit 1`,
  );
  return raw && canonicalOfRaw(column.type, raw);
}

async function lineage(session: Session, { selection: { table }, described, column }: Gauged): Promise<Lineage> {
  if (!described) {
    return { storage: '' };
  }
  const isGenerated = `exists (select 1 from information_schema.columns
    where ${isTable(table)} and column_name = ${sqlValue(column.name)} and extra like '%auto_increment%')`;
  const [found] = await session.rows<{ origin: string; next: string | null }>(
    `select concat_ws(' ', unix_timestamp(create_time) /*!80000 , @@server_uuid */) as origin,
       if(${isGenerated}, cast(auto_increment as char), null) as next
     from information_schema.tables where ${isTable(table)}`,
  );
  // TRUNCATE changes only InnoDB's own number for the table, or for each partition.
  const ids = await session
    .value(
      `select sum(table_id) from information_schema.innodb_tables
       where substring_index(name, '#p#', 1) = ${sqlValue(`${table.schema}/${table.name}`)}`,
    )
    .catch(tolerating(ER.needsPrivilege));
  return { storage: `${found?.origin} ${ids ?? ''}`, nextValue: found?.next ?? undefined };
}
