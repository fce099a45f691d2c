import { isDeepStrictEqual } from 'node:util';
import { Failure } from '../../definitions/failure';
import type { Task } from '../../definitions/task';
import type { RecordShape } from '../../store/dirty-rows';
import { findByName } from '../mapping/names';
import { columnOf } from '../mapping/offers';
import { clearOutputsOf } from '../processing/withhold';
import { firstTransformOf, type MaskedSource, type Rereading, type StoredLoad } from '../protocol/load-plan';
import type { OpenTable } from '../reading/table';
import { inputOf, type Transform } from '../values/transform';

type Identity = Rereading['identity'];

export function maskedSourceOf({ reader, tables, side, described }: OpenTable): MaskedSource {
  const cursor = reader.incremental?.column;
  // A key is unique within each shard only.
  const key = tables.length > 1 ? [] : described.primaryKey;
  return { reader, tables, key, cursor: cursor && columnOf(cursor, side).name };
}

/**
 * How a masked load's dirty rows are found in the source: by key, else by all that their records hold. Gives nothing
 * where the records can be replayed as they are, as those that the target refused can.
 */
export function rereadingOf({ plan, target }: StoredLoad, shape: RecordShape): Rereading | undefined {
  const { transform, maskedSource: source } = plan;
  if (!transform.hidden) {
    return undefined;
  }
  const { inputs } = transform;
  const identityOf = (names: readonly string[]): Identity | undefined => {
    const identity = names.flatMap((name) => {
      const input = inputs.findIndex((each) => each.name === name);
      const recorded = shape === 'source' ? name : targetNameOf(transform, input);
      return input < 0 || recorded === undefined ? [] : { input, recorded };
    });
    return identity.length === names.length ? identity : undefined;
  };
  const maskOf = (name: string): string | undefined =>
    transform.hidden?.includes(name)
      ? (transform.derived?.find((each) => each.mask && each.name === name)?.mask ?? '')
      : undefined;
  const { key = [], cursor } = source ?? {};
  // A row that has changed since is brought by its cursor, and an append would then have it twice.
  const version = cursor !== undefined && plan.load.mode !== 'upsert' && !key.includes(cursor) ? [cursor] : [];
  const hasKey = key.length > 0 && key.every((name) => (maskOf(name) ?? 'hash') === 'hash');
  const byKey = hasKey ? identityOf([...key, ...version]) : undefined;
  const isWhole = shape === 'source' && inputs.every(({ name }) => maskOf(name) !== '');
  const identity = byKey ?? (isWhole ? identityOf(inputs.map(({ name }) => name)) : undefined);
  if (source && identity) {
    return { reader: source.reader, tables: source.tables, identity, keyLength: byKey ? key.length : 0 };
  }
  if (shape === 'source' || clearOutputsOf(transform).length > 0) {
    const cause = source ? 'the source has no key to find them by' : 'the source no longer has a change';
    throw new Failure('permanent', `the dirty rows of ${target} are masked, and ${cause}. Load them again instead`);
  }
  return undefined;
}

/** Of the column that has an input's text as a record of the source would. */
function targetNameOf(transform: Transform, index: number): string | undefined {
  const input = transform.inputs[index];
  const isHashed = transform.hidden?.includes(input?.name ?? '');
  const output = transform.outputs.find((each) => input && inputOf(transform, each) === input);
  const { type } = output?.target ?? {};
  const isPlain =
    type?.kind === 'text' ? !type.padded : !isHashed && type?.kind === 'integer' && input?.type.kind === 'integer';
  return isPlain || (!isHashed && isDeepStrictEqual(type, input?.type)) ? output?.target.name : undefined;
}

/** The records of a load hold in the clear what was not masked then. */
export function refuseIfMaskedSince({ plan, target }: StoredLoad, { operator }: Task): void {
  const { inputs, derived = [], hidden = [] } = firstTransformOf(plan);
  const clear = [...inputs, ...derived].filter(
    ({ name }) => !hidden.includes(name) && !derived.some((each) => each.mask && each.name === name),
  );
  const masked = operator.parameter.masking?.find(({ column }) => clear.some((each) => findByName([each], column)));
  if (masked) {
    throw new Failure(
      'permanent',
      `"${masked.column}" has been masked since the dirty rows of ${target} were stored. Load them again instead`,
    );
  }
}
