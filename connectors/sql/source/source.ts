import { Failure } from '../../../definitions/failure';
import { suggest } from '../../../definitions/suggest';
import type { ReaderParameters } from '../../../definitions/task';
import type { Spool } from '../../bulk/spool';
import { unlessUnfit } from '../../bulk/unfit';
import type { Column, SourceColumn } from '../../columns';
import type {
  DescribeRequest,
  Gauge,
  PlanRequest,
  ReadPlan,
  ReadRequest,
  Scan,
  SelectedColumn,
  Source,
  SourceSchema,
  SourceTable,
  Split,
} from '../../contract';
import type { Dialect, Table } from '../dialect';
import type { SqlDatabase, SqlSession } from '../session';
import { filteredNumbers, Selection } from './select';
import { ASSUMED_ROW_BYTES, type Range, type Survey, splitTable, type TableToSplit } from './splits';
import { type CursorDialect, gaugeOf, windowSql } from './window';

export interface SourceDialect<Session extends SqlSession, Described extends Table = Table>
  extends Dialect<Session, Described> {
  /** The columns that a query gives, without running it. */
  describeQuery(session: Session, query: string): Promise<Column[]>;
  /** Gives nothing where the size cannot be had cheaply, and is of no use for splitting. */
  survey(session: Session, subject: TableToSplit<Described>, request: PlanRequest): Promise<Survey | undefined>;
  formOf(column: Column): Pick<SourceColumn, 'form' | 'alsoText'>;
  readonly cursors: CursorDialect<Session, Described>;
}

type Shard<Described extends Table> = Omit<TableToSplit<Described>, 'key'>;

type SplitDetail = { readonly shard: number; readonly where: string; readonly orderBy: readonly string[] };

/** A window of no more rows is one split, and its table is not surveyed. */
const FEW_ROWS = 20_000;
const NO_ROWS = 'no new rows';

/** The parts of the query that reads one split. */
export interface SplitQuery {
  readonly selection: Selection;
  /** The FROM and WHERE clauses. */
  readonly from: string;
  /** Where the reader has a `limit`: the ORDER BY clause, which is empty for a table without a key. */
  readonly order: string;
}

/** Describes tables or a query, and plans their splits. */
export abstract class SqlSource<Session extends SqlSession, Described extends Table = Table> implements Source {
  readonly label: string;
  protected readonly database: SqlDatabase<Session>;
  protected readonly reader: ReaderParameters;
  protected readonly tables: readonly SourceTable[];
  readonly #dialect: SourceDialect<Session, Described>;
  #shards: Shard<Described>[] = [];

  constructor(
    dialect: SourceDialect<Session, Described>,
    database: SqlDatabase<Session>,
    reader: ReaderParameters,
    tables: readonly SourceTable[],
  ) {
    this.#dialect = dialect;
    this.database = database;
    this.reader = reader;
    this.tables = tables;
    const [first] = tables;
    const more = tables.length > 1 ? ` and ${tables.length - 1} more` : '';
    this.label = reader.querySql
      ? `a query on ${database.name}`
      : `${database.name}.${first?.schema}.${first?.name}${more}`;
  }

  abstract read(request: ReadRequest, spool: Spool): Promise<Scan>;

