import type { SourceColumn } from '../../connectors/columns';
import { placeholdersWithin } from '../../definitions/references';
import { scopeOf } from '../../definitions/run-values';
import type { Task } from '../../definitions/task';
import { digest } from '../digest';
import { findByName } from '../mapping/names';
import { timesOf } from '../nodes/locate';
import { bindComputed, columnsAfter, placing } from '../processing/computed';
import type { StoredLoad } from '../protocol/load-plan';
import type { Runtime } from '../runtime';
import type { Derived } from '../values/derived';

/** A load's derived columns, with each computed one as the task has it now. It can use only what the load has read. */
export async function currentlyDerived(
  { store }: Runtime,
  { plan, runId }: StoredLoad,
  { operator }: Task,
): Promise<Derived[] | undefined> {
  const { inputs, createdAt: startedAt } = await store.runs.get((await store.runs.get(runId)).originId);
  const scope = scopeOf(inputs, timesOf(inputs, startedAt));
  let columns: readonly SourceColumn[] = plan.transform.inputs;
  return plan.transform.derived?.map((before) => {
    const [now, rival] = (operator.parameter.computedColumns ?? []).filter((each) => findByName([each], before.name));
    const isEdited = now && !rival && before.written !== undefined && digest(now) !== before.written;
    return placing(`computed column "${before.name}"`, () => {
      const isLiteral = placeholdersWithin({ ...now, formula: '' }).length === 0;
      const derived = isEdited && isLiteral ? bindComputed(now, { label: 'the dirty rows', columns, scope }) : before;
      columns = columnsAfter(columns, derived);
      return derived;
    });
  });
}
