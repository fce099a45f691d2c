import type { Column, LogicalType, SourceColumn } from '../../connectors/columns';
import type { SelectedColumn } from '../../connectors/contract';
import { formulaNames } from '../../definitions/formula/bind';
import type { Formula } from '../../definitions/formula/syntax';
import type { Scalar } from '../../definitions/task-mapping';
import { formulaType } from '../formula/compile';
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

  constructor(source: readonly SourceColumn[]) {
    this.#source = source;
  }

  column(column: SourceColumn): Supply {
    const known = this.columns.findIndex(({ name }) => name === column.name);
    return { from: { input: known < 0 ? this.columns.push(column) - 1 : known }, column, label: column.name };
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
    this.readFor(formula);
    return { from: { formula }, column: { name, type: formulaType(formula, this.columns), nullable: true }, label };
  }

  constant(name: string, constant: Scalar): Supply {
    return {
      from: { constant },
      column: { name, type: constantType(constant), nullable: true },
      label: JSON.stringify(constant),
    };
  }

  readFor(formula: Formula): void {
    const names = formulaNames(formula).names.map(({ name }) => name);
    for (const column of this.#source.filter(({ name }) => names.includes(name))) {
      this.column(column);
    }
  }
}

function constantType(constant: Scalar): LogicalType {
  if (typeof constant === 'number') {
    return Number.isSafeInteger(constant) ? { kind: 'integer', bits: 64 } : { kind: 'numeric' };
  }
  return { kind: typeof constant === 'boolean' ? 'boolean' : 'text' };
}
