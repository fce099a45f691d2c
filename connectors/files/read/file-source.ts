import type { Readable } from 'node:stream';
import { Failure } from '../../../definitions/failure';
import type { Json } from '../../../definitions/json';
import type { ReaderParameters } from '../../../definitions/task';
import { inferredType, observeTypes } from '../../bulk/infer-types';
import type { Spool } from '../../bulk/spool';
import type { SourceColumn } from '../../columns';
import type {
  CsvPipe,
  DataSource,
  DescribeRequest,
  PipeFormat,
  PlanRequest,
  ReadPlan,
  ReadRequest,
  Scan,
  Source,
  SourceSchema,
} from '../../contract';
import type { Format } from '../file-names';
import { openStorage } from '../storage/open-storage';
import { parentOf } from '../storage/paths';
import { CsvFormat } from './csv-format';
import { pipeCsv } from './csv-pipe';
import { type FormatReader, noRows, type Piece, type ReadContext, type SourceFile, type Survey } from './format-reader';
import { JsonFormat } from './json-format';
import { loadedFiles } from './loaded-files';
import { matchColumns, partitionValue, textOrNull } from './match-columns';
import { NewFiles } from './new-files';
import { ParquetReader } from './parquet-reader';
import { planSplits } from './plan-splits';
import { refuseChanging, type SelectedFile, type Selection, selectFiles } from './select-files';
import { TextReader } from './text-reader';

type Shared = {
  readonly format: Format;
  readonly layouts: readonly Json[];
  readonly partitionColumns: readonly string[];
};

interface Described {
  readonly survey: Survey<Json>;
  readonly shared: Shared;
  /** Those that the load takes. */
  readonly files: readonly SelectedFile[];
  readonly newFiles: NewFiles | undefined;
}

export class FileSource implements Source {
  readonly label: string;
  readonly #dataSource: DataSource;
  readonly #reader: ReaderParameters;
  #described: Described | undefined;

  constructor(dataSource: DataSource, reader: ReaderParameters) {
    this.label = `${dataSource.name}:${reader.path ?? ''}`;
    this.#dataSource = dataSource;
    this.#reader = reader;
  }

