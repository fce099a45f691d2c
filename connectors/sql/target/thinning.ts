import { sum } from '../../bulk/sum';
import { receiptsOf } from '../../changes/parts';
import type { Part, Receipt } from '../../contract';
import type { Table } from '../dialect';
import type { SqlSession } from '../session';
import type { Job } from './dialect';
import { isSameSet } from './landing';
import { seal, stagingOf } from './place';
import type { SieveDialect } from './sieve';

/** What a version or a mirror's parts take from the staged rows and from the target, before the rows land. */
export class Thinning<Session extends SqlSession> {
  readonly #dialect: SieveDialect<Session>;
  readonly #job: Job<Session>;
  readonly #receipts: readonly Receipt[];
  readonly #staging: string;
  readonly #target: string;

  constructor(dialect: SieveDialect<Session>, job: Job<Session>, receipts: readonly Receipt[]) {
    this.#dialect = dialect;
    this.#job = job;
    this.#receipts = receipts;
    this.#staging = job.session.words.qualified(job.place.staging);
    this.#target = job.session.words.qualified(job.place.target);
  }

  /** The keys that count as written. */
  get rowsRemoved(): number {
    return this.#job.load.mirror === 'changes' ? this.#rowsOf('removed') : 0;
  }

  /** Gives the number of staged rows that are left. */
  async thinStaging({ hasTarget }: { hasTarget: boolean }): Promise<number> {
    const { session, place, load } = this.#job;
    const rows = this.#rowsOf();
    const statements = [...(load.mirror === 'copy' ? await this.#corrections() : []), ...this.#outdated(hasTarget)];
    if (statements.length === 0) {
      return rows;
    }
    await seal(this.#job, place.staging, rows);
    for (const statement of statements) {
      await session.run(statement);
    }
    return Number(await session.value(`select ${session.countSql} from ${this.#staging}`));
  }

  async deleteRemoved({ uniqueKeys }: Table): Promise<void> {
    const isIndexed = uniqueKeys.some(({ columns }) => isSameSet(columns, this.#job.load.keyColumns));
    const removed = this.#job.load.mode === 'upsert' ? await this.#sealed('removed') : undefined;
    await (removed && this.#job.session.run(this.#deleteSql(this.#target, removed, isIndexed)));
  }

  async #corrections(): Promise<string[]> {
    const { session, load } = this.#job;
    const [removed, corrected] = [await this.#sealed('removed'), await this.#sealed('corrected')];
    const names = session.words.nameList(load.columns.map(({ name }) => name));
    return [
      ...[removed, corrected].flatMap((part) => (part ? this.#deleteSql(this.#staging, part) : [])),
      ...(corrected ? [`insert into ${this.#staging} (${names}) select ${names} from ${corrected}`] : []),
    ];
  }

  #outdated(hasTarget: boolean): string[] {
    const { session, load } = this.#job;
    const { nameList, quoteIdentifier, sameKey } = session.words;
    if (!load.version) {
      return [];
    }
    const [key, version] = [load.keyColumns, quoteIdentifier(load.version.column)];
    const belowOneOf = (table: string): string => {
      const isNewer = `newer.${version} is not null and (staged.${version} is null or staged.${version} < newer.${version})`;
      const exists = `exists (select 1 from ${table} as newer where ${sameKey(key, 'newer')} and ${isNewer})`;
      return this.#dialect.deleteSql(this.#staging, 'staged', exists);
    };
    const latest = `(select ${nameList(key)}, max(${version}) as ${version} from ${this.#staging}
      group by ${nameList(key)} having count(*) > 1)`;
    const isComparable = load.version.keepsNewer && hasTarget && !load.addedColumns.includes(load.version.column);
    return [belowOneOf(latest), ...(isComparable ? [belowOneOf(this.#target)] : [])];
  }

  #deleteSql(table: string, keys: string, isIndexed = false): string {
    const { session, load } = this.#job;
    return this.#dialect.deleteJoinedSql(table, keys, session.words.sameKey(load.keyColumns), isIndexed);
  }

  /** The table of a part that has rows. */
  async #sealed(kind: Part['kind']): Promise<string | undefined> {
    const [{ part } = {}] = receiptsOf(this.#receipts, kind);
    const rows = this.#rowsOf(kind);
    if (!part || rows === 0) {
      return undefined;
    }
    const table = stagingOf(this.#job.place.staging.schema, part.key);
    await seal(this.#job, table, rows);
    return this.#job.session.words.qualified(table);
  }

  #rowsOf(kind?: Part['kind']): number {
    return sum(receiptsOf(this.#receipts, kind).map(({ rowsStaged }) => rowsStaged));
  }
}
