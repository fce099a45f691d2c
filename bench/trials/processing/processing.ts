import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { MAIN_SHAPE } from '../../cases';
import type { Options } from '../../options';
import type { DuelName, DuelResult, Results, Run } from '../../results';
import type { CommandError } from '../../rig/command';
import { query, queryValue } from '../../rig/database';
import { emptyFolder } from '../../rig/folders';
import type { Rig } from '../../rig/rig';
import type { Source } from '../../rig/source';
import { settleDisk } from '../../rig/target';
import { watchCpu, watchFolder, watchMemory } from '../../rig/usage';
import { time } from '../time';
import { EVERY_ROW, FEW_GROUPS, LOOKUP, QUOTIENTS, USUAL } from './tasks';

type Work = () => Promise<unknown>;

/** The trials by their names for `--only`. Each times some work in turn with the plain copy that it is judged by. */
export function processingTrials(
  rig: Rig,
  { rows, rounds }: Options,
  results: Results,
): [string, () => Promise<void>][] {
  const trial = (name: DuelName, measure: (duel: Duel) => Promise<DuelResult>): [string, () => Promise<void>] => [
    name,
    async () => {
      const { source } = await rig.load(MAIN_SHAPE, rows);
      results.duels = { ...results.duels, [name]: await measure(new Duel(rig, source, name, rounds)) };
    },
  ];
  return [
    trial('formulas', (duel) => duel.processed(USUAL)),
    trial('quotients', (duel) => duel.processed(QUOTIENTS)),
    trial('join', (duel) => duel.processed(LOOKUP)),
    trial('few-groups', (duel) => duel.processed(FEW_GROUPS, 'count(distinct (returnflag, shipmode))')),
    trial('every-row', (duel) => duel.processed(EVERY_ROW)),
    trial('diff-postgres', (duel) => duel.diff('postgres')),
    trial('diff-parquet', (duel) => duel.diff('parquet')),
  ];
}

const TO_PARQUET = { type: 'file', parameter: { dataSourceName: 'disk', path: 'output' } };
const TO_POSTGRES = { type: 'pg', parameter: { dataSourceName: 'target', tableName: 'copied' } };

class Duel {
  readonly #rig: Rig;
  readonly #source: Source;
  readonly #name: string;
  readonly #rounds: number;

  constructor(rig: Rig, source: Source, name: string, rounds: number) {
    this.#rig = rig;
    this.#source = source;
    this.#name = name;
    this.#rounds = rounds;
  }

  /** `written` is SQL for how many rows must come out. */
  async processed(operator: object, written = 'count(*)'): Promise<DuelResult> {
    const { address, table, rows } = this.#source;
    const expected = Number(await queryValue(address, `select ${written} from ${table}`));
    return this.#inRounds(async () => ({
      copy: await this.#copy('plain', TO_PARQUET, {}, rows),
      work: await this.#copy('processed', TO_PARQUET, operator, expected),
    }));
  }

  /** After each copy, one value of the source changes, and the diff must name its row. */
  diff(target: 'postgres' | 'parquet'): Promise<DuelResult> {
    const { address, table, rows } = this.#source;
    const id = Math.ceil(rows * 0.7);
    const operands = [
      'reconcile',
      `source:${table}`,
      target === 'postgres' ? 'target:copied' : 'disk:output',
      '--diff',
      '--json',
    ];
    return this.#inRounds(async () => {
      const copy = await this.#copy('plain', target === 'postgres' ? TO_POSTGRES : TO_PARQUET, {}, rows);
      await query(address, `update ${table} set price = -price where id = ${id}`);
      const work = await this.#measure(async () => {
        const printed = await this.#rig.workspace.penstock(operands).catch((error: CommandError) => error.printed);
        const { differences, details } = JSON.parse(printed);
        if (
          differences !== 1 ||
          !isDeepStrictEqual(details.changed.rows, [{ key: { id: String(id) }, columns: ['price'] }])
        ) {
          throw new Error(`the diff is wrong: ${printed}`);
        }
      });
      return { copy, work };
    });
  }

  async #inRounds(round: () => Promise<{ copy: Run; work: Run }>): Promise<DuelResult> {
    const runs = await this.#rig.withDev(async () => {
      await this.#copy('warm', TO_PARQUET, {}, 1000, { limit: 1000 });
      return Array.fromAsync({ length: this.#rounds }, round);
    });
    return { rows: this.#source.rows, copies: runs.map(({ copy }) => copy), runs: runs.map(({ work }) => work) };
  }

  async #copy(kind: string, writer: object, parameter: object, expected: number, more = {}): Promise<Run> {
    const { workspace, target, folder } = this.#rig;
    const file = `${this.#name}-${kind}.copydata.json`;
    const reader = { type: 'pg', parameter: { dataSourceName: 'source', tableName: this.#source.table, ...more } };
    workspace.write(file, { configuration: { reader, writer, operator: { parameter } } });
    await emptyFolder(join(folder, 'output'));
    await query(target, 'drop table if exists copied');
    return this.#measure(async () => {
      const { rowsWritten } = JSON.parse(await workspace.penstock(['run', file, '--json']));
      if (rowsWritten !== expected) {
        throw new Error(`${file} wrote ${rowsWritten} rows, and not ${expected}`);
      }
    });
  }

  async #measure(work: Work): Promise<Run> {
    const { processIds, workspace, target } = this.#rig;
    await settleDisk(target);
    const [cpu, memory, spool] = [
      watchCpu(processIds),
      watchMemory(processIds.worker),
      watchFolder(workspace.spoolFolder),
    ];
    return { seconds: await time(work), cpu: cpu(), workerMegabytes: memory(), spoolMegabytes: spool() };
  }
}
