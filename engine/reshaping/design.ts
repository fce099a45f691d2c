import type { SourceColumn } from '../../connectors/columns';
import { Failure } from '../../definitions/failure';
import type { RuleUse } from '../../definitions/processing/columns';
import type { TransformDefinition, TransformOf } from '../../definitions/processing/transforms';
import { findByName, namesOf, sayOf } from '../mapping/names';
import { placing } from '../processing/computed';
import { type OpenTable, openTable, type TableReading } from '../reading/table';
import type { Runtime } from '../runtime';
import { bindTransform, keyPairsOf } from './bind';
import { columnsAfterSteps, namesReadBy, type Reshaping, type Step } from './steps';

export interface ReshapingDesign {
  /** The task's own is the first. */
  readonly tables: readonly OpenTable[];
  readonly columns: readonly SourceColumn[];
  /** What tells the rows apart, where that is known. */
  readonly key: readonly string[];
  /** The rule of each masked column. */
  readonly masks: ReadonlyMap<string, string>;
  readonly notes: readonly string[];
  /** It reads only what the steps and these of its columns need. */
  reshapingFor(names: readonly string[]): Reshaping;
}

/** Opens the tables of a task's transforms, and works out the columns that they leave. */
export async function designReshaping(
  runtime: Runtime,
  own: OpenTable,
  transforms: readonly TransformDefinition[],
  signal: AbortSignal,
): Promise<ReshapingDesign> {
  const { scope } = own.side;
  const { spelling, timezone } = own.rules;
  const tables = [own];
  const steps: Step[] = [];
  const notes: string[] = [];
  const masks = new Map(own.processed.masks);
  let columns: readonly SourceColumn[] = own.stored();
  let key = own.described.primaryKey;
  for (const [index, transform] of transforms.entries()) {
    if ('table' in transform) {
      const inherited = inheritedMasks(transform, masks);
      const namesIfEmpty = transform.type === 'union' ? namesOf(columns) : namesWantedBy(transform);
      tables.push(await openTable(runtime, transform.table, { scope, signal, inherited, timezone, namesIfEmpty }));
    }
    const { described, processed } = tables.at(-1) as OpenTable;
    const all = tables.map((table) => ({ columns: table.stored(spelling) }));
    const side = { scope, columns, label: index === 0 ? own.side.label : 'the rows that reach it' };
    const other = { scope, columns: all.at(-1)?.columns ?? [], label: described.label, table: tables.length - 1 };
    placing(`transform ${index + 1} (${transform.type})`, () => {
      for (const step of bindTransform(transform, side, other)) {
        columns = columnsAfterSteps([step], columns, all);
        key = keyAfter(step, key);
        steps.push(step);
        followMasks(step, masks, processed.masks);
      }
      refuseRepeatedNames(columns);
    });
    const strays = transform.type === 'union' ? other.columns.filter(({ name }) => !findByName(columns, name)) : [];
    notes.push(...sayOf(namesOf(strays), (list) => `The union skipped ${list}, which only ${other.label} has.`));
  }
  notes.push(...tables.slice(1).flatMap(({ described }) => described.notes));
  return { tables, columns, key, masks, notes, reshapingFor: (names) => narrowed(tables, steps, names) };
}

/** The other table's key is hashed where the one that it meets is, so that they still join. */
function inheritedMasks(transform: TransformDefinition, masks: ReadonlyMap<string, string>): RuleUse[] {
  const own = [...masks].map(([name, rule]) => ({ name, column: name, rule }));
  const pairs = transform.type === 'join' ? keyPairsOf(transform) : [];
  return [
    ...own,
    ...pairs.flatMap(({ left, right }) =>
      findByName(own, left)?.rule === 'hash' ? { column: right, rule: 'hash' } : [],
    ),
  ];
}

function namesWantedBy(join: TransformOf<'join'>): string[] | undefined {
  const added = join.columns?.map((entry) => (typeof entry === 'string' ? entry : entry.name));
  return added && [...new Set([...keyPairsOf(join).map(({ right }) => right), ...added])];
}

function followMasks(step: Step, masks: Map<string, string>, ofOther: ReadonlyMap<string, string>): void {
  if (step.kind !== 'join') {
    return;
  }
  for (const { left, right } of step.on) {
    const rules = [masks.get(left.name), ofOther.get(right.name)];
    if (rules.some((rule) => rule !== undefined) && rules.some((rule) => rule !== 'hash')) {
      throw new Failure(
        'permanent',
        `"${left.name}" and "${right.name}" would not match once one is masked. Mask "${left.name}" by hash, which joins`,
      );
    }
  }
  for (const { name, as } of step.added.filter((column) => ofOther.has(column.name))) {
    masks.set(as, ofOther.get(name) as string);
  }
}

function refuseRepeatedNames(columns: readonly SourceColumn[]): void {
  const seen = new Set<string>();
  const repeated = columns.find(({ name }) => seen.has(name.toLowerCase()) || !seen.add(name.toLowerCase()));
  if (repeated) {
    throw new Failure(
      'permanent',
      `two columns would be named "${repeated.name}". Rename one: a join takes "prefix" or "columns" for that`,
    );
  }
}

function keyAfter(step: Step, key: readonly string[]): readonly string[] {
  if (step.kind === 'wholly') {
    return namesOf(step.keys);
  }
  const keeps =
    step.kind === 'filter' || (step.kind === 'compute' && !step.derived.some(({ name }) => key.includes(name)));
  return keeps ? key : [];
}

function narrowed(tables: readonly OpenTable[], all: readonly Step[], names: readonly string[]): Reshaping {
  const wanted = new Set([...names, ...all.flatMap(namesReadBy)]);
  const read = tables.map((): Iterable<string> => wanted);
  const steps = all.map((step): Step => {
    if (step.kind === 'join') {
      const added = step.added.filter(({ as }) => wanted.has(as));
      read[step.table] = [...step.on.map(({ right }) => right.name), ...namesOf(added)];
      return { ...step, added };
    }
    if (step.kind === 'union') {
      const columns = step.columns.filter(({ name }) => wanted.has(name));
      read[step.table] = columns.flatMap(({ other }) => other ?? []);
      return { ...step, columns };
    }
    return step;
  });
  return {
    steps,
    tables: tables.map((table, index) => table.reading(read[index] ?? [], tables[0]?.rules.spelling)) as [TableReading],
  };
}
