import type { Column, LogicalType, SourceColumn } from '../../connectors/columns';
import type { SelectedColumn } from '../../connectors/contract';
import { columnsReadBy } from '../../definitions/formula/bind';
import { columnNamed, type Formula } from '../../definitions/formula/syntax';
import type { Scalar } from '../../definitions/task-mapping';
import { formulaType } from '../formula/compile';
import { type Derived, neededFor } from '../values/derived';
import type { ValueSource } from '../values/transform';

/** Where a value comes from, and what it is. */
export interface Supply {
  readonly from: ValueSource;
  readonly column: Column;
  /** For people. */
  readonly label: string;
}

/** Collects the columns that a load reads, each once and under a name of its own. */
export class Inputs {
  readonly columns: SelectedColumn[] = [];
  readonly #source: readonly SourceColumn[];
  readonly #derived: readonly Derived[];
  readonly #visible: readonly SourceColumn[];

  /** `visible` are the columns once those of `derived` are among them. */
  constructor(source: readonly SourceColumn[], derived: readonly Derived[], visible: readonly SourceColumn[]) {
    this.#source = source;
    this.#derived = derived;
    this.#visible = visible;
  }

  column(column: SourceColumn): Supply {
    const { name } = column;
    const derivations = this.#derived.filter((each) => each.name === name);
    if (derivations.length === 0) {
      return { from: { input: this.#add(column) }, column, label: name };
    }
    this.readFor([name]);
    const how = derivations.map(({ mask, written }) =>
      mask ? `masked by ${mask}` : written ? 'computed' : 'cleansed',
    );
    return { from: { formula: columnNamed(name) }, column, label: `${name} (${[...new Set(how)].join(', ')})` };
  }

  /** One that the source evaluates. */
  expression(name: string, expression: string, described: SourceColumn): Supply {
    const taken = [...this.#source, ...this.columns].map((column) => column.name);
    let free = name;
    for (let count = 2; taken.includes(free); count++) {
      free = `${name} (${count})`;
    }
    const column = { ...described, name: free, expression };
    return { from: { input: this.columns.push(column) - 1 }, column, label: expression };
  }

  /** One that the engine evaluates. */
  formula(name: string, formula: Formula, label: string): Supply {
    this.readFor(columnsReadBy(formula));
    const isDerived = (column: SourceColumn): boolean => this.#derived.some((each) => each.name === column.name);
    const columns = [...this.#visible.filter(isDerived), ...this.columns.filter((column) => !isDerived(column))];
    return { from: { formula }, column: { name, type: formulaType(formula, columns), nullable: true }, label };
  }

  constant(name: string, constant: Scalar): Supply {
    return {
      from: { constant },
      column: { name, type: constantType(constant), nullable: true },
      label: JSON.stringify(constant),
    };
  }

  /** Reads all that these columns, which may be derived, depend on. */
  readFor(names: readonly string[]): void {
    this.read([...neededFor(this.#derived, names).read]);
  }

  /** Reads these columns of the source. */
  read(names: readonly string[]): void {
    for (const column of this.#source.filter(({ name }) => names.includes(name))) {
      this.#add(column);
    }
  }

  #add(column: SourceColumn): number {
    const known = this.columns.findIndex(({ name }) => name === column.name);
    return known < 0 ? this.columns.push(column) - 1 : known;
  }
}

function constantType(constant: Scalar): LogicalType {
  if (typeof constant === 'number') {
    return Number.isSafeInteger(constant) ? { kind: 'integer', bits: 64 } : { kind: 'numeric' };
  }
  return { kind: typeof constant === 'boolean' ? 'boolean' : 'text' };
}
