import { writeFile } from 'node:fs/promises';
import type { Spool } from '../../connectors/bulk/spool';
import { literal } from '../../connectors/bulk/sql';
import type { LogicalType, SourceColumn } from '../../connectors/columns';
import { Failure } from '../../definitions/failure';
import { conjuncts, formulaNames } from '../../definitions/formula/bind';
import type { Formula } from '../../definitions/formula/syntax';
import { Layers } from '../values/layers';
import { compileCondition } from './compile';
import { literalAs } from './literals';
import { TEXT } from './term';

type Row = Readonly<Record<string, string | null>>;

/** Past this many ways to type its columns, a condition prunes nothing. */
const MAX_TYPINGS = 16;

let files = 0;

/** Evaluates a bound formula that reads no columns. NULL counts as false. */
export async function evaluateCondition(formula: Formula, spool: Spool, timezone: string): Promise<boolean> {
  const layers = new Layers();
  const { sql, failure } = compileCondition(formula, { columns: [], spelling: {}, timezone, define: layers.define });
  const [[holds, message] = []] = await spool.query(
    `SELECT ${sql}, ${failure ?? 'NULL'} FROM (${layers.over('SELECT 1')})`,
  );
  if (typeof message === 'string') {
    throw new Failure('permanent', message);
  }
  return holds === true;
}

/**
 * Which partitions may hold rows that the formula wants. A partition's column may later be given a type, under which
 * "9" is less than "10", or stay text, under which it is not; so a partition is dropped only if no typing wants it.
 */
export async function matchRows(
  formula: Formula,
  rows: readonly Row[],
  spool: Spool,
  timezone: string,
): Promise<boolean[]> {
  const kept = rows.map(() => true);
  for (const condition of conjuncts(formula)) {
    const names = [...new Set(formulaNames(condition).names.map(({ name }) => name))];
    const typings = typingsOf(names, rows);
    if (typings.length > MAX_TYPINGS) {
      continue;
    }
    const query = await spoolRows(rows, names, spool);
    const wanted = new Set<number>();
    for (const columns of typings) {
      for (const index of await wantedRows(condition, columns, query, spool, timezone)) {
        wanted.add(index);
      }
    }
    rows.forEach((row, index) => {
      kept[index] &&= wanted.has(index) || names.some((name) => !Object.hasOwn(row, name));
    });
  }
  return kept;
}

/** Every way to give the columns types that some of their values have. The first leaves them all text. */
function typingsOf(names: readonly string[], rows: readonly Row[]): SourceColumn[][] {
  let typings: SourceColumn[][] = [[]];
  for (const name of names) {
    const types = new Map<string, LogicalType>([['text', TEXT]]);
    for (const value of new Set(rows.map((row) => row[name]))) {
      for (const family of ['number', 'date', 'boolean'] as const) {
        const reading = typeof value === 'string' ? literalAs(value, family, 0) : undefined;
        if (reading && (family !== 'boolean' || /^[a-z]{4}/i.test(value ?? ''))) {
          const type: LogicalType = family === 'number' ? { kind: 'numeric' } : reading.type;
          types.set(JSON.stringify(type), type);
        }
      }
    }
    typings = typings
      .slice(0, MAX_TYPINGS + 1)
      .flatMap((columns) =>
        [...types.values()].map((type): SourceColumn[] => [...columns, { name, type, nullable: true, form: 'loose' }]),
      );
  }
  return typings;
}

async function spoolRows(rows: readonly Row[], names: readonly string[], spool: Spool): Promise<string> {
  const file = spool.file(`partitions-${files++}.jsonl`);
  const lines = rows.map((row, place) => JSON.stringify({ place, texts: names.map((name) => row[name] ?? null) }));
  await writeFile(file, lines.join('\n'));
  const columns = ['place', ...names.map((_, index) => `texts[${index + 1}] AS c${index}`)];
  return `SELECT ${columns.join(', ')} FROM read_ndjson(${literal(file)},
    columns = {place: 'INTEGER', texts: 'VARCHAR[]'}, hive_partitioning = false)`;
}

/** A value that fails as text is in doubt. One that fails as another type shows that its column is not of that type. */
async function wantedRows(
  condition: Formula,
  columns: readonly SourceColumn[],
  query: string,
  spool: Spool,
  timezone: string,
): Promise<number[]> {
  const isText = columns.every(({ type }) => type.kind === 'text');
  const layers = new Layers();
  let wanted: string;
  try {
    const { sql, failure } = compileCondition(condition, { columns, spelling: {}, timezone, define: layers.define });
    wanted = isText && failure ? `${sql} OR ${failure} IS NOT NULL` : sql;
  } catch (error) {
    if (!(error instanceof Failure)) {
      throw error;
    }
    wanted = String(isText);
  }
  const answers = await spool.query(`SELECT place, ${wanted} FROM (${layers.over(query)})`);
  return answers.filter(([, holds]) => holds).map(([place]) => Number(place));
}
