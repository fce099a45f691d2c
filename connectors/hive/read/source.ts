import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../../definitions/failure';
import type { ReaderParameters } from '../../../definitions/task';
import type { Spool } from '../../bulk/spool';
import { sum } from '../../bulk/sum';
import type {
  DescribeRequest,
  PlanRequest,
  ReadPlan,
  ReadRequest,
  Scan,
  Source,
  SourceSchema,
  SourceTable,
} from '../../contract';
import type { Piece } from '../../files/read/format-reader';
import { noRows } from '../../files/read/format-reader';
import { PARQUET_SPLITTING } from '../../files/read/parquet-pieces';
import { planSplits } from '../../files/read/plan-splits';
import type { Table } from '../catalog';
import type { Dialect } from '../dialect';
import type { Hive } from '../server/hive';
import { type TextLayout, textLayoutOf } from '../text-layout';
import { hasLeaf, hiveTypeOf, isMoment } from '../types';
import { planExport, readExport, removeExports } from './exported';
import { OLD_MOMENTS, type ParquetLayout, readParquet, surveyParquet } from './parquet-table';
import { type Chosen, choose, describeQuery } from './selection';
import { planStream, readStream } from './streamed';
import { contextOf, findFiles, NeedsHive, obstacleIn } from './table-files';
import { readText, TEXT_SPLITTING, type TextTable, textPieces } from './text-table';
import { type QueryParts, selectOf } from './values';

type Shared =
  | { readonly way: 'stream' | 'export' }
  | { readonly way: 'parquet'; readonly storage: string; readonly layouts: readonly ParquetLayout[] }
  | { readonly way: 'text'; readonly storage: string; readonly table: TextTable };

interface Described {
  readonly chosen: readonly Chosen[];
  readonly dialect: Dialect;
  spool(): Promise<Spool>;
}

/** Files this small are tried while planning, which costs less than starting over. */
const TRIAL_BYTES = 1024 * 1024;

export class HiveSource implements Source {
  readonly label: string;
  readonly #hive: Hive;
  readonly #reader: ReaderParameters;
  readonly #tables: readonly SourceTable[];
  #described: Described | undefined;

  constructor(hive: Hive, reader: ReaderParameters, tables: readonly SourceTable[]) {
    const [first, ...others] = tables;
    this.label = `${hive.name}.${first?.schema}.${first?.name}${others.length > 0 ? ` and ${others.length} more` : ''}`;
    this.#hive = hive;
    this.#reader = reader;
    this.#tables = tables;
  }

