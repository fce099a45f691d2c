import { Failure } from '../../../definitions/failure';
import type { WriterParameters } from '../../../definitions/task';
import type { TargetColumn } from '../../columns';
import type {
  Batch,
  CsvPipe,
  DataSource,
  Load,
  Outcome,
  PipeFeed,
  PipeFormat,
  Preview,
  Receipt,
  Sink,
  StageAttempt,
  Target,
  Turn,
  WantedColumn,
} from '../../contract';
import { parseTypeName } from '../../type-names';
import { SUCCESS_MARKER } from '../file-names';
import { isPartitionFolder, tableFolder } from '../partition-folders';
import { openStorage } from '../storage/open-storage';
import { isHiddenFile, joinPath, parentOf } from '../storage/paths';
import { checkColumnNames } from './column-names';
import { Destination } from './destination';
import { type Intent, planPublish, replacedFiles } from './intent';
import { formatToWrite, outputFormat } from './output-format';
import { Publication } from './publication';
import { stagedFiles, stageSplit } from './stage';
import { writeFiles } from './write-files';
import { writePipe } from './write-pipe';

export class FileSink implements Sink {
  readonly label: string;
  readonly typed: boolean;
  readonly prints: boolean;
  readonly #dataSource: DataSource;
  readonly #writer: WriterParameters;

  constructor(dataSource: DataSource, writer: WriterParameters) {
    this.label = `${dataSource.name}:${writer.path ?? ''}`;
    this.typed = formatToWrite(writer) !== 'csv';
    this.prints = formatToWrite(writer) !== 'parquet';
    this.#dataSource = dataSource;
    this.#writer = writer;
  }

  async describe(): Promise<Target> {
    const { storage, path, base, dynamicColumns } = await this.#destination();
    if (await storage.stat(path)) {
      throw new Failure('permanent', `${this.label} is a file, and a writer's "path" names a folder. Choose another.`);
    }
    // The marker spares a listing, which takes longer with each load that appends.
    const exists =
      (await storage.stat(joinPath(base, SUCCESS_MARKER))) !== undefined ||
      (await storage.list(base, 1 + dynamicColumns.length)).length > 0;
    const piping = dynamicColumns.length === 0 ? outputFormat(this.label, this.#writer).piping : undefined;
    return { identity: await storage.identify(tableFolder(path)), exists, piping };
  }

  async design(columns: readonly WantedColumn[]): Promise<TargetColumn[]> {
    const { dynamicColumns } = await this.#destination();
    const names = columns.map(({ name }) => name).filter((name) => !dynamicColumns.includes(name));
    if (names.length === 0 && dynamicColumns.length > 0) {
      throw new Failure('permanent', `${this.label}: every column is a partition, so none is left for the files.`);
    }
    if (outputFormat(this.label, this.#writer).namesColumns) {
      checkColumnNames(this.label, names);
    }
    return columns.map(({ declared, ...column }) => {
      const type = declared === undefined ? undefined : parseTypeName(declared);
      if (declared !== undefined && !type) {
        throw new Failure(
          'permanent',
          `${this.label}: column "${column.name}" has the unknown type "${declared}". Use one such as text, bigint or decimal(15,2).`,
        );
      }
      return type ? { name: column.name, type, nullable: column.nullable } : column;
    });
  }

  async preview(load: Load): Promise<Preview> {
    if (load.mode !== 'overwrite') {
      return { ddl: [] };
    }
    const destination = await this.#destination();
    const place = destination.place(destination.base);
    if (destination.dynamicColumns.length > 0) {
      return { ddl: [], replaces: `the partitions of ${place} that the load has rows for` };
    }
    const files = (await replacedFiles(destination, [destination.base])).filter((file) => !isHiddenFile(file.path));
    return { ddl: [], replaces: files.length > 0 ? `${files.length} file(s) in ${place}` : undefined };
  }

  async prepare(load: Load): Promise<void> {
    const destination = await this.#destination();
    if (load.mode === 'overwrite' && destination.dynamicColumns.length === 0) {
      await replacedFiles(destination, [destination.base]);
    }
    await destination.storage.write(destination.openMarker(load.key), '');
  }

  async stage(load: Load, batch: Batch, attempt: StageAttempt): Promise<Receipt> {
    const [destination, format] = [await this.#destination(), outputFormat(this.label, this.#writer)];
    return stageSplit(destination, format, load, await writeFiles(destination, format, load, batch), attempt);
  }

  async stagePipe(load: Load, pipe: PipeFormat, feed: PipeFeed, attempt: StageAttempt): Promise<Receipt> {
    const [destination, format] = [await this.#destination(), outputFormat(this.label, this.#writer)];
    const place = { localFile: (await attempt.spool()).file('piped.csv'), folder: destination.base };
    const written = await writePipe(feed, format.namesColumns ? (pipe as CsvPipe) : undefined, place);
    return stageSplit(destination, format, load, written, attempt);
  }

  partitions(_: Load, receipts: readonly Receipt[]): string[] {
    const folders = stagedFiles(receipts).map((file) => parentOf(file.final).split('/'));
    const partitions = folders.map((names) => names.slice(names.findLastIndex((name) => !isPartitionFolder(name)) + 1));
    return [...new Set(partitions.map((names) => names.join('/')))].sort();
  }

  async publish(load: Load, receipts: readonly Receipt[], turn: Turn): Promise<Outcome> {
    const destination = await this.#destination();
    const intent =
      (turn.intent as Intent | null | undefined) ?? (await planPublish(destination, load, receipts, turn.attempt));
    const publication = new Publication(destination, load.key, intent, turn);
    if (intent !== turn.intent) {
      turn.signal.throwIfAborted();
      await publication.begin();
    }
    return publication.rollForward();
  }

  async conclude(load: Load, turn: Turn): Promise<Outcome | undefined> {
    try {
      return turn.intent ? await this.publish(load, [], turn) : undefined;
    } catch (error) {
      if (error instanceof Failure && error.kind === 'startOver') {
        return undefined;
      }
      throw error;
    }
  }

  async discard(load: Load): Promise<void> {
    const destination = await this.#destination();
    await destination.clearStaging(load.key);
    if (load.creates) {
      await destination.storage.prune(destination.path, parentOf(destination.path));
    }
  }

  async #destination(): Promise<Destination> {
    return new Destination(this.#dataSource.name, await openStorage(this.#dataSource), this.#writer);
  }
}
