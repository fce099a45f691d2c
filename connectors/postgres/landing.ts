import { Failure } from '../../definitions/failure';
import { quoteIdentifier, sqlValue } from '../../definitions/sql-template';
import type { Load, Rejections } from '../contract';
import { isTable, nameList, qualified, type Relation } from './catalog';
import { primaryKeyDdl } from './ddl';
import { hasCode, isRowError, judgeInsert, type PostgresFailure } from './errors';
import type { Place } from './place';
import { rejectRepeatedKeys, sameKey, screen } from './screening';
import { seal } from './seal';
import type { Session } from './session';
import { type Reason, Sieve } from './sieve';

/** Moves the staged rows into the target, inside the publish transaction. Each way gives the rows it rejected. */
export class Landing {
  readonly #session: Session;
  readonly #place: Place;
  readonly #load: Load;
  readonly #rejections: Rejections;
  readonly #target: string;
  readonly #staging: string;
  readonly #names: string[];

  constructor(session: Session, place: Place, load: Load, rejections: Rejections) {
    this.#session = session;
    this.#place = place;
    this.#load = load;
    this.#rejections = rejections;
    this.#target = qualified(place.target);
    this.#staging = qualified(place.staging);
    this.#names = load.columns.map(({ name }) => name);
  }

  /** The staging table becomes the target. */
  async byRenaming(rowsStaged: number): Promise<number> {
    const { staging, target } = this.#place;
    const moved = qualified({ schema: target.schema, name: staging.name });
    if (staging.schema !== target.schema) {
      await this.#session.run(`alter table ${this.#staging} set schema ${quoteIdentifier(target.schema)}`);
    }
    await this.#session.run(`alter table ${moved} rename to ${quoteIdentifier(target.name)}`);
    const sieve = new Sieve(this.#session, this.#target, this.#load.columns, this.#rejections);
    const [keyDdl] = primaryKeyDdl(target, this.#load);
    if (keyDdl) {
      await this.#session.runOrUndo(keyDdl).catch(async (error) => {
        if (!hasCode(error, '23505')) {
          throw error;
        }
        await rejectRepeatedKeys(sieve, this.#target, this.#load.keyColumns);
        await this.#session.run(keyDdl);
      });
    }
    const rows = rowsStaged - sieve.rejected;
    await seal(this.#session, this.#place, { table: target, rows, indexed: keyDdl !== undefined });
    return sieve.rejected;
  }

  /** The target stays the table that it is, with its views, grants, indexes, triggers and keys. */
  async byInserting(relation: Relation): Promise<number> {
    const sieve = new Sieve(this.#session, this.#staging, this.#load.columns, this.#rejections);
    const mergeKey = await this.#clear(relation);
    const isConflictKey = mergeKey !== undefined && this.#suitsOnConflict(relation, mergeKey);
    if (mergeKey && !isConflictKey) {
      await rejectRepeatedKeys(sieve, this.#staging, mergeKey);
    }
    const checkDeferred = await this.#deferredChecks(relation);
    const apply = (condition: string): Promise<unknown> =>
      this.#session.run(
        [
          mergeKey ? this.#mergeSql(mergeKey, condition, isConflictKey) : this.#insertSql(condition),
          ...checkDeferred,
        ].join(';'),
      );
    await this.#session
      .savepoint(() => apply('true'))
      .catch(async (error) => {
        if (!isRowError(error, judgeInsert)) {
          throw error;
        }
        const tables = { target: this.#target, staging: this.#staging };
        await screen(this.#session, sieve, { ...tables, relation, names: this.#names, merges: mergeKey !== undefined });
        const blame = ({ constraint }: PostgresFailure): Promise<Partial<Reason>> => this.#blame(relation, constraint);
        await sieve.applyAround({ apply, judge: judgeInsert, blame });
      });
    await this.#advanceSequences(relation);
    await this.#session.run(`drop table ${this.#staging}`);
    return sieve.rejected;
  }

  /**
   * Deletes what an overwrite replaces, and gives the key by which rows are then merged, if any. TRUNCATE would block
   * readers, and show an empty table to those with an older snapshot.
   */
  async #clear(relation: Relation): Promise<readonly string[] | undefined> {
    const { mode, keyColumns } = this.#load;
    if (mode !== 'overwrite') {
      return mode === 'upsert' ? keyColumns : undefined;
    }
    const references = await this.#session.rows<{ table: string; cascades: boolean }>(
      `select conrelid::regclass::text as table, confdeltype not in ('a', 'r') as cascades from pg_constraint
       where contype = 'f' and confrelid = $1 and conrelid <> confrelid and conparentid = 0`,
      [relation.oid],
    );
    const key = relation.uniqueKeys.find(({ columns }) => this.#writesAll(columns))?.columns;
    if (references.length > 0 && key) {
      // Rows that stay must not be deleted even for a moment, or the tables that refer to them would lose theirs.
      await this.#session.run(
        `delete from ${this.#target} as target where not exists (select from ${this.#staging} as staged where ${sameKey(key)})`,
      );
      return key;
    }
    const cascading = references.find(({ cascades }) => cascades);
    if (cascading) {
      throw new Failure(
        'permanent',
        `overwriting ${this.#target} would change ${cascading.table} through its foreign key. Write the target's key too`,
      );
    }
    await this.#session.run(`delete from ${this.#target}`);
    return undefined;
  }

  #writesAll(columns: readonly string[]): boolean {
    return columns.every((name) => this.#names.includes(name));
  }

  /** ON CONFLICT needs an index, something to update, and a whole valid row even where it only updates. */
  #suitsOnConflict({ uniqueKeys, columns }: Relation, key: readonly string[]): boolean {
    const required = columns.filter(({ nullable, hasDefault }) => !nullable && !hasDefault).map(({ name }) => name);
    const indexes = uniqueKeys.filter((index) => isSameSet(index.columns, key));
    const isIndexed = indexes.length > 0 && indexes.every(({ immediate }) => immediate);
    return isIndexed && key.length < this.#names.length && this.#writesAll(required);
  }

  #insertSql(condition: string): string {
    return `insert into ${this.#target} (${nameList(this.#names)}) overriding system value
      select ${nameList(this.#names)} from ${this.#staging} as staged where ${condition}`;
  }

  #mergeSql(key: readonly string[], condition: string, onConflict: boolean): string {
    const others = this.#names.filter((name) => !key.includes(name)).map(quoteIdentifier);
    const assign = (from: string): string => others.map((name) => `${name} = ${from}.${name}`).join(', ');
    if (onConflict) {
      return `${this.#insertSql(condition)} on conflict (${nameList(key)}) do update set ${assign('excluded')}`;
    }
    const update = `update ${this.#target} as target set ${assign('staged')}
      from ${this.#staging} as staged where ${condition} and ${sameKey(key)};`;
    const isNew = `not exists (select from ${this.#target} as target where ${sameKey(key)})`;
    return `${others.length > 0 ? update : ''} ${this.#insertSql(`${condition} and ${isNew}`)}`;
  }

