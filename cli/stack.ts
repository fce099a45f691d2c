/** Stops parts in the reverse of the order in which they were started. */
export class Stack {
  readonly #stops: (() => unknown)[] = [];

  defer(stop: () => unknown): void {
    this.#stops.push(stop);
  }

  async stop(): Promise<void> {
    for (let stop = this.#stops.pop(); stop; stop = this.#stops.pop()) {
      await stop();
    }
  }

  /** Stops what was started, if `start` fails halfway. */
  async guard<Result>(start: () => Promise<Result>): Promise<Result> {
    try {
      return await start();
    } catch (error) {
      await this.stop();
      throw error;
    }
  }
}