  describe({ expressions, signal, spool }: DescribeRequest): Promise<SourceSchema> {
    const isPrivate = expressions.length > 0 || this.#reader.querySql !== undefined;
    return this.#hive.use({ signal, private: isPrivate }, async (session) => {
      const chosen =
        this.#described?.chosen ?? (await Array.fromAsync(this.#tables, (name) => choose(session, this.#reader, name)));
      const { table, columns, from } = chosen[0] as Chosen;
      const unlike = chosen.find((shard) => !isDeepStrictEqual(shard.columns, columns));
      if (unlike) {
        throw new Failure('permanent', `${this.label}: ${unlike.table?.name} has other columns than ${table?.name}`);
      }
      this.#described = { chosen, dialect: session.dialect, spool };
      const select = `select ${expressions.map((each, index) => `(${each}\n) as e${index}`).join(', ')} from ${from}`;
      const computed = expressions.length > 0 ? await describeQuery(session, select) : [];
      const form = table?.format === 'text' && this.#obstacle(chosen) === undefined ? 'loose' : 'typed';
      const cut = columns.filter(
        ({ type }) => type.kind === 'timestamp' && type.precision < session.dialect.timestampDigits,
      );
      return {
        columns: columns.map((column) => ({ ...column, form })),
        expressions: computed.map((column) => ({ ...column, form: 'typed' })),
        primaryKey: [],
        notes: cut.map(({ name }) => `Column "${name}" is read to the microsecond.`),
      };
    });
  }

  /** From the table's files if we can read them exactly, else through an export, else through HiveServer2. */
  async plan(request: PlanRequest): Promise<ReadPlan> {
    if (!this.#described) {
      throw new Error('plan must follow describe');
    }
    const { chosen, dialect } = this.#described;
    const { columns, startedOver } = request;
    const parts: QueryParts = { chosen, dialect, columns, limit: this.#reader.limit };
    let obstacle = this.#obstacle(chosen) ?? (startedOver === OLD_MOMENTS ? startedOver : undefined);
    obstacle ??= columns.some(({ expression }) => expression) ? 'Hive evaluates its expressions' : undefined;
    if (obstacle === undefined) {
      try {
        return await this.#planFiles(chosen, request);
      } catch (error) {
        if (!(error instanceof NeedsHive)) {
          throw error;
        }
        obstacle = error.message;
      }
    }
    const titled = chosen.find(({ table }) =>
      ['header', 'footer'].some((end) => Number(table?.properties[`skip.${end}.line.count`]) > 0),
    );
    if (titled && !dialect.skipsHeaders) {
      throw new Failure(
        'permanent',
        `${this.label}: this server would take the header or footer lines of ${titled.table?.name} for rows, and ` +
          `Penstock cannot read the files itself, as ${obstacle}. Read them with a file data source`,
      );
    }
    const blursMoments = (column: (typeof columns)[number]): boolean =>
      !dialect.castsNested && column.type.kind === 'nested' && hasLeaf(hiveTypeOf(column), isMoment);
    if (
      this.#reader.readerMode === 'jdbc' ||
      !this.#hive.hasStaging ||
      columns.some(blursMoments) ||
      columns.some(({ name }) => request.secret?.includes(name))
    ) {
      const splits = planStream(this.label, parts, request.maxSplits);
      return {
        splits,
        shared: { way: 'stream' },
        stable: true,
        splitBy: `queries through HiveServer2, as ${obstacle}`,
      };
    }
    const { key } = request;
    const splits =
      key === undefined
        ? [{ label: 'the export', detail: [] }]
        : await this.#withSpool((spool) =>
            planExport(this.#hive, selectOf(parts, 'parquet'), { ...request, key }, spool),
          );
    return {
      splits,
      shared: { way: 'export' },
      stable: true,
      splitBy: `the files of an export by Hive, as ${obstacle}`,
    };
  }

  async read(request: ReadRequest, spool: Spool): Promise<Scan> {
    const shared = request.shared as Shared;
    const pieces = request.split.detail as readonly Piece[];
    if (shared.way === 'stream') {
      return this.#hive.use({ signal: request.signal, private: true }, (session) =>
        readStream(session, request, spool),
      );
    }
    if (!('storage' in shared)) {
      return pieces.length > 0 ? readExport(this.#hive, request, spool) : noRows(request.columns);
    }
    const context = contextOf((await this.#hive.locations()).below(shared.storage, ''));
    if (pieces.length === 0) {
      return noRows(request.columns);
    }
    return shared.way === 'text'
      ? readText(context, pieces, shared.table, request, spool)
      : readParquet(context, pieces, shared.layouts, request, spool).catch((error: unknown) => {
          throw error instanceof NeedsHive ? new Failure('startOver', error.message) : error;
        });
  }

  async discard(key: string): Promise<void> {
    await (this.#hive.hasStaging && this.#reader.readerMode !== 'jdbc' && removeExports(this.#hive, key));
  }

  #obstacle(chosen: readonly Chosen[]): string | undefined {
    const { readerMode, condition, filters, limit } = this.#reader;
    if (readerMode && readerMode !== 'hdfs') {
      if (readerMode !== 'jdbc') {
        throw new Failure('permanent', `${this.label}: "readerMode" must be hdfs or jdbc`);
      }
      return '"readerMode" is jdbc';
    }
    if (condition?.trim() || filters?.length || limit !== undefined) {
      return 'Hive chooses the rows';
    }
    return chosen.map(({ table }) => (table ? obstacleIn(table) : 'it is a query')).find(Boolean);
  }

  async #planFiles(chosen: readonly Chosen[], request: PlanRequest): Promise<ReadPlan> {
    const { columns, signal } = request;
    const table = chosen[0]?.table as Table;
    const needsZone = table.format === 'parquet' && columns.some(({ type }) => type.kind === 'timestamp');
    const { found, server } = await this.#hive.use({ signal }, async (session) => ({
      server: { dialect: session.dialect, zone: needsZone ? await session.zone() : undefined },
      found: await findFiles(session, await this.#hive.locations(), chosen),
    }));
    const { context, files } = found;
    const storage = context.dataSource;
    if (table.format === 'text') {
      const text = { ...(textLayoutOf(table) as TextLayout), names: table.columns.map(({ name }) => name) };
      const splits = await planSplits(TEXT_SPLITTING, { pieces: textPieces(files), layouts: [text] }, request);
      return { splits, shared: { way: 'text', storage, table: text }, stable: true, splitBy: 'files and lines' };
    }
    const { pieces, layouts } = await this.#withSpool(async (spool) => {
      const survey = await surveyParquet(found, columns, server, spool, signal);
      const hasDoubts = survey.layouts.some((layout) => layout.columns.some((stored) => stored?.earliest));
      if (hasDoubts && survey.pieces.length > 0 && sum(files.map(({ size }) => size)) <= TRIAL_BYTES) {
        await readParquet(context, survey.pieces, survey.layouts, { columns, signal, pace: () => undefined }, spool);
      }
      return survey;
    });
    const splits = await planSplits(PARQUET_SPLITTING, { pieces, layouts }, request);
    return { splits, shared: { way: 'parquet', storage, layouts }, stable: true, splitBy: 'files and row groups' };
  }

  async #withSpool<Result>(work: (spool: Spool) => Promise<Result>): Promise<Result> {
    const spool = await (this.#described as Described).spool();
    return work(spool).finally(() => spool.close());
  }
}
