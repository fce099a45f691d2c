import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, relative } from 'node:path';
import { Spool } from '../../connectors/bulk/spool';
import { duckdbType, literal } from '../../connectors/bulk/sql';
import type { SourceColumn, TargetColumn } from '../../connectors/columns';
import type {
  DataSource,
  DescribeRequest,
  DirtyRow,
  Load,
  ReadPlan,
  Receipt,
  Sink,
  Source,
  SourceSchema,
  Turn,
} from '../../connectors/contract';
import { fileConnector } from '../../connectors/files/connector';
import { typeName } from '../../connectors/type-names';
import type { Json } from '../../definitions/json';
import type { ReaderParameters, WriterParameters } from '../../definitions/task';

export type Row = (string | null)[];

export interface ReadOptions extends Partial<Pick<DescribeRequest, 'inferTypes' | 'keepPartitions' | 'since'>> {
  readonly splitRows?: number;
  readonly maxSplits?: number;
  readonly only?: readonly string[];
  /** A WHERE clause over `c0`, `c1`, … */
  readonly where?: string;
}

export interface Planned {
  readonly source: Source;
  readonly schema: SourceSchema;
  readonly plan: ReadPlan;
}

export interface ReadResult extends Planned {
  readonly names: string[];
  readonly types: string[];
  readonly rows: Row[];
  readonly origins: string[];
  readonly malformed: DirtyRow[];
  readonly notes: string[];
  readonly rowsRead: number;
}

export interface Staged {
  readonly sink: Sink;
  readonly load: Load;
  readonly receipts: Receipt[];
}

export const signal = new AbortController().signal;

export function textColumns(...names: readonly string[]): TargetColumn[] {
  return names.map((name) => ({ name, type: { kind: 'text' }, nullable: true }));
}

/** A turn whose intent lives in `memory`, as it would in the store. */
export function turnOf(memory: { intent?: Json }, held: () => Promise<boolean> = async () => true): Turn {
  return {
    key: 'turn',
    attempt: 1,
    signal,
    intent: memory.intent,
    held,
    reject: async () => undefined,
    remember: async (intent) => {
      memory.intent = JSON.parse(JSON.stringify(intent));
    },
  };
}

/** A data source in a temporary folder, driven as the engine drives a connector. */
export class ScratchFolder {
  readonly workspace = mkdtempSync(join(tmpdir(), 'penstock-files-'));
  readonly root = join(this.workspace, 'root');
  dataSource: DataSource = {
    name: 'inbox',
    type: 'file',
    settings: { path: './root' },
    workspace: this.workspace,
    timezone: 'UTC',
  };
  #loads = 0;

