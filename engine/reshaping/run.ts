import { stat } from 'node:fs/promises';
import type { Spool } from '../../connectors/bulk/spool';
import type { DirtyRow, ReadRequest, Scan, Source } from '../../connectors/contract';
import { Failure } from '../../definitions/failure';
import type { Leg, StoredSplit } from '../../store/splits';
import { withoutClearValues } from '../processing/withhold';
import { keyOfTable, type StoredLoad } from '../protocol/load-plan';
import type { TableReading } from '../reading/table';
import type { Runtime } from '../runtime';
import { MOST_SHARED_BYTES, PHASES, TOO_LARGE_TO_SHARE } from './legs';
import { listOf, type Rows, type StepContext } from './rows';
import { columnsAfterSteps, compileStep, type Reshaping, type Step } from './steps';
import { united } from './union';
import { type CountedRows, type HeldRows, rowsIn, Workbench } from './workbench';

export interface Reshaped {
  /** Of the split's table. */
  readonly rowsRead: number;
  /** Absent where the rows wait in a parcel. */
  readonly scan?: Scan;
}

/** Takes one split through its part of a load's transforms. */
export class SplitReshaping {
  readonly #runtime: Runtime;
  readonly #load: StoredLoad;
  readonly #reshaping: Reshaping;
  readonly #read: ReadRequest;
  readonly #leg: Leg;
  readonly #spool: Spool;
  readonly #bench: Workbench;

  constructor(
    runtime: Runtime,
    load: StoredLoad,
    read: ReadRequest & { readonly split: StoredSplit },
    spool: Spool,
    reject: (rows: readonly DirtyRow[]) => Promise<void>,
  ) {
    this.#runtime = runtime;
    this.#load = load;
    this.#reshaping = load.plan.reshaping as Reshaping;
    this.#read = read;
    this.#leg = read.split.leg ?? {
      table: 0,
      barrier: this.#reshaping.steps.length,
      phase: PHASES.flowing,
      waits: false,
    };
    this.#spool = spool;
    this.#bench = new Workbench(spool, load.plan.transform, reject);
  }

  /** `own` reads the task's table. */
  async run(own: Pick<Source, 'read'>): Promise<Reshaped> {
    const { table, barrier, waits } = this.#leg;
    const { steps, tables } = this.#reshaping;
    if (table === undefined) {
      const columns = columnsAfterSteps(steps.slice(0, barrier), tables[0].columns, tables);
      const waiting = await this.#fetch((each) => this.#flows(each), columns);
      return { rowsRead: 0, scan: this.#scanOf((await this.#through(waiting, barrier, steps.length)) as CountedRows) };
    }
    const { entered: rowsRead, ...read } = await this.#readTable(table, own);
    const rows = await this.#through(read, this.#flows(table) ? this.#entryOf(table) : barrier, barrier);
    if (!waits) {
      return { rowsRead, scan: this.#scanOf(rows) };
    }
    const { key, index: split, attempt, signal } = this.#read;
    const file = await this.#bench.pack(rows);
    if (this.#leg.phase === PHASES.shared && (await stat(file)).size > MOST_SHARED_BYTES) {
      throw new Failure('startOver', TOO_LARGE_TO_SHARE);
    }
    await this.#runtime.store.parcels.put({ key, purpose: 'rows', split, attempt }, file, signal);
    return { rowsRead };
  }

  async #readTable(table: number, own: Pick<Source, 'read'>): ReturnType<Workbench['read']> {
    const reading = this.#reshaping.tables[table] as TableReading;
    const { reader, tables, transform } = reading;
    const { connector, dataSource } = await this.#runtime.endpoint(reader);
    const request = { ...this.#read, columns: transform.inputs };
    const asOther = {
      ...request,
      key: keyOfTable(request.key, table),
      shared: this.#leg.shared ?? null,
      snapshot: undefined,
    };
    const scan = await (table === 0
      ? own.read(request, this.#spool)
      : connector.source(dataSource, reader, tables).read(asOther, this.#spool)
    ).catch(withoutClearValues(transform));
    await this.#runtime.store.loads.addNotes(this.#load.key, scan.notes ?? []);
    return this.#bench.read(reading, scan, await this.#runtime.maskingKeyFor(transform));
  }

  /** The step that reads a table, or -1 for the task's own. */
  #placeOf(table: number): number {
    return this.#reshaping.steps.findIndex((step) => 'table' in step && step.table === table);
  }

  #entryOf(table: number): number {
    return Math.max(0, this.#placeOf(table));
  }

  /** Whether the table's rows go through the steps before the barrier. */
  #flows(table: number): boolean {
    const place = this.#placeOf(table);
    return place < this.#leg.barrier && this.#reshaping.steps[place]?.kind !== 'join';
  }

  async #through<Start extends HeldRows>(start: Start, from: number, to: number): Promise<Start | CountedRows> {
    let rows: Start | CountedRows = start;
    for (let place = from; place < to; place++) {
      const [step, before] = [this.#reshaping.steps[place] as Step, rows];
      const other = await this.#otherRows(step, place);
      const compile = (context: StepContext): Rows =>
        step.kind === 'union' && step.table === this.#leg.table
          ? united(step, before, 'other', context)
          : compileStep(step, before, other, context);
      rows = await this.#bench.apply(compile, other ? [before, other] : [before]);
    }
    return rows;
  }

  /** Before the barrier, the other side of a union has splits of its own. */
  async #otherRows(step: Step, place: number): Promise<HeldRows | undefined> {
    if (!('table' in step) || (step.kind === 'union' && place < this.#leg.barrier)) {
      return undefined;
    }
    return this.#fetch((table) => table === step.table, this.#reshaping.tables[step.table]?.columns ?? []);
  }

  /** The parcels that the splits of some tables have left. */
  async #fetch(isWanted: (table: number) => boolean, columns: Rows['columns']): Promise<HeldRows> {
    const { key, signal } = this.#read;
    const { splits, parcels } = this.#runtime.store;
    const files: string[] = [];
    for (const [
      split,
      {
        split: { leg },
        receipt,
      },
    ] of (await splits.list(key)).entries()) {
      if (leg?.table !== undefined && isWanted(leg.table)) {
        const file = this.#spool.file(`parcel-${split}.parquet`);
        await parcels.get({ key, purpose: 'rows', split, attempt: receipt?.attempt ?? 0 }, file, signal);
        files.push(file);
      }
    }
    return rowsIn(files, columns);
  }

  #scanOf({ query, columns, count }: CountedRows): Scan {
    const values = this.#load.plan.transform.inputs.map(({ name }) => ({
      sql: `c${columns.findIndex((column) => column.name === name)}`,
    }));
    const list = [listOf(values), 'NULL::VARCHAR AS origin'].filter(Boolean).join(', ');
    return { rows: count, query: `SELECT ${list} FROM (${query})` };
  }
}
