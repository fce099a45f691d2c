import type { CaseResult, Entry } from './results';

/** Seconds, or a ratio of them. */
export interface Figure {
  readonly value: number;
  /** The true figure is higher, because a tool was stopped. */
  readonly isLowerBound: boolean;
}

export function median(values: readonly number[]): number {
  const sorted = values.toSorted((one, other) => one - other);
  const middle = (sorted.length - 1) / 2;
  return ((sorted[Math.floor(middle)] ?? Number.NaN) + (sorted[Math.ceil(middle)] ?? Number.NaN)) / 2;
}

/** The least value that so many in a hundred do not exceed. */
export function percentile(values: readonly number[], percent: number): number {
  return values.toSorted((one, other) => one - other)[Math.ceil((values.length * percent) / 100) - 1] ?? Number.NaN;
}

export function entryOf(result: CaseResult | undefined, tool: string): Entry | undefined {
  return result?.entries.find((entry) => entry.tool === tool);
}

export function secondsOf(entry: Entry | undefined): Figure | undefined {
  if (entry?.runs.length) {
    return { value: median(entry.runs.map(({ seconds }) => seconds)), isLowerBound: false };
  }
  return entry?.stoppedAfterSeconds ? { value: entry.stoppedAfterSeconds, isLowerBound: true } : undefined;
}

/** How many times as long one tool took as another. */
export function ratioOf(result: CaseResult, tool: string, other: string): Figure | undefined {
  const [above, below] = [secondsOf(entryOf(result, tool)), secondsOf(entryOf(result, other))];
  return above && below && !below.isLowerBound ? { ...above, value: above.value / below.value } : undefined;
}

/** A tool that changed values counts too, so that no doubt falls in Penstock's favour. */
export function fastestCompleteTool(result: Pick<CaseResult, 'entries'> | undefined): string | undefined {
  const seconds = (entry: Entry): number => secondsOf(entry)?.value ?? Number.POSITIVE_INFINITY;
  return result?.entries
    .filter((entry) => entry.kind === 'complete' && secondsOf(entry))
    .sort((one, other) => seconds(one) - seconds(other))[0]?.tool;
}

export function peakOf(entry: Entry | undefined, measure: 'workerMegabytes' | 'spoolMegabytes'): number | undefined {
  const peaks = entry?.runs.flatMap((run) => run[measure] ?? []) ?? [];
  return peaks.length > 0 ? Math.max(...peaks) : undefined;
}