  async describe(request: DescribeRequest): Promise<SourceSchema> {
    const context = await this.#context();
    const loaded = request.since && loadedFiles(this.label, request.since.position);
    const newFiles = loaded && new NewFiles(context, loaded, request.signal);
    const listed = await selectFiles(
      context,
      context.storage.resolve(this.#reader.path ?? ''),
      loaded?.map(({ path }) => path),
    );
    const selection = (await newFiles?.narrow(listed)) ?? listed;
    const spool = once(() => request.spool());
    const folders = [...new Map(selection.files.map((file) => [parentOf(file.path), file])).values()];
    const names = folders.map(({ path, partition }) => ({ path, names: Object.keys(partition) }));
    const folderColumns = matchColumns(context, names, 'partition column');
    const surveyFiles = (files: readonly SourceFile[]): Promise<Survey<Json>> =>
      surveySelection(context, selection, files, { ...request, spool });

    let files = await keptFiles(selection.files, folders, folderColumns, request);
    let survey = await surveyFiles(files);
    // A column of the files wins over a folder of its name, whose value then says nothing about the rows.
    const inFiles = (name: string): boolean => survey.columns.some((column) => column.name === name);
    if (files.length < selection.files.length && folderColumns.some(inFiles)) {
      files = selection.files;
      survey = await surveyFiles(files);
    }
    if (survey.columns.length === 0 && !newFiles && !selection.complete && !isEmptyJson(selection)) {
      throw new Failure(
        'permanent',
        `${this.label} is empty: it has no row and no header. Check "path", and what wrote it.`,
      );
    }

    const partitionColumns = folderColumns.filter((name) => !inFiles(name));
    const partitions = await this.#typePartitions(folders, partitionColumns, { ...request, spool });
    const columns = newFiles && survey.columns.length === 0 ? [] : [...survey.columns, ...partitions];
    const hasKey = survey.primaryKey.every((key) => columns.some(({ name }) => name === key));
    const shared = { format: selection.format, layouts: survey.layouts, partitionColumns };
    this.#described = { survey, shared, files, newFiles };
    return {
      columns,
      expressions: [],
      primaryKey: hasKey ? survey.primaryKey : [],
      notes: [...selection.notes, ...survey.notes],
      piping: survey.piping,
    };
  }

  async plan(request: PlanRequest): Promise<ReadPlan> {
    if (!this.#described) {
      throw new Error('plan must follow describe');
    }
    const { survey, shared, files, newFiles } = this.#described;
    const splits = await planSplits(formatReader(await this.#context(), shared.format), survey, request);
    return {
      splits,
      shared,
      stable: true,
      splitBy: shared.format === 'parquet' ? 'files and row groups' : 'files and lines',
      ...(newFiles && { reached: await newFiles.reached(files, request.signal), isEmpty: survey.pieces.length === 0 }),
    };
  }

  async read({ split, shared, columns, signal, pace }: ReadRequest, spool: Spool): Promise<Scan> {
    const { format, layouts, partitionColumns } = shared as Shared;
    const pieces = split.detail as readonly Piece[];
    if (pieces.length === 0) {
      return noRows(columns);
    }
    const request = { columns, signal, pace, partitionColumns };
    return formatReader(await this.#context(), format).read(pieces, layouts, request, spool);
  }

  async pipe(request: ReadRequest, format: PipeFormat, consume: (bytes: Readable) => Promise<void>): Promise<number> {
    return pipeCsv(await this.#context(), request, format as CsvPipe, consume);
  }

  async #context(): Promise<ReadContext> {
    const { name } = this.#dataSource;
    const storage = await openStorage(this.#dataSource);
    return { dataSource: name, storage, reader: this.#reader, place: (path) => `${name}:${path}` };
  }

  async #typePartitions(
    folders: readonly SourceFile[],
    names: readonly string[],
    { inferTypes, spool }: DescribeRequest,
  ): Promise<SourceColumn[]> {
    const rows = folders.map((file) => `(${names.map((name) => textOrNull(partitionValue(file, name))).join(', ')})`);
    const query = `FROM (VALUES ${rows.join(', ')}) folders(${names.map((_, index) => `c${index}`).join(', ')})`;
    const observe = inferTypes && names.length > 0;
    const evidence = observe ? await observeTypes(await spool(), `SELECT * ${query}`, names.length, this.#reader) : [];
    return names.map((name, index) => {
      const observed = evidence[index];
      return { name, type: observed ? inferredType(observed) : { kind: 'text' }, nullable: true, form: 'loose' };
    });
  }
}

function formatReader(context: ReadContext, format: Format): FormatReader<Json> {
  switch (format) {
    case 'parquet':
      return new ParquetReader(context);
    case 'csv':
      return new TextReader(context, new CsvFormat(context));
    case 'jsonl':
      return new TextReader(context, new JsonFormat(context));
  }
}

async function keptFiles(
  files: readonly SelectedFile[],
  folders: readonly SourceFile[],
  names: readonly string[],
  request: DescribeRequest,
): Promise<readonly SelectedFile[]> {
  if (names.length === 0) {
    return files;
  }
  const keep = await request.keepPartitions(
    folders.map((file) => Object.fromEntries(names.map((name) => [name, partitionValue(file, name)]))),
  );
  const kept = new Set(folders.filter((_, index) => keep[index]).map((file) => parentOf(file.path)));
  return files.filter((file) => kept.has(parentOf(file.path)));
}

/** Where no partition can match, one file still has to show the columns. */
async function surveySelection(
  context: ReadContext,
  selection: Selection,
  files: readonly SourceFile[],
  request: DescribeRequest,
): Promise<Survey<Json>> {
  refuseChanging(
    context,
    selection.changing,
    files.map((file) => file.path),
  );
  const reader = formatReader(context, selection.format);
  const surveyed = files.length > 0 ? files : selection.files.filter((file) => file.size > 0).slice(-1);
  const survey = await reader.survey(
    surveyed.filter((file) => file.size > 0),
    request,
  );
  return files.length > 0 ? survey : { ...survey, pieces: [] };
}

/** Such as `[]`. A file of no bytes is more likely what a failed export left. */
function isEmptyJson({ format, files }: Selection): boolean {
  return format === 'jsonl' && files.some((file) => file.size > 0);
}

function once<Result>(create: () => Promise<Result>): () => Promise<Result> {
  let result: Promise<Result> | undefined;
  return () => {
    result ??= create();
    return result;
  };
}