  /** The columns of the constraint that refused a row. */
  async #blame({ oid }: Relation, constraint: string | undefined): Promise<Partial<Reason>> {
    const column = await this.#session.value<string | null>(
      `select string_agg(attname, ', ' order by attnum) from pg_constraint
       join pg_attribute on attrelid = conrelid and attnum = any (conkey) where conrelid = $1 and conname = $2`,
      [oid, constraint ?? null],
    );
    return column ? { column } : {};
  }

  /** A deferred constraint would fail only at commit, where no row can be blamed. */
  async #deferredChecks({ oid }: Relation): Promise<string[]> {
    const names = await this.#session.value<string | null>(
      `select string_agg(connamespace::regnamespace || '.' || quote_ident(conname), ', ')
       from pg_constraint where conrelid = $1 and condeferred`,
      [oid],
    );
    return names ? [`set constraints ${names} immediate`, `set constraints ${names} deferred`] : [];
  }

  /** So that the next id which the target hands out is not one that was just written. */
  async #advanceSequences(relation: Relation): Promise<void> {
    const candidates = relation.columns.filter(({ name, hasDefault }) => hasDefault && this.#names.includes(name));
    if (!isTable(relation) || candidates.length === 0) {
      return;
    }
    const sequences = await this.#session.rows<{ name: string; sequence: string }>(
      `select name, seqrelid::regclass::text as sequence from unnest($2::text[]) as name
       join pg_sequence on seqrelid = pg_get_serial_sequence($1, name)::regclass
       where seqincrement > 0 and has_sequence_privilege(seqrelid, 'update') and has_sequence_privilege(seqrelid, 'select')`,
      [this.#target, candidates.map(({ name }) => name)],
    );
    for (const { name, sequence } of sequences) {
      await this.#session.run(
        `select setval(${sqlValue(sequence)}, written.most)
         from (select max(${quoteIdentifier(name)}) as most from ${this.#staging}) as written, ${sequence} as state
         where written.most >= state.last_value`,
      );
    }
  }
}

function isSameSet(one: readonly string[], other: readonly string[]): boolean {
  return one.length === other.length && one.every((name) => other.includes(name));
}
