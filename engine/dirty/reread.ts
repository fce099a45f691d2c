import { writeFile } from 'node:fs/promises';
import { plainFilesSql } from '../../connectors/bulk/plain-spool';
import type { Spool } from '../../connectors/bulk/spool';
import { literal } from '../../connectors/bulk/sql';
import type { SourceColumn } from '../../connectors/columns';
import type { DirtyRow, ReadRequest, Scan, Source } from '../../connectors/contract';
import type { RecordShape } from '../../store/dirty-rows';
import { namesOf } from '../mapping/names';
import type { Rereading } from '../protocol/load-plan';
import { moveInto, planOfKeys, type SplitReading, withSplits } from '../reading/splits';
import type { Runtime } from '../runtime';
import { textOf } from '../values/canonical-text';
import { EnteringRows } from '../values/entering';
import { RowLog } from '../values/row-log';
import type { Transform } from '../values/transform';
import { storedRowsSource } from './stored-source';

export interface Reread {
  /** The load whose dirty rows these are. */
  readonly key: string;
  readonly shape: RecordShape;
  readonly again: Rereading;
  /** As it was for the records. */
  readonly transform: Transform;
}

const GONE = 'The source no longer has this masked row as it was, so it could not be read again.';

/** Reads masked dirty rows from their source again. They are known by what their records may hold: no clear value. */
export async function readAgain(runtime: Runtime, reread: Reread, request: ReadRequest, spool: Spool): Promise<Scan> {
  const { key, shape, again, transform } = reread;
  const { signal } = request;
  const stored = again.identity.map(
    ({ recorded }): SourceColumn => ({ name: recorded, type: { kind: 'text' }, nullable: true, form: 'loose' }),
  );
  const records = await storedRowsSource(runtime.store, key, shape).read({ ...request, columns: stored }, spool);
  const values = stored.map((_, index) => `c${index}`);
  await spool.query(`CREATE TEMP TABLE wanted AS SELECT *, row_number() OVER (PARTITION BY mark) AS turn
    FROM (SELECT *, ${markOf(values)} AS mark FROM (${records.query}))`);
  const marks = (await spool.query('SELECT DISTINCT mark FROM wanted')).map(([mark]) => `${mark}\n`).join('');

  const { connector, dataSource } = await runtime.endpoint(again.reader);
  const source = connector.source(dataSource, again.reader, again.tables);
  const keepPartitions = async (partitions: readonly unknown[]): Promise<boolean[]> => partitions.map(() => true);
  await source.describe({
    inferTypes: false,
    expressions: [],
    keepPartitions,
    spool: () => runtime.openSpool(signal),
    signal,
  });
  const maskingKey = await runtime.maskingKeyFor(transform);
  const files: string[] = [];
  const plan = await planOf(source, reread, spool, signal);
  await withSplits(runtime, { source, transform, streams: 1, signal, plan }, (each) =>
    each(async (scan, own) => {
      const rows = new EnteringRows(transform, scan, new RowLog(own), maskingKey);
      const mark = markOf(again.identity.map(({ input }) => rows.record[input] ?? ''));
      const texts = rows.inputs.map((input, index) => `${textOf({ ...input, sql: `c${index}` })} AS c${index}`);
      await writeFile(own.file('marks.txt'), marks);
      await own.query(`COPY (SELECT ${texts.join(', ')}, ${mark} AS mark FROM (${rows.query()})
        WHERE mark IN (FROM read_csv(${literal(own.file('marks.txt'))}, auto_detect = false, columns = {mark: 'VARCHAR'})))
        TO ${literal(own.file('found.parquet'))}`);
      files.push(await moveInto(spool, own.file('found.parquet')));
    }),
  );
  // Of equal rows, only as many are taken as were dirty.
  await spool.query(`CREATE TEMP TABLE found AS SELECT found.*, wanted.origin
    FROM (SELECT *, row_number() OVER (PARTITION BY mark) AS turn FROM ${plainFilesSql(files)}) found JOIN wanted USING (mark, turn)`);
  return {
    query: 'SELECT * EXCLUDE (mark, turn) FROM found',
    rows: records.rows,
    asText: true,
    async *malformed() {
      const gone = await spool.query(
        `SELECT origin, to_json([${values}]) FROM wanted ANTI JOIN found USING (mark, turn)`,
      );
      yield gone.map(([origin, texts]): DirtyRow => {
        const place = [origin, `${namesOf(stored).join(', ')} = ${texts}`].filter(Boolean).join(', ');
        return { category: 'other', message: GONE, origin: place, record: '' };
      });
    },
  };
}

function markOf(texts: readonly string[]): string {
  return `md5(to_json([${texts.join(', ')}])::VARCHAR)`;
}

/** By key where the records have it in the clear and the source can look it up. Otherwise all rows are gone through. */
async function planOf(
  source: Source,
  { again, transform }: Reread,
  spool: Spool,
  signal: AbortSignal,
): Promise<SplitReading['plan']> {
  const { inputs, hidden = [], replaceCharacters } = transform;
  const key = again.identity.slice(0, again.keyLength).flatMap(({ input }) => inputs[input] ?? []);
  const isAsStored = ({ name, type }: SourceColumn): boolean =>
    !hidden.includes(name) && (type.kind !== 'text' || replaceCharacters.length === 0);
  const isKnown = key.length > 0 && key.every(isAsStored);
  const keys = isKnown ? await spool.query(`SELECT DISTINCT ${key.map((_, index) => `c${index}`)} FROM wanted`) : [];
  const byKey = planOfKeys(
    source,
    key,
    keys.map((row) => row.map(String)),
  );
  return byKey ?? ((request) => source.plan({ ...request, columns: inputs, secret: hidden, signal }));
}
