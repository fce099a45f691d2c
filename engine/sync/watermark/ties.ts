import { writeFile } from 'node:fs/promises';
import type { Spool } from '../../../connectors/bulk/spool';
import { literal } from '../../../connectors/bulk/sql';
import type { SourceColumn } from '../../../connectors/columns';
import type { ReadRequest, Scan, Source } from '../../../connectors/contract';
import { Failure } from '../../../definitions/failure';
import type { Ties } from '../../protocol/load-plan';
import type { Runtime } from '../../runtime';
import { textOf } from '../../values/canonical-text';

const PAGE_MARKS = 50_000;
/** A mark by `count` starts with a hash of the cursor's value, which is the first of the identity. */
const VALUE_DIGITS = 16;

/** Reads a split that may hold rows which are loaded already, and leaves those out. All its rows stay in `tied`. */
export async function readUnseen(
  { store }: Runtime,
  source: Pick<Source, 'read'>,
  { cursorId, column, identity, by }: Ties & { readonly cursorId: string },
  request: ReadRequest,
  spool: Spool,
): Promise<Scan> {
  const isIn = (columns: readonly SourceColumn[], { name }: SourceColumn): boolean =>
    columns.some((each) => each.name === name);
  const columns = [...request.columns, ...identity.filter((each) => !isIn(request.columns, each))];
  const scan = await source.read({ ...request, columns }, spool);
  const indexOf = ({ name }: SourceColumn): number => columns.findIndex((each) => each.name === name);
  const texts = identity.map(indexOf).map((index) => {
    const { type, form } = columns[index] as SourceColumn;
    return textOf({ sql: `c${index}`, type, form: scan.asText ? 'text' : form });
  });
  const row = `md5(to_json([${texts.join(', ')}])::VARCHAR)`;
  const numbered = `md5(${row} || row_number() OVER (PARTITION BY ${row}))`;
  const valued = `md5(coalesce(${texts[0]}, ''))[:${VALUE_DIGITS}] || ${numbered}`;
  const mark = { key: row, row: numbered, count: valued }[by];
  const file = spool.file('marks.txt');
  const pages = async function* (): AsyncIterable<string> {
    yield 'mark\n';
    for await (const hashes of store.marks.settled(cursorId)) {
      yield hashes && `${hashes}\n`;
    }
  };
  await writeFile(file, pages());
  const seen = `read_csv(${literal(file)}, auto_detect = false, header = true, columns = {mark: 'VARCHAR'})`;
  await spool.query(`CREATE TEMP TABLE tied AS SELECT *, mark IN (FROM ${seen}) AS is_seen
    FROM (SELECT *, ${mark} AS mark, c${indexOf(column)} IS NULL AS is_null FROM (${scan.query}))`);
  if (by === 'count') {
    await leaveOutChanged(spool, seen, column);
  }
  const [[rows] = []] = await spool.query('SELECT count(*) FROM tied WHERE NOT is_seen');
  const list = [...request.columns.map((_, index) => `c${index}`), 'origin'];
  return { ...scan, rows: Number(rows), query: `SELECT ${list.join(', ')} FROM tied WHERE NOT is_seen` };
}

/** Where a value has no more rows than before, those that look new have only changed, as one with `now()` in it does. */
async function leaveOutChanged(spool: Spool, seen: string, column: SourceColumn): Promise<void> {
  const value = `mark[:${VALUE_DIGITS}]`;
  await spool.query(`CREATE TEMP TABLE changed AS SELECT value, present - loaded AS gained
    FROM (SELECT ${value} AS value, count(*) AS present, count(*) FILTER (is_seen) AS same FROM tied WHERE NOT is_null GROUP BY ALL)
    JOIN (SELECT ${value} AS value, count(*) AS loaded FROM ${seen} GROUP BY ALL) USING (value) WHERE same < loaded;
    UPDATE tied SET is_seen = true WHERE ${value} IN (SELECT value FROM changed)`);
  const [[gains] = []] = await spool.query('SELECT count(*) FROM changed WHERE gained > 0');
  if (gains) {
    throw new Failure(
      'permanent',
      `at the cursor's value of "${column.name}" some rows are new and others have changed, and without a key nothing tells ` +
        'which are which. Give the writer "keyColumns". Then check which rows the target has, and set the cursor',
    );
  }
}

/** Follows `readUnseen`. They count once this attempt does. */
export async function storeMarks(
  { store }: Runtime,
  cursorId: string,
  { key, index, attempt }: ReadRequest,
  spool: Spool,
): Promise<void> {
  const add = (page: number, ofNulls: boolean, hashes: string): Promise<void> =>
    store.marks.add(cursorId, { key, split: index, attempt }, page, { ofNulls, hashes });
  const [[count] = []] = await spool.query('SELECT count(*) FROM tied');
  // Even without rows, since any page at all says that the marks before are out of date.
  let page = 0;
  await add(page++, false, '');
  for (let start = 0; start < Number(count); start += PAGE_MARKS) {
    const rows = `(SELECT mark, is_null FROM tied LIMIT ${PAGE_MARKS} OFFSET ${start})`;
    for (const [ofNulls, hashes] of await spool.query(
      `SELECT is_null, string_agg(mark, chr(10)) FROM ${rows} GROUP BY ALL`,
    )) {
      await add(page++, ofNulls === true, String(hashes));
    }
  }
}
