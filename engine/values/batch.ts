import type { Spool } from '../../connectors/bulk/spool';
import type { TargetColumn } from '../../connectors/columns';
import type { Batch, DirtyRow, Refuse, Scan } from '../../connectors/contract';
import { columnsReadBy } from '../../definitions/formula/bind';
import { compileCondition } from '../formula/compile';
import { neededFor } from './derived';
import { EnteringRows } from './entering';
import { type Check, compileOutput } from './output';
import { RowLog } from './row-log';
import { namesBehind, type Transform, WITHHELD } from './transform';
import type { OutputForm } from './value';

/** Once the sink has run the query, the rows that entered are those written plus the dirty ones. */
export interface CheckedBatch extends Batch {
  /** The rows of the scan, less those that a filter or the limit left out. */
  rowsEntered(): Promise<number>;
  /** In pages: the rows that failed a check, then those that the source could not parse. */
  dirtyRows(): AsyncIterable<readonly DirtyRow[]>;
}

/** The one query of a split: replace characters, filter, limit, mask, compute, convert, and set the dirty rows aside. */
export function createBatch(transform: Transform, scan: Scan, spool: Spool, maskingKey?: string): CheckedBatch {
  return new TransformedBatch(transform, scan, spool, maskingKey);
}

class TransformedBatch implements CheckedBatch {
  readonly spool: Spool;
  readonly needsText: boolean;
  readonly #transform: Transform;
  readonly #scan: Scan;
  readonly #maskingKey: string | undefined;
  /** Of the latest query. */
  #log: RowLog;
  #checks: readonly Check[] = [];

  constructor(transform: Transform, scan: Scan, spool: Spool, maskingKey: string | undefined) {
    this.spool = spool;
    this.needsText = scan.asText === true;
    this.#transform = transform;
    this.#scan = scan;
    this.#maskingKey = maskingKey;
    this.#log = new RowLog(spool);
  }

  query(form: (column: TargetColumn) => OutputForm, refuse?: Refuse): string {
    const { filter, having } = this.#transform;
    this.#log = new RowLog(this.spool);
    const rows = new EnteringRows(this.#transform, this.#scan, this.#log, this.#maskingKey);
    const condition = having && compileCondition(having, rows.scope);
    const outputs = this.#transform.outputs.map((output) => compileOutput(output, form(output.target), rows, refuse));
    this.#checks = [
      ...failureChecks(filter && 'filter_failure'),
      ...this.#derivedChecks(rows),
      ...failureChecks(condition?.failure),
      ...outputs.flatMap((output) => output.checks),
    ];
    const entered = condition ? rows.meeting(condition, rows.query(), 'is_kept') : rows.query();
    const columns = outputs.map(({ sql }, index) => `${sql} AS v${index}`);
    return `SELECT ${columns.join(', ')} FROM (${this.#checked(entered, rows.record)})`;
  }

  async rowsEntered(): Promise<number> {
    return this.#scan.rows - this.#log.leftOut;
  }

  async *dirtyRows(): AsyncIterable<readonly DirtyRow[]> {
    for await (const page of this.#log.rejects()) {
      yield page.map((texts) => this.#dirtyRow(texts));
    }
    for await (const page of this.#scan.malformed?.() ?? []) {
      // Nothing tells which part of such a line is a masked column's.
      yield this.#transform.hidden ? page.map((row) => ({ ...row, record: WITHHELD })) : page;
    }
  }

  /** They come before the outputs' own, so that a failure names the column whose formula it is in. */
  #derivedChecks({ terms }: EnteringRows): Check[] {
    const { outputs, having, derived = [] } = this.#transform;
    const names = [
      ...outputs.flatMap((output) => namesBehind(this.#transform, output)),
      ...(having ? columnsReadBy(having) : []),
    ];
    const needed = neededFor(derived, names).derived;
    return derived.flatMap((each, index) =>
      needed.includes(each) ? failureChecks(terms[index]?.failure, each.name) : [],
    );
  }

  #checked(query: string, record: readonly string[]): string {
    const checks = this.#checks;
    if (checks.length === 0) {
      return query;
    }
    const failures = checks.map(({ failed }, index) => `WHEN ${failed} THEN ${index}`);
    const details = checks.map(({ detail }, index) => (detail ? `WHEN ${index} THEN ${detail}` : ''));
    const reject = this.#log.reject([
      'failed_check::VARCHAR',
      `CASE failed_check WHEN -1 THEN '' ${details.join(' ')} END`,
      'origin::VARCHAR',
      ...record,
    ]);
    const judged = `SELECT *, CASE ${failures.join('\n')} END AS failed_check FROM (${query})`;
    return `SELECT * FROM (SELECT *, if(failed_check IS NULL, true, ${reject}) AS clean FROM (${judged})) WHERE clean`;
  }

  #dirtyRow([check, detail, origin, ...texts]: readonly (string | null)[]): DirtyRow {
    const { describe } = this.#checks[Number(check)] as Check;
    return {
      ...describe(detail ?? ''),
      ...(typeof origin === 'string' && { origin: this.#scan.locate?.(origin) ?? origin }),
      record: Object.fromEntries(this.#transform.inputs.map(({ name }, index) => [name, texts[index] ?? null])),
    };
  }
}

/** For a formula's `failure`, if it can have one. */
function failureChecks(failure: string | undefined, column?: string): Check[] {
  const describe: Check['describe'] = (message) => ({ category: 'conversion', message, ...(column && { column }) });
  return failure ? [{ failed: `${failure} IS NOT NULL`, detail: failure, describe }] : [];
}
