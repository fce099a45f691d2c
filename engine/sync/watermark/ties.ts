import { writeFile } from 'node:fs/promises';
import type { Spool } from '../../../connectors/bulk/spool';
import { literal } from '../../../connectors/bulk/sql';
import type { SourceColumn } from '../../../connectors/columns';
import type { ReadRequest, Scan, Source } from '../../../connectors/contract';
import type { SyncPlan } from '../../protocol/load-plan';
import type { Runtime } from '../../runtime';
import { textOf } from '../../values/canonical-text';

type Ties = NonNullable<SyncPlan['ties']> & { readonly cursorId: string };

const PAGE_MARKS = 50_000;

/** Reads a split that may hold rows which are loaded already, and leaves those out. All its rows stay in `tied`. */
export async function readUnseen(
  { store }: Runtime,
  source: Pick<Source, 'read'>,
  { cursorId, column, identity, isKeyless }: Ties,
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
  // Equal rows of a table without a key are counted.
  const mark = isKeyless ? `md5(${row} || row_number() OVER (PARTITION BY ${row}))` : row;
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
  const [[rows] = []] = await spool.query('SELECT count(*) FROM tied WHERE NOT is_seen');
  const list = [...request.columns.map((_, index) => `c${index}`), 'origin'];
  return { ...scan, rows: Number(rows), query: `SELECT ${list.join(', ')} FROM tied WHERE NOT is_seen` };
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
