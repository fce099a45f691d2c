import { sql } from 'kysely';
import type { DirtyCategory, DirtyRow } from '../connectors/contract';
import { isLatestGeneration } from './reports';
import { type Database, insertPages } from './tables';

/** Whether a record holds the source's columns, the target's, or a line that could not be parsed. */
export type RecordShape = 'source' | 'target' | 'line';

/** In the place of a split's index, for the rows that were rejected while publishing. */
export const AT_PUBLISH = -1;

export interface DirtyAttempt {
  readonly key: string;
  readonly split: number;
  readonly attempt: number;
}

export interface StoredDirtyRow extends DirtyRow {
  readonly runId: string;
  readonly node: string;
  readonly source: string;
  readonly target: string;
  readonly time: number;
}

const PAGE_ROWS = 1000;

const COLUMNS = [
  'loads.run_id',
  'loads.path',
  'loads.source',
  'loads.target',
  'dirty_rows.split',
  'dirty_rows.attempt',
  'dirty_rows.position',
  'dirty_rows.created_at',
  'category',
  'message',
  'column_name',
  'origin',
  'record',
] as const;

/** Each attempt stores its rejected rows before it commits. Only those of the attempt that counts are ever read. */
export class DirtyRows {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** `first` is the number of rows that this attempt has stored before. */
  async add(at: DirtyAttempt, first: number, rows: readonly DirtyRow[], shape: RecordShape): Promise<void> {
    // PostgreSQL's text cannot hold NUL. In the record, JSON escapes it.
    const storable = (text: string | undefined): string | null => text?.replaceAll('\0', '\\0') ?? null;
    const values = rows.map((row, offset) => ({
      load_key: at.key,
      split: at.split,
      attempt: at.attempt,
      position: first + offset,
      category: row.category,
      message: storable(row.message) ?? '',
      column_name: storable(row.column),
      origin: storable(row.origin),
      record: JSON.stringify(row.record),
      shape: typeof row.record === 'string' ? 'line' : shape,
      replayed: 0,
      created_at: Date.now(),
    }));
    for (const page of insertPages(values)) {
      await this.#database.insertInto('dirty_rows').values(page).execute();
    }
  }

  /** What is still dirty of a run, after all its replays. */
  async outstanding(runId: string, limit: number, offset: number): Promise<{ total: number; rows: StoredDirtyRow[] }> {
    const query = this.#outstanding(runId);
    const { total } = await query.select(sql<number>`count(*)`.as('total')).executeTakeFirstOrThrow();
    const rows = await query
      .select(COLUMNS)
      .orderBy('loads.created_at')
      .orderBy('loads.key')
      .orderBy('dirty_rows.split')
      .orderBy('dirty_rows.position')
      .limit(limit)
      .offset(offset)
      .execute();
    return { total, rows: rows.map(rowOf) };
  }

  /** The published loads of a run that still have rows to replay. */
  async replayable(runId: string): Promise<{ key: string; shape: RecordShape; target: string }[]> {
    const rows = await this.#outstanding(runId)
      .where('loads.state', '=', 'published')
      .where('shape', '!=', 'line')
      .select(['loads.key', 'shape', 'loads.target'])
      .distinct()
      .orderBy('loads.key')
      .orderBy('shape')
      .execute();
    return rows.map((row) => ({ ...row, shape: row.shape as RecordShape }));
  }

  async *ofLoad(key: string, shape?: RecordShape): AsyncGenerator<StoredDirtyRow[]> {
    const query = this.#counting()
      .select(COLUMNS)
      .where('dirty_rows.load_key', '=', key)
      .where((where) => where.and({ shape }))
      .orderBy('dirty_rows.split')
      .orderBy('dirty_rows.attempt')
      .orderBy('dirty_rows.position')
      .limit(PAGE_ROWS);
    const order = sql`(dirty_rows.split, dirty_rows.attempt, dirty_rows.position)`;
    let page = await query.execute();
    for (let last = page.at(-1); last; last = page.at(-1)) {
      yield page.map(rowOf);
      page = await query.where(order, '>', sql`(${last.split}, ${last.attempt}, ${last.position})`).execute();
    }
  }

  async markReplayed(key: string, shape: RecordShape): Promise<void> {
    const update = this.#database.updateTable('dirty_rows').set({ replayed: 1 });
    await update.where('load_key', '=', key).where('shape', '=', shape).execute();
  }

  /** For a generation that a newer one has replaced. */
  async forget(key: string): Promise<void> {
    await this.#database.deleteFrom('dirty_rows').where('load_key', '=', key).execute();
  }

  #counting() {
    return this.#database
      .selectFrom('dirty_rows')
      .innerJoin('loads', 'loads.key', 'dirty_rows.load_key')
      .leftJoin('splits', (join) =>
        join.onRef('splits.load_key', '=', 'dirty_rows.load_key').onRef('splits.position', '=', 'dirty_rows.split'),
      )
      .where('dirty_rows.attempt', '=', sql<number>`coalesce(splits.dirty_attempt, loads.dirty_attempt)`);
  }

  #outstanding(runId: string) {
    return this.#counting()
      .innerJoin('runs', 'runs.id', 'loads.run_id')
      .where('runs.origin_id', '=', runId)
      .where('replayed', '=', 0)
      .where(isLatestGeneration)
      .where(sql<boolean>`(loads.purpose = 'copy' or (loads.purpose = 'replay' and loads.state = 'published'))`);
  }
}

interface Row {
  run_id: string;
  path: string;
  source: string;
  target: string;
  created_at: number;
  category: string;
  message: string;
  column_name: string | null;
  origin: string | null;
  record: string;
}

function rowOf(row: Row): StoredDirtyRow {
  return {
    runId: row.run_id,
    node: row.path,
    source: row.source,
    target: row.target,
    time: row.created_at,
    category: row.category as DirtyCategory,
    message: row.message,
    column: row.column_name ?? undefined,
    origin: row.origin ?? undefined,
    record: JSON.parse(row.record),
  };
}
