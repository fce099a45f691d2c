import { Failure } from '../../../definitions/failure';
import type { WriterParameters } from '../../../definitions/task';
import { receiptsOf } from '../../changes/parts';
import type { TargetColumn } from '../../columns';
import type {
  Batch,
  DataSource,
  Load,
  Outcome,
  Part,
  Preview,
  Published,
  Receipt,
  Sink,
  StageAttempt,
  Target,
  Turn,
  WantedColumn,
} from '../../contract';
import { partitionFolder } from '../../files/partition-folders';
import { parentOf } from '../../files/storage/paths';
import { checkColumnNames } from '../../files/write/column-names';
import { currentSchema, type Field } from '../format/metadata';
import { type Partitioner, partitionText } from '../format/partitions';
import { columnOf, declaredType, icebergType, logicalType, primaryKeyOf, typeText } from '../format/types';
import { Destination } from './destination';
import { FileWriter } from './file-writer';
import { addedFields, definitionOf, type Layout, layoutOf, partitionersIn, planLayout } from './layout';
import { type Intent, Publication } from './publication';
import { refusalOf } from './refusals';
import { markOf } from './snapshot';
import { partitionOf, type WrittenFile } from './written-file';

/** Splits write their files where the table will have them. No reader sees them until one commit names them all. */
export class IcebergSink implements Sink {
  readonly label: string;
  readonly typed = true;
  readonly #destination: Destination;

  constructor(dataSource: DataSource, writer: WriterParameters) {
    this.#destination = new Destination(dataSource, writer);
    this.label = this.#destination.label;
  }