  describe({ expressions, signal }: DescribeRequest): Promise<SourceSchema> {
    return this.database.use({ signal }, async (session) => {
      this.#shards = [];
      for (const table of this.tables) {
        const shard = await this.#describeShard(session, new Selection(session.words, this.reader, table));
        const numbers = filteredNumbers(this.reader, shard.columns);
        this.#shards.push({ ...shard, selection: new Selection(session.words, this.reader, table, numbers) });
      }
      const [first, ...others] = this.#shards as [Shard<Described>, ...Shard<Described>[]];
      for (const other of others) {
        checkSameColumns(first, other);
      }
      const nullable = new Set(
        this.#shards.flatMap(({ columns }) => columns.filter((c) => c.nullable).map((c) => c.name)),
      );
      const readable = ({ name, type, nullable, native }: Column): SourceColumn => {
        const column = { name, type, nullable, native };
        return { ...column, ...this.#dialect.formOf(column) };
      };
      return {
        columns: first.columns.map((column) => readable({ ...column, nullable: nullable.has(column.name) })),
        expressions: (await this.#describeExpressions(session, first.selection, expressions)).map(readable),
        primaryKey: first.described?.primaryKey ?? [],
        notes: [],
      };
    });
  }

  plan(request: PlanRequest): Promise<ReadPlan> {
    return this.database.use(request, async (session) => {
      const maxSplits = Math.floor(request.maxSplits / this.#shards.length);
      if (maxSplits === 0) {
        const way = this.reader.limit
          ? '"limit" cannot be shared among them'
          : `at most ${request.maxSplits} fit one load`;
        throw new Failure('permanent', `${this.label}: these tables go into one target, and ${way}`);
      }
      const splits: Split[] = [];
      const ways = new Set<string>();
      for (const [index, shard] of this.#shards.entries()) {
        const primaryKey = shard.described?.primaryKey ?? [];
        const key =
          this.#splitKey(shard.columns) ??
          (primaryKey.some((name) => request.secret?.includes(name)) ? [] : primaryKey);
        const { ranges, survey } = await this.#cut(session, { ...shard, key }, { ...request, maxSplits });
        const prefix = this.#shards.length > 1 ? `${shard.selection.table.name}: ` : '';
        for (const { label, where, ...size } of ranges) {
          splits.push({ ...size, label: prefix + label, detail: { shard: index, where, orderBy: primaryKey } });
        }
        if (ranges.length > 1) {
          const kind = key.every((name) => primaryKey.includes(name)) ? 'primary key' : 'column';
          ways.add(key.length === 0 ? `pages (${survey?.place})` : `${kind} (${key.join(', ')})`);
        }
      }
      const stable = [...ways].every((way) => way.startsWith('primary key'));
      return {
        splits,
        shared: this.#shards[0]?.selection.numbers ?? [],
        stable,
        splitBy: [...ways].join(', ') || 'table',
        isEmpty: request.window && splits.every(({ label }) => label === NO_ROWS),
      };
    });
  }

  gauge<Result>(column: SourceColumn, signal: AbortSignal, use: (gauge: Gauge) => Promise<Result>): Promise<Result> {
    const subject = { ...(this.#shards[0] as Shard<Described>), column };
    return this.database.use({ signal }, (session) => use(gaugeOf(this.#dialect.cursors, session, subject)));
  }

  planKeys(key: readonly SourceColumn[], values: readonly (readonly string[])[]): Pick<ReadPlan, 'splits' | 'shared'> {
    const { compare } = this.#dialect.cursors;
    const rows = values.map((row) => key.map((column, index) => compare(column, '=', row[index] ?? '')).join(' and '));
    return this.planWhere(rows.map((row) => `(${row})`).join(' or '));
  }

  /** Of the first table, once it is described. */
  protected get selection(): Selection {
    return (this.#shards[0] as Shard<Described>).selection;
  }

  protected planWhere(where: string): Pick<ReadPlan, 'splits' | 'shared'> {
    const detail: SplitDetail = { shard: 0, where, orderBy: [] };
    return { splits: [{ label: 'changed rows', detail }], shared: this.#shards[0]?.selection.numbers ?? [] };
  }

  release(key: string): Promise<void> {
    return this.database.use({}, async (session) => {
      await this.#dialect.endSessions(session, key, 'hold');
      await this.#dialect.endSessions(session, key, 'read');
    });
  }

  protected splitQuery({ words }: Session, { split, shared }: ReadRequest): SplitQuery {
    const { shard, where, orderBy } = split.detail as SplitDetail;
    const selection = new Selection(words, this.reader, this.tables[shard] as SourceTable, shared as string[]);
    const isOrdered = this.reader.limit !== undefined && orderBy.length > 0;
    return {
      selection,
      from: `from ${selection.from} ${selection.where(where)}`,
      order: isOrdered ? `order by ${words.nameList(orderBy, `${selection.from}.`)}` : '',
    };
  }

  /** The values of a retyped column would be read as those of its old type. */
  protected async checkColumns(session: Session, selection: Selection, request: ReadRequest): Promise<void> {
    const { columns } = await this.#describeShard(session, selection);
    const types = new Map(columns.map(({ name, native }) => [name, native?.name]));
    const expressions = request.columns.flatMap(({ expression }) => expression ?? []);
    const computed = await this.#describeExpressions(session, selection, expressions);
    const changed = request.columns.find(
      ({ name, native, expression }) =>
        (expression === undefined ? types.get(name) : computed.shift()?.native?.name) !== native?.name,
    );
    if (changed) {
      throw new Failure(
        'startOver',
        `column "${changed.name}" of ${this.label} has changed since the load was planned`,
      );
    }
  }

  async #cut(
    session: Session,
    whole: TableToSplit<Described>,
    request: PlanRequest,
  ): Promise<{ ranges: Range[]; survey?: Survey | undefined }> {
    const { window, splitRows = FEW_ROWS } = request;
    const cursors = this.#dialect.cursors;
    const where = window ? windowSql(cursors, window, session.words.quoteIdentifier(window.column.name)) : '';
    const few = Math.min(FEW_ROWS, splitRows);
    const rows = window && (await cursors.countUpTo(session, whole.selection, where, few + 1));
    if (rows !== undefined && rows <= few) {
      return { ranges: [{ label: rows === 0 ? NO_ROWS : 'new rows', where, rows, bytes: rows * ASSUMED_ROW_BYTES }] };
    }
    const { table, numbers } = whole.selection;
    const subject = { ...whole, selection: new Selection(session.words, this.reader, table, numbers, where) };
    const survey = await this.#dialect.survey(session, subject, request);
    const ranges = await splitTable(session, subject, survey, request);
    const within = (range: string): string => (where && range ? `(${where}) and (${range})` : where || range);
    return { survey, ranges: ranges.map((range) => ({ ...range, where: within(range.where) })) };
  }

  async #describeShard(session: Session, selection: Selection): Promise<Shard<Described>> {
    const { table } = selection;
    if (this.reader.querySql) {
      const columns = await this.#dialect.describeQuery(session, `${selection.prelude}select * from ${selection.from}`);
      const repeated = columns.find(({ name }, index) => columns.findIndex((other) => other.name === name) < index);
      if (repeated) {
        throw new Failure('permanent', `${this.label} gives two columns named "${repeated.name}". Rename one with AS`);
      }
      return { selection, described: undefined, columns };
    }
    const described = await this.#dialect.describeTable(session, table);
    if (!described) {
      throw new Failure(
        'permanent',
        `${session.place}: table "${table.name}" does not exist in schema "${table.schema}"`,
      );
    }
    return { selection, described, columns: described.columns };
  }

  async #describeExpressions(
    session: Session,
    { prelude, from }: Selection,
    expressions: readonly string[],
  ): Promise<Column[]> {
    const list = expressions.map((expression, index) => `(${expression}\n) as e${index}`).join(', ');
    return list ? this.#dialect.describeQuery(session, `${prelude}select ${list} from ${from}`) : [];
  }

  #splitKey(columns: readonly Column[]): string[] | undefined {
    const names = columns.map(({ name }) => name);
    return this.reader.splitKey
      ? [this.reader.splitKey].flat().map((wanted) => {
          const found =
            names.find((name) => name === wanted) ?? names.find((name) => name.toLowerCase() === wanted.toLowerCase());
          if (found === undefined) {
            throw new Failure(
              'permanent',
              `the splitKey "${wanted}" is not in ${this.label}.${suggest(wanted, names)}`,
            );
          }
          return found;
        })
      : undefined;
  }
}

/** Reads a split again, as text, where `scan` meets a value that its DuckDB type cannot hold. */
export async function typedOrText(
  columns: readonly SelectedColumn[],
  scan: (columns: readonly SelectedColumn[]) => Promise<Scan>,
): Promise<Scan> {
  const asTexts = columns.map((column): SelectedColumn => ({ ...column, form: 'text' }));
  return (await unlessUnfit(scan(columns))) ?? { ...(await scan(asTexts)), asText: true };
}

function checkSameColumns(first: Shard<Table>, other: Shard<Table>): void {
  const spell = ({ columns }: Shard<Table>): string[] => columns.map(({ name, native }) => `"${name}" ${native?.name}`);
  for (const [one, another] of [
    [first, other],
    [other, first],
  ] as const) {
    const lacking = spell(one).find((column) => !spell(another).includes(column));
    if (lacking) {
      const both = `"${one.selection.table.name}" and "${another.selection.table.name}"`;
      throw new Failure('permanent', `${both} go into one target, but only the first has the column ${lacking}`);
    }
  }
}
