import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../../definitions/failure';
import type { ReaderParameters } from '../../../definitions/task';
import type { Spool } from '../../bulk/spool';
import type {
  DataSource,
  DescribeRequest,
  PlanRequest,
  ReadPlan,
  ReadRequest,
  Scan,
  Source,
  SourceSchema,
  SourceTable,
} from '../../contract';
import { rowOrigins } from '../../files/read/parquet-pieces';
import { Catalog } from '../catalog/catalog';
import { currentSchema, type Field } from '../format/metadata';
import { columnOf, primaryKeyOf } from '../format/types';
import { Table } from '../table';
import { TableFiles } from '../table-files';
import { type Increment, incrementOf } from './appends';
import { splitsOf, wantedFiles } from './plan';
import type { MappedName } from './projection';
import { nameMappingOf, type ScanTask, scanRows } from './scan';

/** One for each table of the load. */
type Shared = readonly { readonly fields: readonly Field[]; readonly nameMapping: readonly MappedName[] }[];

type Detail = ScanTask & { readonly table: number };

export class IcebergSource implements Source {
  readonly label: string;
  readonly #catalog: Catalog;
  readonly #files: TableFiles;
  readonly #reader: ReaderParameters;
  readonly #names: readonly SourceTable[];
  #tables: Table[] = [];
  #increment: Increment | undefined;

  constructor(dataSource: DataSource, reader: ReaderParameters, names: readonly SourceTable[]) {
    this.#catalog = new Catalog(dataSource);
    this.#files = new TableFiles(dataSource);
    this.#reader = reader;
    this.#names = names;
    const more = names.length > 1 ? ` and ${names.length - 1} more` : '';
    this.label = `${this.#catalog.label(names[0] as SourceTable)}${more}`;
  }

  async describe({ since }: DescribeRequest): Promise<SourceSchema> {
    this.#tables = [];
    for (const name of this.#names) {
      const [label, metadata] = [this.#catalog.label(name), await this.#catalog.load(name)];
      if (!metadata) {
        throw new Failure('permanent', `${label} does not exist.`);
      }
      this.#tables.push(new Table(label, metadata, this.#files));
    }
    const [first, ...shards] = this.#tables as [Table, ...Table[]];
    const columnsOf = ({ metadata }: Table): SourceSchema['columns'] =>
      currentSchema(metadata).fields.map((field) => ({ ...columnOf(field), form: 'typed' }));
    const odd = shards.find((shard) => !isDeepStrictEqual(columnsOf(shard), columnsOf(first)));
    if (odd) {
      throw new Failure('permanent', `${odd.label} has other columns than ${first.label}, so they cannot be one load.`);
    }
    if (since && shards.length > 0) {
      throw new Error('a position belongs to one table');
    }
    this.#increment = since && (await incrementOf(first, since.position));
    return { columns: columnsOf(first), expressions: [], primaryKey: primaryKeyOf(first.metadata), notes: [] };
  }

  /** The splits name their files, which pins the snapshot. */
  async plan(request: PlanRequest): Promise<ReadPlan> {
    const maxSplits = Math.floor(request.maxSplits / this.#tables.length);
    if (maxSplits === 0) {
      throw new Failure('permanent', `${this.label}: so many tables cannot be one load with these limits.`);
    }
    const splits = [];
    for (const [index, table] of this.#tables.entries()) {
      const own = splitsOf(await wantedFiles(table, this.#reader, request, this.#increment?.appends), {
        ...request,
        maxSplits,
      });
      splits.push(...own.map((split) => ({ ...split, detail: { ...(split.detail as ScanTask), table: index } })));
    }
    const shared: Shared = this.#tables.map(({ metadata }) => ({
      fields: currentSchema(metadata).fields,
      nameMapping: nameMappingOf(metadata),
    }));
    const isEmpty = splits.every(({ detail }) => detail.files.length === 0);
    const progress = this.#increment && { reached: this.#increment.reached, isEmpty };
    return { splits, shared, stable: true, splitBy: 'files and row groups', ...progress };
  }

  async read({ split, shared, columns, signal, pace }: ReadRequest, spool: Spool): Promise<Scan> {
    const task = split.detail as Detail;
    const { fields, nameMapping } = (shared as Shared)[task.table] as Shared[number];
    const selected = columns.map(({ name }) => fields.find((field) => field.name === name) as Field);
    const { query, rows } = await scanRows({ files: this.#files, spool, nameMapping, signal, pace }, task, selected);
    const { sql, locate } = rowOrigins(task.files);
    return { query: `SELECT * EXCLUDE (file, place), ${sql('file', 'place')} FROM (${query})`, rows, locate };
  }
}
