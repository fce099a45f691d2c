import type { Spool } from '../../connectors/bulk/spool';
import { unlessUnfit } from '../../connectors/bulk/unfit';
import { partOf } from '../../connectors/changes/parts';
import type {
  DirtyRow,
  Load,
  PipeFeed,
  ReadRequest,
  Receipt,
  Scan,
  Sink,
  StageAttempt,
} from '../../connectors/contract';
import { Failure } from '../../definitions/failure';
import type { RecordShape } from '../../store/dirty-rows';
import type { StoredSplit } from '../../store/splits';
import { DirtyRecorder } from '../dirty/recorder';
import { withoutClearValues } from '../processing/withhold';
import type { Runtime } from '../runtime';
import type { Transform } from '../values/transform';
import { type RowSource, type StoredLoad, targetLoadOf } from './load-plan';

export interface SplitRequest {
  readonly key: string;
  readonly index: number;
  /** How many splits of the task are in flight. They share its throttle and the worker's cores. */
  readonly streams: number;
  readonly given?: GivenRows;
}

/** A split's rows, where they are in a spool already. */
export interface GivenRows {
  readonly spool: Spool;
  scan(): Promise<Scan>;
  /** In the load's `pipe` format. */
  readonly pipe?: PipeFeed | undefined;
}

type SplitRead = ReadRequest & SplitRequest & { readonly split: StoredSplit };

/** The ways in which one attempt can come by a receipt, from the cheapest. */
export class SplitStaging {
  readonly #runtime: Runtime;
  readonly #load: StoredLoad;
  readonly #read: SplitRead;
  /** What the sink stages: the load, or the split's part of it. */
  readonly #staged: Load;
  readonly #view: () => string | undefined;
  readonly #source: RowSource;
  readonly #sink: Sink;
  readonly #dirty: DirtyRecorder;
  #spool: Spool | undefined;

  constructor(
    runtime: Runtime,
    load: StoredLoad,
    read: SplitRead,
    ends: { source: RowSource; sink: Sink; view: () => string | undefined },
  ) {
    this.#runtime = runtime;
    this.#load = load;
    this.#read = read;
    this.#staged = read.split.part ? partOf(targetLoadOf(load), read.split.part) : targetLoadOf(load);
    this.#view = ends.view;
    this.#source = ends.source;
    this.#sink = ends.sink;
    this.#dirty = DirtyRecorder.forSplit(runtime, load, read.index, read.attempt);
  }

  async committedBefore(): Promise<Receipt | undefined> {
    const { attempt, index, split } = this.#read;
    return attempt > 1 && !split.leg?.waits ? this.#sink.receipt?.(this.#staged, index) : undefined;
  }

