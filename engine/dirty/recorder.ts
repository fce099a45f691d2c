import type { DirtyRow } from '../../connectors/contract';
import { Failure } from '../../definitions/failure';
import { AT_PUBLISH, type DirtyAttempt, type RecordShape } from '../../store/dirty-rows';
import { clearOutputsOf } from '../processing/withhold';
import type { LoadSettings, StoredLoad } from '../protocol/load-plan';
import type { Runtime } from '../runtime';
import { WITHHELD } from '../values/transform';

/** How many rows past a limit are still collected, so that a person sees more than the first. */
const GRACE_ROWS = 100;

interface Limit {
  readonly rows: number;
  readonly words: string;
}

/** The tighter of the two limits. The ratio is known only once every split is read. */
export function dirtyLimit({ maxCount, maxRatio }: NonNullable<LoadSettings['dirty']> = {}, rowsRead?: number): Limit {
  if (maxCount === undefined && maxRatio === undefined) {
    return { rows: 0, words: 'none are allowed without a limit in "dirtyRecordsCleansing"' };
  }
  const byCount = maxCount ?? Number.POSITIVE_INFINITY;
  const canTell = maxRatio !== undefined && (rowsRead !== undefined || maxRatio === 0);
  // 0.29 * 100 is just below 29.
  const byRatio = canTell ? Math.floor(maxRatio * (rowsRead ?? 0) + 1e-6) : Number.POSITIVE_INFINITY;
  return byCount <= byRatio
    ? { rows: byCount, words: `"maxCount" is ${maxCount}` }
    : { rows: byRatio, words: `"maxRatio" is ${maxRatio}${rowsRead === undefined ? '' : ` of ${rowsRead} rows read`}` };
}

/** Stores the rows that one attempt rejects, and holds the load to its limits. */
export class DirtyRecorder {
  count = 0;
  readonly #runtime: Runtime;
  readonly #load: StoredLoad;
  readonly #at: DirtyAttempt;
  readonly #limit: Limit;
  /** The dirty rows of the splits that are done. */
  readonly #earlier: () => Promise<number>;

  private constructor(
    runtime: Runtime,
    load: StoredLoad,
    at: DirtyAttempt,
    limit: Limit,
    earlier: () => Promise<number>,
  ) {
    this.#runtime = runtime;
    this.#load = load;
    this.#at = at;
    this.#limit = limit;
    this.#earlier = earlier;
  }

  static forSplit(runtime: Runtime, load: StoredLoad, split: number, attempt: number): DirtyRecorder {
    const { key, plan } = load;
    const earlier = (): Promise<number> => runtime.store.splits.dirtyCount(key, split);
    return new DirtyRecorder(runtime, load, { key, split, attempt }, dirtyLimit(plan.settings.dirty), earlier);
  }

  static forPublish(
    runtime: Runtime,
    load: StoredLoad,
    attempt: number,
    rows: { read: number; dirty: number },
  ): DirtyRecorder {
    const limit = dirtyLimit(load.plan.settings.dirty, rows.read);
    return new DirtyRecorder(
      runtime,
      load,
      { key: load.key, split: AT_PUBLISH, attempt },
      limit,
      async () => rows.dirty,
    );
  }

  async add(rows: readonly DirtyRow[], shape: RecordShape): Promise<void> {
    if (rows.length === 0) {
      return;
    }
    const { key, split, attempt } = this.#at;
    const first = this.count;
    this.count += rows.length;
    await this.#runtime.store.transaction(async (store) => {
      await store.dirtyRows.add(this.#at, first, shape === 'source' ? rows : this.#withheld(rows), shape);
      await (split === AT_PUBLISH
        ? store.loads.countRejected(key, this.count)
        : store.splits.progress({ key, index: split }, attempt, { rowsDirty: this.count }));
    });
    if (this.count > this.#limit.rows + GRACE_ROWS) {
      await this.checkLimits('at least ');
    }
  }

  /** For rows as the target has refused them. */
  #withheld(rows: readonly DirtyRow[]): readonly DirtyRow[] {
    const clear = clearOutputsOf(this.#load.plan.transform);
    return rows.map((row) => {
      if (clear.length === 0 || typeof row.record === 'string') {
        return row;
      }
      const entries = Object.entries(row.record).map(([name, text]) => [name, clear.includes(name) ? WITHHELD : text]);
      return { ...row, message: withoutValues(row.message), record: Object.fromEntries(entries) };
    });
  }

  async checkLimits(atLeast = ''): Promise<void> {
    const { key, plan, runId, source, target } = this.#load;
    const { store } = this.#runtime;
    const earlier = await this.#earlier();
    const total = earlier + this.count;
    if (total <= this.#limit.rows) {
      return;
    }
    // Once the source is mended, the splits that were staged with dirty rows, or have left parcels, must be read again.
    if (earlier > 0 || plan.reshaping || this.#at.split === AT_PUBLISH || plan.settings.dirty?.table) {
      await store.loads.markStale(key, 'it had too many dirty rows');
    }
    const { value: [first] = [] } = await store.dirtyRows.ofLoad(key).next();
    const place = [first?.origin, first?.column && `column "${first.column}"`].filter(Boolean).join(', ');
    throw new Failure(
      'failed',
      `${source} to ${target}: ${atLeast}${total} dirty ${total === 1 ? 'row' : 'rows'}, and ${this.#limit.words}. ` +
        `The first: ${place && `${place}: `}${withoutValues(first?.message ?? '')}. List them with: penstock dirty ${runId}`,
    );
  }
}

/** A database quotes the value in its message, which belongs in the dirty row but not in a log. */
function withoutValues(message: string): string {
  return message
    .replace(/^value ".*" is /s, 'the value is ')
    .replace(/: ".*$/s, '')
    .replace(/\.$/, '');
}