  put(files: Readonly<Record<string, string | Buffer>>): void {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(this.root, path)), { recursive: true });
      writeFileSync(join(this.root, path), content);
    }
  }

  /** Writes Parquet without the connector. */
  putParquet(path: string, query: string, options = ''): Promise<void> {
    return this.withSpool(async (spool) => {
      await spool.query(`COPY (${query}) TO ${literal(spool.file('out'))} (FORMAT parquet${options})`);
      this.put({ [path]: readFileSync(spool.file('out')) });
    });
  }

  text(path: string): string {
    return readFileSync(join(this.root, path), 'utf8');
  }

  /** Files, and empty folders with a final `/`. */
  tree(folder = ''): string[] {
    const top = join(this.root, folder);
    return readdirSync(top, { recursive: true, withFileTypes: true })
      .map((entry) => ({ entry, path: join(entry.parentPath, entry.name) }))
      .filter(({ entry, path }) => !entry.isDirectory() || readdirSync(path).length === 0)
      .map(({ entry, path }) => relative(top, path) + (entry.isDirectory() ? '/' : ''))
      .sort();
  }

  remove(): void {
    rmSync(this.workspace, { recursive: true, force: true });
  }

  async withSpool<Result>(use: (spool: Spool) => Promise<Result>): Promise<Result> {
    const spool = await Spool.open(join(this.workspace, 'spool'), { threads: 2, signal });
    try {
      return await use(spool);
    } finally {
      await spool.close();
    }
  }

  async plan(reader: ReaderParameters, options: ReadOptions = {}): Promise<Planned> {
    const {
      inferTypes = false,
      keepPartitions = async (all) => all.map(() => true),
      splitRows,
      maxSplits = 1000,
      since,
    } = options;
    const source = fileConnector.source(this.dataSource, reader, []);
    const schema = await this.withSpool((spool) =>
      source.describe({ inferTypes, keepPartitions, since, expressions: [], spool: async () => spool, signal }),
    );
    const plan = JSON.parse(JSON.stringify(await source.plan({ splitRows, parallelism: 2, maxSplits, signal })));
    return { source: fileConnector.source(this.dataSource, reader, []), schema, plan };
  }

  async read(reader: ReaderParameters, options: ReadOptions = {}): Promise<ReadResult> {
    return this.readPlanned(await this.plan(reader, options), options);
  }

  async readPlanned(planned: Planned, { only, where = 'true' }: ReadOptions = {}): Promise<ReadResult> {
    const { source, schema, plan } = planned;
    const columns: SourceColumn[] = schema.columns.filter(({ name }) => only?.includes(name) ?? true);
    const found = { rows: [] as Row[], origins: [] as string[], malformed: [] as DirtyRow[], notes: [...schema.notes] };
    let rowsRead = 0;
    for (const [index, split] of plan.splits.entries()) {
      await this.withSpool(async (spool) => {
        const attempt = { key: 'read', attempt: 1, signal, snapshot: undefined, pace: () => undefined };
        const scan = await source.read({ ...attempt, index, split, shared: plan.shared, columns }, spool);
        const texts = `SELECT COLUMNS(*)::VARCHAR FROM (${scan.query}) WHERE ${where}`;
        for (const [json] of await spool.query(`SELECT json_array(*COLUMNS(*)) FROM (${texts})`)) {
          const row: Row = JSON.parse(String(json));
          found.rows.push(row.slice(0, -1));
          found.origins.push(scan.locate?.(String(row.at(-1))) ?? '');
        }
        for await (const rows of scan.malformed?.() ?? []) {
          found.malformed.push(...rows);
        }
        found.notes.push(...(scan.notes ?? []));
        rowsRead += scan.rows;
      });
    }
    const names = columns.map(({ name }) => name);
    return { ...planned, ...found, rowsRead, names, types: columns.map(({ type }) => typeName(type)) };
  }

  /** Stages rows of canonical text, one list for each split. */
  async stage(
    parameters: Partial<WriterParameters>,
    columns: readonly TargetColumn[],
    splits: readonly (readonly Row[])[],
    keyColumns: readonly string[] = [],
  ): Promise<Staged> {
    const writer: WriterParameters = { writeMode: 'directlyInsert', ...parameters };
    const sink = fileConnector.sink(this.dataSource, writer);
    const load: Load = {
      key: `k${++this.#loads}`,
      mode: writer.writeMode,
      creates: !(await sink.describe()).exists,
      columns: await sink.design(columns),
      addedColumns: [],
      keyColumns,
    };
    await sink.prepare(load);
    const receipts: Receipt[] = [];
    for (const [split, rows] of splits.entries()) {
      receipts.push(await this.stageSplit({ sink, load }, split, rows));
    }
    return { sink, load, receipts };
  }

  stageSplit(
    { sink, load }: Omit<Staged, 'receipts'>,
    split: number,
    rows: readonly Row[],
    attempt = 1,
  ): Promise<Receipt> {
    const cell = (value: string | null): string => (value === null ? 'NULL::VARCHAR' : literal(value));
    const tuples = (rows.length > 0 ? rows : [load.columns.map(() => null)]).map(
      (row) => `(${row.map(cell).join(', ')})`,
    );
    const query = (form: (column: TargetColumn) => 'typed' | 'text'): string => {
      const types = load.columns.map((column) => (form(column) === 'typed' ? duckdbType(column.type) : 'VARCHAR'));
      const values = types.map((type, index) => `col${index}::${type} AS v${index}`);
      return `SELECT ${values.join(', ')} FROM (VALUES ${tuples.join(', ')}) WHERE ${rows.length > 0}`;
    };
    const account = async (rowsStaged: number): Promise<Receipt> => {
      return { attempt, rowsRead: rows.length, rowsStaged, rowsDirty: 0 };
    };
    const reject = async (): Promise<void> => undefined;
    return this.withSpool((spool) =>
      sink.stage(load, { spool, query }, { key: load.key, attempt, signal, split, account, reject }),
    );
  }

  async write(...staging: Parameters<ScratchFolder['stage']>): Promise<Staged> {
    const staged = await this.stage(...staging);
    try {
      await staged.sink.publish(staged.load, staged.receipts, turnOf({}));
    } finally {
      await staged.sink.discard(staged.load);
    }
    return staged;
  }
}
