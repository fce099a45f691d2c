import { isDeepStrictEqual } from 'node:util';
import type { LogicalType, SourceColumn } from '../../../connectors/columns';
import type { SourceTable } from '../../../connectors/contract';
import { Failure } from '../../../definitions/failure';
import type { Json } from '../../../definitions/json';
import { takesMirror } from '../../../definitions/sync';
import type { Move } from '../../../store/cursors';
import { endsOf } from '../../copy-task';
import { type CopyDesign, designCopy } from '../../design-copy';
import { namesOf } from '../../mapping/names';
import type { SyncPlan } from '../../protocol/load-plan';
import type { Runtime } from '../../runtime';
import { inputOf } from '../../values/transform';
import { type KnownTarget, type SyncSubject, withWriteMode } from '../subject';
import { isLogColumn, LOG_COLUMNS } from './log-columns';

/** What a cursor in a log of changes keeps beside its position. */
export interface CaptureState {
  readonly table: SourceTable;
  readonly detail?: Json | undefined;
  readonly target: KnownTarget;
  /** As `termsOf` gave them for the first copy. */
  readonly terms: string;
  /** Of the columns that are followed. */
  readonly types: Readonly<Record<string, LogicalType>>;
  /** What the first copy saw. No transaction from `until` on is among that. */
  readonly seen?: { readonly views: readonly string[]; readonly until: string } | undefined;
  /** Of a first copy with corrections: where it began. */
  readonly begun?: Move<CaptureState> | undefined;
}

export type Followed = NonNullable<SyncPlan['followed']>;

export interface Capture {
  readonly design: CopyDesign;
  readonly followed: Followed;
  readonly isMirror: boolean;
}

/** How one table's rows become the target's, be they of the first copy or changes. */
export async function designCapture(runtime: Runtime, subject: SyncSubject, signal: AbortSignal): Promise<Capture> {
  const isMirror = takesMirror((await endsOf(runtime, subject.copy.task)).to.capabilities);
  const refuse = (cause: string): Failure => new Failure('permanent', `${subject.cursor.source}: ${cause}`);
  if (subject.isShard) {
    throw refuse(
      `other tables go into ${subject.cursor.target} too, and a TRUNCATE of one would empty it. Give each its own`,
    );
  }
  const copy = isMirror ? withWriteMode(subject.copy, 'upsert') : subject.copy;
  const design = await designCopy(runtime, copy, [subject.table], signal, {
    logColumns: isMirror ? undefined : LOG_COLUMNS,
  });
  const { inputs } = design.plan.transform;
  if (!isMirror && inputs.some(({ expression }) => expression !== undefined)) {
    throw refuse('a log holds rows that the source no longer has, so the source cannot compute an expression for them');
  }
  const key = isMirror ? sourceKeyOf(design, refuse) : design.sourceKey;
  const read = inputs.filter((input) => input.expression === undefined && (isMirror || !isLogColumn(input)));
  const names = new Set([...namesOf(read), ...key]);
  const columns = design.side.columns.filter(({ name }) => names.has(name));
  return {
    design,
    isMirror,
    followed: { columns: columns.map(asText), key, rereads: isMirror && rereadsAll(design, key) },
  };
}

/** Only the source can test its conditions and compute its expressions, or say which row has a key that is not its own. */
function rereadsAll({ plan: { origin, transform }, sourceKey }: CopyDesign, key: readonly string[]): boolean {
  const { condition, filters } = origin.kind === 'connector' ? origin.reader : {};
  const isUnique = sourceKey.length > 0 && sourceKey.every((name) => key.includes(name));
  const computes = transform.inputs.some(({ expression }) => expression !== undefined);
  return Boolean(condition?.trim() || filters?.length) || computes || !isUnique;
}

/** Whether both ends are of one system, and the followed columns go into the target as they are and in their order. */
export function pipesAsFollowed({ plan: { pipe, transform } }: CopyDesign, { columns }: Followed): boolean {
  const written = transform.outputs.map(({ from }) =>
    'input' in from ? transform.inputs[from.input]?.name : undefined,
  );
  return (pipe === 'binary' || pipe === 'text') && isDeepStrictEqual(written, namesOf(columns));
}

export function asText<Column extends SourceColumn>(column: Column): Column {
  return { ...column, form: 'text' };
}

export function typesOf({ columns }: Followed): CaptureState['types'] {
  return Object.fromEntries(columns.map(({ name, type }) => [name, type]));
}

/** A delete tells only its key, so the mirror's must be made of the source's columns as they are. */
function sourceKeyOf({ plan }: CopyDesign, refuse: (cause: string) => Failure): string[] {
  const keyed = plan.transform.outputs.filter(({ target }) => plan.load.keyColumns.includes(target.name));
  const key = keyed.flatMap((output) => {
    const input = inputOf(plan.transform, output);
    if (input ? input.expression !== undefined : !('constant' in output.from)) {
      throw refuse(`"${output.target.name}" is in the mirror's key, and a deleted row has no value for its expression`);
    }
    return input?.name ?? [];
  });
  if (key.length < keyed.length) {
    throw refuse(
      "a constant is in the mirror's key, but a TRUNCATE or a new copy would replace all rows of the target",
    );
  }
  return [...new Set(key)];
}
