import { literal } from '../../connectors/bulk/sql';
import type { Scan } from '../../connectors/contract';
import { compileCondition } from '../formula/compile';
import type { Scope, Term } from '../formula/term';
import { textOf } from './canonical-text';
import { withDerived } from './derived';
import { Layers } from './layers';
import type { RowLog } from './row-log';
import { type Transform, WITHHELD } from './transform';

/** The rows of a scan that enter a load: characters replaced, filtered, limited, and with their derived columns. */
export class EnteringRows {
  /** Where formulas over these rows are compiled. */
  readonly scope: Scope;
  /** One for each of the transform's derived columns. */
  readonly terms: readonly Term[];
  readonly #transform: Transform;
  readonly #layers = new Layers();
  readonly #log: RowLog;
  readonly #scan: Scan;

  constructor(transform: Transform, scan: Scan, log: RowLog, maskingKey: string | undefined) {
    const inputs = transform.inputs.map((input) =>
      scan.asText && input.form === 'typed' ? { ...input, form: 'text' as const } : input,
    );
    this.#transform = { ...transform, inputs };
    this.#scan = scan;
    this.#log = log;
    const { spelling, timezone, derived = [] } = transform;
    const read = { spelling, timezone, maskingKey, columns: inputs, define: this.#layers.define };
    ({ scope: this.scope, terms: this.terms } = withDerived(read, derived));
  }

  get inputs(): Transform['inputs'] {
    return this.#transform.inputs;
  }

  /** The text of each input, as a dirty row stores it. */
  get record(): string[] {
    const { inputs, hidden = [], derived = [] } = this.#transform;
    return inputs.map((input, index) => {
      const masked = this.terms[derived.findIndex(({ name, mask }) => mask && name === input.name)];
      const withheld = masked ? textOf(masked) : literal(WITHHELD);
      return hidden.includes(input.name) ? withheld : textOf({ ...input, sql: `c${index}` });
    });
  }

  /** Gives the inputs, `origin`, and all that has been defined in `scope`. With a filter, `filter_failure` too. */
  query(): string {
    return this.#layers.over(this.#limited(this.#filtered(this.#replaced(this.#scan.query))));
  }

  /** A row on which the condition fails goes on, to be rejected with the others. */
  meeting({ sql, failure = 'NULL' }: Term, query: string, name: string): string {
    const wanted = `if(${sql} OR ${failure} IS NOT NULL, true, ${this.#log.leaveOut()})`;
    return `SELECT * FROM (SELECT *, ${wanted} AS ${name} FROM (${query})) WHERE ${name}`;
  }

  #replaced(query: string): string {
    const { inputs, replaceCharacters } = this.#transform;
    if (replaceCharacters.length === 0) {
      return query;
    }
    const replaced = (column: string): string =>
      replaceCharacters.reduce((text, { from, to }) => `replace(${text}, ${literal(from)}, ${literal(to)})`, column);
    const columns = inputs.map(({ type }, index) =>
      type.kind === 'text' ? `${replaced(`c${index}`)} AS c${index}` : `c${index}`,
    );
    return `SELECT ${[...columns, 'origin'].join(', ')} FROM (${query})`;
  }

  #filtered(query: string): string {
    const { filter, inputs } = this.#transform;
    if (!filter) {
      return query;
    }
    const layers = new Layers();
    const condition = compileCondition(filter, { ...this.#transform, columns: inputs, define: layers.define });
    const failure = `${condition.failure ?? 'NULL::VARCHAR'} AS filter_failure`;
    const columns = [...inputs.map((_, index) => `c${index}`), 'origin', failure];
    return `SELECT ${columns.join(', ')} FROM (${this.meeting(condition, layers.over(query), 'wanted')})`;
  }

  /** Unlike LIMIT, this reads to the end, so that every row of the scan is accounted for. */
  #limited(query: string): string {
    const { limit } = this.#transform;
    if (limit === undefined) {
      return query;
    }
    const numbered = `SELECT *, row_number() OVER () AS place FROM (${query})`;
    const within = `if(place <= ${limit}, true, ${this.#log.leaveOut()})`;
    return `SELECT * FROM (SELECT *, ${within} AS within_limit FROM (${numbered})) WHERE within_limit`;
  }
}