  async describe(): Promise<Target> {
    const metadata = (await this.#destination.table())?.metadata;
    return {
      identity: this.#destination.identity,
      exists: metadata !== undefined,
      storesPartitions: true,
      table: metadata && { columns: currentSchema(metadata).fields.map(columnOf), primaryKey: primaryKeyOf(metadata) },
    };
  }

  async design(columns: readonly WantedColumn[]): Promise<TargetColumn[]> {
    checkColumnNames(
      this.label,
      columns.map(({ name }) => name),
    );
    return columns.map(({ name, type, nullable, declared }) => {
      const wanted = declared === undefined ? type : declaredType(declared);
      if (!wanted) {
        throw new Failure(
          'permanent',
          `${this.label}: column "${name}" has the unknown type "${declared}". Use one such as string, long or decimal(15,2).`,
        );
      }
      return { name, nullable, type: logicalType(icebergType(wanted, () => 0)) };
    });
  }

  async preview(load: Load): Promise<Preview> {
    const { writer } = this.#destination;
    const spelled = ({ name, type, required }: Field): string =>
      `${name} ${typeText(type)}${required ? ' not null' : ''}`;
    const partitions = (writer.partition ?? []).map(({ name, transform }) =>
      transform ? `${transform}(${name})` : name,
    );
    const table = load.creates ? undefined : await this.#destination.table();
    if (!table) {
      const by = partitions.length > 0 ? ` partitioned by (${partitions.join(', ')})` : '';
      const { fields } = definitionOf(this.label, load, writer).schema;
      return { ddl: [`create table ${this.label} (${fields.map(spelled).join(', ')})${by}`] };
    }
    planLayout(this.#destination, load, table.metadata);
    const added = addedFields(
      load.columns.filter(({ name }) => load.addedColumns.includes(name)),
      0,
    );
    const replaced =
      partitions.length > 0 && !load.mirror
        ? `the partitions of ${this.label} that the load has rows for`
        : `the rows of ${this.label}`;
    return {
      ddl: added.map((field) => `alter table ${this.label} add column ${spelled(field)}`),
      replaces: load.mode === 'overwrite' && table.snapshot ? replaced : undefined,
    };
  }

  /** The catalog chooses a new table's location and ids, which every file needs. */
  async fix(load: Load): Promise<Layout> {
    const destination = this.#destination;
    const metadata = load.creates
      ? await destination.stageCreate(definitionOf(this.label, load, destination.writer))
      : await destination.metadata();
    if (!metadata) {
      throw new Failure('transient', `${this.label} has been dropped while the load was planned.`);
    }
    const layout = planLayout(destination, load, metadata);
    await Promise.all([layout.dataFolder, layout.metadataFolder].map((folder) => destination.files.locate(folder)));
    return layout;
  }

  async prepare(): Promise<void> {}

  async stage(load: Load, batch: Batch, attempt: StageAttempt): Promise<Receipt> {
    const layout = layoutOf(load);
    const fields = layout.fields.filter(({ name }) => load.columns.some((column) => column.name === name));
    const query = batch.query(
      () => 'typed',
      ({ name }, sql) => refusalOf(fields.find((field) => field.name === name) as Field, sql),
    );
    const prefix = `${load.part ? `${load.key}-` : ''}${attempt.split}-${attempt.attempt}`;
    const writer = new FileWriter(layout, this.#destination.files, batch.spool, prefix, attempt.signal);
    const drafts = await (load.part === 'removed' ? writer.sorted(query, fields) : writer.data(query, fields));
    return { ...(await attempt.account(drafts.rows)), detail: await drafts.store() };
  }

  partitions(load: Load, receipts: readonly Receipt[]): string[] {
    if (load.mirror) {
      return [''];
    }
    const layout = layoutOf(load);
    const spec = partitionersIn(layout);
    const paths = stagedFiles(receipts).map((file) => {
      const values = partitionOf(file, spec);
      const folders = layout.named.map((index) => {
        const field = spec[index] as Partitioner;
        return partitionFolder(field.name, partitionText(field, values[index] ?? null));
      });
      return folders.join('/');
    });
    const isStatic = (this.#destination.writer.partition ?? []).every(({ value }) => value !== undefined);
    const given = (this.#destination.writer.partition ?? []).map(({ name, value }) =>
      partitionFolder(name, `${value}`),
    );
    return paths.length === 0 && isStatic ? [given.join('/')] : [...new Set(paths)].sort();
  }

  publish(load: Load, receipts: readonly Receipt[], turn: Turn): Promise<Outcome> {
    const [removed, corrected] = [stagedFiles(receipts, 'removed'), stagedFiles(receipts, 'corrected')];
    return new Publication(this.#destination, load, turn).publish({ own: stagedFiles(receipts), removed, corrected });
  }

  conclude(load: Load, turn: Turn): Promise<Outcome | undefined> {
    return new Publication(this.#destination, load, turn).conclude();
  }

  async discard(load: Load, published?: Published): Promise<void> {
    // A part has its files in the folder of its load.
    if (load.part) {
      return;
    }
    const { dataFolder, metadataFolder, uuid, creation } = layoutOf(load);
    // A table that has been renamed may have taken the load's commit with it, unseen.
    if (!published && !creation && (await this.#destination.metadata())?.['table-uuid'] !== uuid) {
      return;
    }
    const { files } = this.#destination;
    const { dataFiles = [], manifests = [] } = (published?.intent ?? {}) as Partial<Intent>;
    const kept = new Set([...dataFiles, ...manifests]);
    await files.remove([...(await files.list(dataFolder)).keys()].filter((address) => !kept.has(address)));
    // That folder holds every commit's files, so it is listed only after a publish that was interrupted.
    if (published?.outcome.attempt !== 1) {
      const [mark, addresses] = [markOf(load.key), [...(await files.list(metadataFolder)).keys()]];
      await files.remove(addresses.filter((address) => address.includes(mark) && !kept.has(address)));
    }
    const { storage, path } = await files.locate(dataFolder);
    await storage.prune(path, parentOf(path));
  }
}

function stagedFiles(receipts: readonly Receipt[], part?: Part['kind']): WrittenFile[] {
  return receiptsOf(receipts, part).flatMap(({ detail }) => detail as readonly WrittenFile[]);
}
