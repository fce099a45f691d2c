import type { NodeAddress } from '../../definitions/address';
import { Failure } from '../../definitions/failure';
import type { Json } from '../../definitions/json';
import type { NodeOf } from '../../definitions/nodes/schema';
import { renderValue } from '../../definitions/template';
import { reconcile } from '../quality/reconcile';
import type { Runtime } from '../runtime';
import { contextAt, reservationOf } from './context';

export async function runReconcile(runtime: Runtime, address: NodeAddress, signal: AbortSignal): Promise<void> {
  const context = await contextAt(runtime, address, 'reconcile');
  const { node, scope, run } = context;
  const { timeColumn, sums, key, columns } = node;
  const named = renderValue({ timeColumn, sums, key, columns } as Json, scope);
  const given = { ...node, ...(named as Partial<NodeOf<'reconcile'>>) };
  const occasion = { ...reservationOf(context, undefined), scope, signal, timezone: run.inputs.timezone };
  const { matches, sourceRows, targetRows, differences, details, summary, notes } = await reconcile(
    runtime,
    given,
    occasion,
  );
  const differing = 'periods' in details ? { periods: details.periods.filter((period) => !period.matches) } : details;
  await context.keep({ matches, sourceRows, targetRows, differences, details: differing });
  for (const note of notes) {
    await context.log('warn', note);
  }
  if (!matches && node.onMismatch === 'fail') {
    throw new Failure('failed', summary);
  }
  await context.log(matches ? 'info' : 'warn', summary);
}
