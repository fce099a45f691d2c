import { sum } from '../../connectors/bulk/sum';
import { Failure } from '../../definitions/failure';
import type { LoadRecord } from '../../store/loads';
import type { LoadPlan, StoredLoad } from '../protocol/load-plan';
import type { Runtime } from '../runtime';
import type { CountCheck } from './checks';

type Judged = Pick<LoadRecord<LoadPlan>, 'task' | 'identity' | 'path' | 'runId' | 'source' | 'target' | 'plan'>;

interface Finding {
  readonly blocks: boolean;
  readonly words: string;
}

/** Between the seal and the publish. It throws where a check blocks the load, and notes those that only warn. */
export async function enforceChecks(runtime: Runtime, load: StoredLoad, signal: AbortSignal): Promise<void> {
  const { loads, splits } = runtime.store;
  const staged = sum((await splits.list(load.key)).map(({ receipt }) => receipt?.rowsStaged ?? 0));
  const findings = [
    ...(await countFindings(runtime, load, staged)),
    ...(load.plan.checks?.rows.length ? await rowFindings(runtime, load, signal) : []),
  ];
  // Once the source is mended, it must be read again.
  await (findings.some(({ blocks }) => blocks) && loads.markStale(load.key, 'it had failed a check'));
  await loads.addNotes(load.key, verdictOn(load, findings));
}

/** For a load that has no new row, and so is never published. Gives its notes. */
export async function checkIdleLoad(runtime: Runtime, load: Judged): Promise<string[]> {
  return verdictOn(load, await countFindings(runtime, load, 0));
}

/** Gives the warnings, unless a finding blocks the load. */
function verdictOn({ source, target }: Judged, findings: readonly Finding[]): string[] {
  const blocking = findings.filter(({ blocks }) => blocks).map(({ words }) => words);
  if (blocking.length > 0) {
    throw new Failure(
      'failed',
      `${source} to ${target} failed its checks, and nothing was published: ${blocking.join('; ')}`,
    );
  }
  return findings.map(({ words }) => `A check warns: ${words}.`);
}

async function countFindings({ store }: Runtime, load: Judged, rows: number): Promise<Finding[]> {
  const { counts = [] } = load.plan.checks ?? {};
  const before = counts.length > 0 ? await store.loads.rowsOfLastRun(load) : undefined;
  return counts.flatMap((check) => faultsOf(check, rows, before));
}

function faultsOf(
  { min, max, maxDrop, maxGrowth, onFailure }: CountCheck,
  rows: number,
  before: number | undefined,
): Finding[] {
  const change = before ? (rows - before) / before : 0;
  const faults = [
    min !== undefined && rows < min && `"min" is ${min}`,
    max !== undefined && rows > max && `"max" is ${max}`,
    maxDrop !== undefined && -change > maxDrop && `the last run had ${before}, and "maxDrop" is ${maxDrop}`,
    maxGrowth !== undefined && change > maxGrowth && `the last run had ${before}, and "maxGrowth" is ${maxGrowth}`,
  ];
  return faults.flatMap((fault) =>
    fault ? { blocks: onFailure === 'block', words: `it has ${rows} row(s), but ${fault}` } : [],
  );
}

async function rowFindings(runtime: Runtime, { key, plan }: StoredLoad, signal: AbortSignal): Promise<Finding[]> {
  const { splits, parcels } = runtime.store;
  const { failingRows } = await import('./tally');
  const failing = await runtime.withSpool(signal, async (spool) => {
    const files: string[] = [];
    for (const [index, { split, receipt }] of (await splits.list(key)).entries()) {
      if (receipt && !split.leg?.waits && split.part?.kind !== 'removed') {
        const file = spool.file(`tally-${index}.parquet`);
        await parcels.get(
          { key: split.part?.key ?? key, purpose: 'checks', split: index, attempt: receipt.attempt },
          file,
          signal,
        );
        files.push(file);
      }
    }
    return failingRows(files, spool);
  });
  return (plan.checks?.rows ?? []).flatMap(({ blocks, fault }, index) =>
    failing.get(index) ? { blocks, words: `${failing.get(index)} row(s) ${fault}` } : [],
  );
}
