import type { ReaderParameters } from '../../../definitions/task';
import { expectedValue, inferredType, mergeEvidence, observeTypes, type TypeEvidence } from '../../bulk/infer-types';
import type { PlainValue } from '../../bulk/plain-text';
import type { Spool } from '../../bulk/spool';
import { type LogicalType, VACANT } from '../../columns';
import type { Rows } from './text-format';

/** What the values of text columns have shown so far, by column name. */
export class ColumnEvidence {
  readonly #reader: ReaderParameters;
  readonly #evidence = new Map<string, TypeEvidence>();

  constructor(reader: ReaderParameters) {
    this.#reader = reader;
  }

  async observe(spool: Spool, names: readonly string[], { from, values }: Rows): Promise<void> {
    const query = `SELECT ${values.map((value, index) => `${value} AS c${index}`).join(', ')} FROM ${from}`;
    const observed = await observeTypes(spool, query, names.length, this.#reader);
    for (const [index, evidence] of observed.entries()) {
      const name = names[index] as string;
      const earlier = this.#evidence.get(name);
      this.#evidence.set(name, earlier ? mergeEvidence(earlier, evidence) : evidence);
    }
  }

  /** Values that would show nothing new. */
  expected(name: string): PlainValue | undefined {
    const evidence = this.#evidence.get(name);
    return evidence && expectedValue(evidence);
  }

  typeOf(name: string): LogicalType {
    const evidence = this.#evidence.get(name);
    return evidence ? inferredType(evidence) : VACANT;
  }
}
