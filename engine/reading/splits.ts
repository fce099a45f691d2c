import { randomBytes } from 'node:crypto';
import { rename } from 'node:fs/promises';
import type { Spool } from '../../connectors/bulk/spool';
import type { SourceColumn } from '../../connectors/columns';
import type { ReadPlan, Scan, Source } from '../../connectors/contract';
import { LIMITS } from '../../definitions/limits';
import { inLanes } from '../lanes';
import { withoutClearValues } from '../processing/withhold';
import type { Runtime } from '../runtime';
import type { Transform } from '../values/transform';

export const KEYS_PER_READ = 1000;

export interface SplitReading {
  readonly source: Source;
  readonly transform: Transform;
  /** With more than one, a snapshot takes a further connection. */
  readonly streams: number;
  readonly signal: AbortSignal;
  plan(request: {
    key: string;
    maxSplits: number;
    parallelism: number;
    splitRows: undefined;
  }): Promise<Pick<ReadPlan, 'splits' | 'shared'>>;
}

/** Takes one split, in a spool of its own. */
export type SplitWork = (scan: Scan, spool: Spool, index: number) => Promise<unknown>;

/** Reads a table in this process, outside any load. `use` may go through its splits, or some of them, more than once. */
export async function withSplits<Result>(
  runtime: Runtime,
  { source, transform, streams, signal, plan }: SplitReading,
  use: (each: (work: SplitWork, only?: (index: number) => boolean) => Promise<void>) => Promise<Result>,
): Promise<Result> {
  const key = randomBytes(8).toString('hex');
  const attempt = { key, attempt: 1, signal };
  try {
    const maxSplits = source.hold && streams === 1 ? 1 : LIMITS.splits;
    const { splits, shared } = await plan({ key, maxSplits, parallelism: streams, splitRows: undefined });
    const under = (snapshot?: string): Promise<Result> =>
      use(async (work, only = () => true) => {
        await inLanes(splits, streams, async (split, index) => {
          if (only(index)) {
            const request = {
              ...attempt,
              index,
              split,
              shared,
              snapshot,
              columns: transform.inputs,
              pace: () => undefined,
            };
            const spool = await runtime.openSpool(signal, Math.min(streams, splits.length));
            await source
              .read(request, spool)
              .catch(withoutClearValues(transform))
              .then((scan) => work(scan, spool, index))
              .finally(() => spool.close());
          }
        });
      });
    if (!source.hold || maxSplits === 1 || splits.length === 1) {
      return await under();
    }
    let result: Result | undefined;
    await source.hold(attempt, async (snapshot) => {
      result = await under(snapshot);
    });
    return result as Result;
  } finally {
    await source.discard?.(key);
  }
}

/** Gives the file's new place. */
export async function moveInto(spool: Spool, file: string): Promise<string> {
  const moved = spool.file(`${randomBytes(8).toString('hex')}.parquet`);
  await rename(file, moved);
  return moved;
}

/** For the rows that have these keys, of a source that can look them up. */
export function planOfKeys(
  source: Source,
  key: readonly SourceColumn[],
  values: readonly (readonly string[])[],
): SplitReading['plan'] | undefined {
  const pages = Map.groupBy(values, (_, index) => Math.floor(index / KEYS_PER_READ));
  const plans = [...pages.values()].flatMap((page) => source.planKeys?.(key, page) ?? []);
  const [first] = plans;
  return first && (async () => ({ splits: plans.flatMap(({ splits }) => splits), shared: first.shared }));
}
