import { createReadStream } from 'node:fs';
import type { Spool } from '../../../connectors/bulk/spool';
import { literal } from '../../../connectors/bulk/sql';
import { OPERATIONS } from '../../../connectors/changes/batch';
import type { PipeFeed, Scan } from '../../../connectors/contract';
import type { GivenRows } from '../../protocol/split-staging';
import { fromCanonical } from '../../values/canonical-text';
import { withLeftOut } from './left-out';
import { fieldOf, keyColumns, keyFields, openChanges, readAgain, scanOf, type TableChanges } from './scans';

export interface MirrorScans {
  /** The last state of each changed key that is still there. */
  readonly rows: GivenRows;
  /** The others. */
  readonly removed: GivenRows;
}

const MANY_ROWS = 2000;
const READ_BYTES = 1024 * 1024;

/** What a batch comes to for a mirror. Only the changes after its last TRUNCATE count. */
export async function mirrorScans(changes: TableChanges, spool: Spool): Promise<MirrorScans> {
  const { rows, removed, logged } = await textScans(changes, spool);
  const pipes = logged !== undefined && changes.pipes && changes.spelling.hasLines?.(changes.followed);
  return {
    rows: {
      spool,
      scan: () => typedInOrder(rows, 'kept', changes, spool),
      pipe: pipes ? (consume) => pipeLines(logged, changes, spool, consume) : undefined,
    },
    removed: {
      spool,
      scan: async () => typedInOrder(await withLeftOut(removed, rows, changes, spool), 'removed', changes, spool),
    },
  };
}

async function pipeLines(
  from: string,
  { followed, rows: { isSortable } }: TableChanges,
  spool: Spool,
  consume: Parameters<PipeFeed>[0],
): Promise<number> {
  const order = keyColumns(followed).map((column) => fromCanonical(fieldOf(followed, column) ?? '', column.type));
  const file = spool.file('lines.txt');
  const [[rows] = []] = await spool.query(`COPY (SELECT line FROM ${from} ${isSortable ? `ORDER BY ${order}` : ''})
    TO ${literal(file)} (FORMAT csv, HEADER false, QUOTE '', ESCAPE '')`);
  await consume(createReadStream(file, { highWaterMark: READ_BYTES }));
  return Number(rows);
}

/** Typed values go into a target sooner than text does, and rows in the key's order touch each of its pages once. */
async function typedInOrder(
  scan: Scan,
  table: string,
  { transform: { inputs }, followed, rows }: TableChanges,
  spool: Spool,
): Promise<Scan> {
  if (scan.rows < MANY_ROWS || !rows.isSortable) {
    return scan;
  }
  const values = inputs.map(({ form, type }, index) =>
    form === 'typed' ? fromCanonical(`c${index}`, type) : `c${index}`,
  );
  const losses = values.map((_, index) => `(v${index} IS NULL AND c${index} IS NOT NULL)`);
  const order = followed.key.map((name) => `v${inputs.findIndex((input) => input.name === name)}`);
  await spool.query(`CREATE TEMP TABLE ${table} AS
    SELECT ${values.map((_, index) => `v${index} AS c${index}`)}, origin, ${losses.join(' OR ')} AS is_beyond
    FROM (SELECT *, ${values.map((value, index) => `${value} AS v${index}`)} FROM (${scan.query})) ORDER BY ${order}`);
  const [[isBeyond] = []] = await spool.query(`SELECT bool_or(is_beyond) FROM ${table}`);
  return isBeyond ? scan : { rows: scan.rows, query: `SELECT * EXCLUDE (is_beyond) FROM ${table}` };
}

/** Where no row is read again, `logged` is what follows FROM to give those of `rows` as `changes` has them. */
async function textScans(changes: TableChanges, spool: Spool): Promise<{ rows: Scan; removed: Scan; logged?: string }> {
  const {
    followed,
    transform: { inputs },
    rows,
  } = changes;
  await openChanges(changes, spool);
  const key = keyFields(followed).join(', ');
  const truncates = `SELECT max(sequence) FROM changes WHERE operation = ${OPERATIONS.truncate}`;
  const counting = rows.counts[OPERATIONS.truncate] ? `sequence > (${truncates})` : 'true';
  const isDoubted = followed.rereads
    ? keyFields(followed)
        .map((field) => `${field} IS NOT NULL`)
        .join(' AND ')
    : '"unknown" IS NOT NULL';
  const fate = `CASE WHEN ${isDoubted} THEN 2 WHEN operation = ${OPERATIONS.delete} THEN 1 ELSE 0 END`;
  // One number holds a change's place and its fate, so that finding the last takes only the key's columns.
  await spool.query(`CREATE TEMP TABLE latest AS SELECT last // 4 AS sequence, last % 4 AS fate
    FROM (SELECT max(sequence::BIGINT * 4 + ${fate}) AS last FROM changes WHERE ${counting} GROUP BY ${key})`);
  const [[kept, deleted, doubted] = []] = await spool.query(
    `SELECT ${[0, 1, 2].map((each) => `count(*) FILTER (fate = ${each})`)} FROM latest`,
  );
  const having = (each: number): string =>
    `(FROM changes WHERE sequence::BIGINT IN (SELECT sequence FROM latest WHERE fate = ${each}))`;
  const values = inputs.map((input) => fieldOf(followed, input) ?? 'NULL::VARCHAR');
  const keyValues = inputs.map(
    (input, index) => (followed.key.includes(input.name) && values[index]) || 'NULL::VARCHAR',
  );
  const logged = scanOf(values, having(0), kept, '"position"');
  if (!doubted) {
    return { rows: logged, removed: scanOf(keyValues, having(1), deleted, '"position"'), logged: having(0) };
  }
  await spool.query(`CREATE TEMP TABLE doubted AS SELECT ${key} FROM ${having(2)}`);
  await readAgain(changes, 'doubted', inputs, spool);
  // A collation may find a row under two spellings of its key.
  await spool.query(`CREATE TEMP TABLE found AS SELECT DISTINCT * FROM again ANTI JOIN ${having(0)} logged USING (${key});
    CREATE TEMP TABLE gone AS SELECT ${key} FROM ${having(1)} UNION ALL FROM doubted ANTI JOIN again USING (${key})`);
  const [[found, gone] = []] = await spool.query('SELECT (SELECT count(*) FROM found), (SELECT count(*) FROM gone)');
  const again = scanOf(
    inputs.map((_, index) => `c${index}`),
    'found',
    found,
  );
  return {
    rows: { ...logged, query: `${logged.query} UNION ALL ${again.query}`, rows: logged.rows + again.rows },
    removed: scanOf(keyValues, 'gone', gone),
  };
}
