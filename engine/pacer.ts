import { setTimeout as sleep } from 'node:timers/promises';
import type { Split } from '../connectors/contract';
import type { OperatorParameters } from '../definitions/task';

/** For a source that cannot tell. It errs towards too few rows, which `finish` makes up for. */
const ASSUMED_ROW_BYTES = 1024;

/** Holds one stream to its share of a task's throttle. Rows are not parsed in flight, so they are told from bytes. */
export class Pacer {
  readonly #rowsPerMilli: number;
  readonly #bytesPerMilli: number;
  readonly #split: Split;
  readonly #signal: AbortSignal;
  readonly #start = performance.now();
  #bytes = 0;

  constructor(throttle: OperatorParameters['throttle'], streams: number, split: Split, signal: AbortSignal) {
    const share = (perSecond = Number.POSITIVE_INFINITY): number => perSecond / 1000 / streams;
    this.#rowsPerMilli = share(throttle?.rowsPerSecond);
    this.#bytesPerMilli = share(throttle?.megabytesPerSecond) * 1e6;
    this.#split = split;
    this.#signal = signal;
  }

  get rowsSeen(): number {
    const { rows, bytes } = this.#split;
    return Math.round(
      rows !== undefined && bytes ? rows * Math.min(1, this.#bytes / bytes) : this.#bytes / ASSUMED_ROW_BYTES,
    );
  }

  pace(bytes: number): Promise<void> | undefined {
    this.#bytes += bytes;
    return this.finish(this.rowsSeen);
  }

  /** Waits until the stream was due to have carried this many rows. */
  finish(rows: number): Promise<void> | undefined {
    const due = this.#start + Math.max(rows / this.#rowsPerMilli, this.#bytes / this.#bytesPerMilli);
    const wait = due - performance.now();
    return wait > 1 ? sleep(wait, undefined, { signal: this.#signal }) : undefined;
  }
}