  /** Gives nothing where a row needs a closer look, which only the checked way can take. */
  async piped(): Promise<Receipt | undefined> {
    const { pipe: format, transform } = this.#load.plan;
    const { given, split } = this.#read;
    if (!format || split.hasTies || (given && !given.pipe)) {
      return undefined;
    }
    const columns = transform.outputs.flatMap(({ from }) => ('input' in from && transform.inputs[from.input]) || []);
    let rowsRead = 0;
    const feed: PipeFeed = async (consume) => {
      rowsRead =
        (await (given?.pipe?.(consume) ?? this.#source.pipe?.({ ...this.#read, columns }, format, consume))) ?? 0;
      return rowsRead;
    };
    const attempt = this.#attempt(async () => rowsRead);
    return unlessUnfit(this.#sink.stagePipe?.(this.#staged, format, feed, attempt));
  }

  async checked(): Promise<Receipt> {
    const spool = await this.#openSpool();
    const { scan, rowsRead: rowsBefore } = await this.#scan(spool);
    const { store } = this.#runtime;
    const { attempt: number, index, signal } = this.#read;
    if (!scan) {
      await this.#dirty.checkLimits();
      return { attempt: number, rowsRead: rowsBefore ?? 0, rowsStaged: 0, rowsDirty: this.#dirty.count };
    }
    await (this.#staged.part && this.#sink.prepare(this.#staged));
    // A pipe needs no DuckDB, which is slow to load.
    const { createBatch } = await import('../values/batch');
    const transform = this.#transform();
    const batch = createBatch(transform, scan, spool, await this.#runtime.maskingKeyFor(transform));
    await store.loads.addNotes(this.#load.key, scan.notes ?? []);
    if (this.#load.plan.checks?.rows.length && this.#staged.part !== 'removed') {
      const tally = await (await import('../quality/tally')).tallySplit(this.#load.plan, batch);
      await store.parcels.put(
        { key: this.#staged.key, purpose: 'checks', split: index, attempt: number },
        tally,
        signal,
      );
    }
    const finishReading = async (): Promise<number> => {
      const entered = await batch.rowsEntered();
      await store.splits.progress(this.#read, number, { rowsRead: rowsBefore ?? entered });
      for await (const rows of batch.dirtyRows()) {
        await this.#dirty.add(rows, this.#shape('source'));
      }
      return entered;
    };
    return this.#sink.stage(this.#staged, batch, this.#attempt(finishReading, rowsBefore));
  }

  /** Transforms give the count of the rows that they have read, and no scan where those wait for another split. */
  async #scan(spool: Spool): Promise<{ scan?: Scan; rowsRead?: number }> {
    const { reshaping, transform } = this.#load.plan;
    if (!reshaping) {
      const reading = this.#read.given?.scan() ?? this.#source.read(this.#read, spool);
      return { scan: await reading.catch(withoutClearValues(transform)) };
    }
    const { SplitReshaping } = await import('../reshaping/run');
    // A row that has not come through the transforms cannot go on from its record.
    const reject = (rows: readonly DirtyRow[]): Promise<void> => this.#dirty.add(rows, 'line');
    return new SplitReshaping(this.#runtime, this.#load, this.#read, spool, reject).run(this.#source);
  }

  async close(): Promise<void> {
    await this.#spool?.close();
  }

  #transform(): Transform {
    const { transform } = this.#load.plan;
    const names = new Set(this.#staged.columns.map(({ name }) => name));
    const having = this.#staged.part === 'removed' ? undefined : transform.having;
    return { ...transform, having, outputs: transform.outputs.filter(({ target }) => names.has(target.name)) };
  }

  /** The key of a deleted row must never be replayed as a row. */
  #shape(shape: RecordShape): RecordShape {
    return this.#staged.part === 'removed' ? 'line' : shape;
  }

  async #openSpool(): Promise<Spool> {
    if (this.#read.given) {
      return this.#read.given.spool;
    }
    this.#spool ??= await this.#runtime.openSpool(this.#read.signal, this.#read.streams);
    return this.#spool;
  }

  /** `rowsBefore` have entered the transforms, of which `finishReading` counts what came out. */
  #attempt(finishReading: () => Promise<number>, rowsBefore?: number): StageAttempt {
    const dirtyBefore = rowsBefore === undefined ? 0 : this.#dirty.count;
    const { index: split, attempt, signal } = this.#read;
    const { key } = this.#staged;
    return {
      ...{ key, split, attempt, signal },
      spool: () => this.#openSpool(),
      reject: (rows) => this.#dirty.add(rows, this.#shape('target')),
      account: async (rowsStaged) => {
        const rowsRead = await finishReading();
        const rowsDirty = this.#dirty.count;
        await this.#dirty.checkLimits();
        if (rowsRead !== rowsStaged + rowsDirty - dirtyBefore) {
          const counts = `${rowsRead} rows were read, but ${rowsStaged} were staged and ${rowsDirty} rejected`;
          throw new Failure(
            'failed',
            `${this.#load.source}, ${this.#read.split.label}: ${counts}. Nothing was published`,
          );
        }
        return {
          attempt,
          rowsRead: rowsBefore ?? rowsRead,
          rowsStaged,
          rowsDirty,
          part: this.#read.split.part,
          view: this.#view(),
        };
      },
    };
  }
}
