import { withoutCredentials } from '../definitions/secrets';
import type { Task } from '../definitions/task';
import type { Ends } from './copy-task';
import { digest } from './digest';
import type { LoadPlan } from './protocol/load-plan';

/** Credentials, parallelism, limits and the statements of the publish are left out: staged rows outlive a change of them. */
export function fingerprintOf(
  { origin, writer, load, transform, reshaping, checks }: LoadPlan,
  task: Task,
  { from }: Ends,
  identity: string,
): string {
  const { preSqls: _before, postSqls: _after, allowEmpty: _empty, ...staged } = writer;
  const source = withoutCredentials(from.dataSource.settings);
  const processing = [reshaping ?? [], checks?.rows.map(({ blocks: _blocks, ...check }) => check) ?? []].flat();
  return digest(origin, source, staged, identity, load, transform, task.operator.parameter.splitRows, ...processing);
}
