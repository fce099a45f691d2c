import type { Spool } from '../../../connectors/bulk/spool';
import { literal } from '../../../connectors/bulk/sql';
import { OPERATIONS } from '../../../connectors/changes/batch';
import type { SourceColumn } from '../../../connectors/columns';
import type { Scan } from '../../../connectors/contract';
import { LOG_COLUMNS } from './log-columns';
import { fieldOf, keyFields, openChanges, readAgain, scanOf, type TableChanges } from './scans';

/** Every change of a batch, as rows of a log. */
export async function logScan(changes: TableChanges, spool: Spool): Promise<Scan> {
  const {
    followed,
    transform: { inputs },
    rows,
  } = changes;
  await openChanges(changes, spool);
  const { from, unknown } = rows.hasUnknown
    ? await filledIn(changes, spool)
    : { from: 'changes', unknown: 'NULL::VARCHAR' };
  const values = [
    ...inputs.slice(0, -LOG_COLUMNS.length).map((input) => fieldOf(followed, input) ?? ''),
    `[${Object.keys(OPERATIONS).map(literal)}][operation + 1]`,
    '"position"',
    '(sequence - first + 1)::BIGINT::VARCHAR',
    "make_timestamp(committed_at::BIGINT)::VARCHAR || '+00'",
    unknown,
  ];
  await spool.query('CREATE TEMP TABLE firsts AS SELECT "position", min(sequence) AS first FROM changes GROUP BY ALL');
  const scan = scanOf(values, `${from} JOIN firsts USING ("position")`, rows.spool.rows, '"position"');
  return rows.isSortable ? { ...scan, query: `${scan.query} ORDER BY sequence` } : scan;
}

/**
 * A value that an update has left out is the one of the change before it. Where the batch has none, it is the one that
 * the source has now, unless a later change has replaced it.
 */
async function filledIn(changes: TableChanges, spool: Spool): Promise<{ from: string; unknown: string }> {
  const { columns, key: keyNames } = changes.followed;
  const listed = `SELECT DISTINCT unnest(regexp_extract_all("unknown", '[0-9]+')) FROM changes ORDER BY 1`;
  const indexes = (await spool.query(listed)).map(([index]) => Number(index));
  const lists = (entry: string): string => `coalesce(regexp_matches("unknown", ',${entry},'), false)`;
  const lacks = (index: number): string => lists(`u?${index}`);
  const namesWhere = (isUnknown: (index: number) => string): string => {
    const names = indexes.map((index) => `if(${isUnknown(index)}, ${literal(columns[index]?.name ?? '')}, NULL)`);
    return `nullif(concat_ws(',', ${names.join(', ')}), '')`;
  };
  if (keyNames.length === 0) {
    return { from: 'changes', unknown: namesWhere(lacks) };
  }
  const key = keyFields(changes.followed).join(', ');
  await spool.query(`CREATE TEMP TABLE doubted AS SELECT DISTINCT ${key} FROM changes WHERE "unknown" IS NOT NULL`);
  await readAgain(
    changes,
    'doubted',
    indexes.map((index) => columns[index] as SourceColumn),
    spool,
  );
  const spans = indexes.map(
    (index) => `count(*) FILTER (NOT ${lists(`u${index}`)} OR operation <> ${OPERATIONS.update})
      OVER (PARTITION BY ${key} ORDER BY sequence) AS span${index}`,
  );
  const fills = indexes.map((index, place) => {
    const [tells, over] = [
      `NOT ${lacks(index)} AND operation < ${OPERATIONS.delete}`,
      `OVER (PARTITION BY ${key}, span${index})`,
    ];
    const isCurrent = `span${index} = max(span${index}) OVER (PARTITION BY ${key}) AND is_there`;
    return `CASE WHEN NOT ${lacks(index)} THEN [f${index}] WHEN bool_or(${tells}) ${over} THEN [max(f${index}) ${over}]
      WHEN ${isCurrent} THEN [c${place}] END AS known${index}`;
  });
  const joined = `SELECT *, ${spans.join(', ')} FROM changes LEFT JOIN (SELECT DISTINCT *, true AS is_there FROM again) USING (${key})`;
  const replaced = indexes.map((index) => `known${index}[1] AS f${index}`);
  return {
    from: `(SELECT * REPLACE (${replaced.join(', ')}) FROM (SELECT *, ${fills.join(', ')} FROM (${joined})))`,
    unknown: namesWhere((index) => `known${index} IS NULL`),
  };
}
