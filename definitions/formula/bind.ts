import type { Json } from '../json';
import { suggest } from '../suggest';
import type { Filter } from '../task';
import { call, type Formula, FormulaError, type Literal, nodesOf, UNWRITTEN } from './syntax';

export interface Bindings {
  reference(text: string): Json;
  variable(name: string): { readonly type: 'date' | 'number' | 'text'; readonly text: string } | undefined;
  readonly columns: readonly string[];
}

export interface FormulaNames {
  readonly references: { readonly text: string; readonly position: number }[];
  /** Columns and time variables. In a bound formula, the columns that it reads. */
  readonly names: { readonly name: string; readonly position: number }[];
}

export function formulaNames(formula: Formula): FormulaNames {
  const found: FormulaNames = { references: [], names: [] };
  for (const node of nodesOf(formula)) {
    if (node.kind === 'reference') {
      found.references.push({ text: node.text, position: node.position });
    } else if (node.kind === 'name' || node.kind === 'column') {
      found.names.push({ name: node.name, position: node.position });
    }
  }
  return found;
}

/** Turns references and time variables into literals, and names into columns. Throws a `FormulaError`. */
export function bindFormula(formula: Formula, bindings: Bindings): Formula {
  const { position } = formula;
  switch (formula.kind) {
    case 'literal':
    case 'null':
      return formula;
    case 'reference': {
      const value = bindings.reference(formula.text);
      return literalOf(formula.quoted && value !== null ? textOf(value) : value, position);
    }
    case 'name': {
      // ${DATE} stays the time variable beside a column named "date".
      const variable = bindings.columns.includes(formula.name) ? undefined : bindings.variable(formula.name);
      return variable
        ? { kind: 'literal', type: variable.type, text: variable.text, position }
        : { kind: 'column', name: findColumn(formula.name, bindings.columns, position), position };
    }
    case 'column':
      return { ...formula, name: findColumn(formula.name, bindings.columns, position) };
    case 'call': {
      const operands = formula.operands.flatMap((operand, index) =>
        formula.operation === 'IN' && index > 0 ? bindChoices(operand, bindings) : [bindFormula(operand, bindings)],
      );
      return formula.operation === 'CONCAT' && operands.every(isLiteral)
        ? literalOf(operands.map((operand) => operand.text).join(''), position)
        : { ...formula, operands };
    }
  }
}

/** The column of exactly this name, else the only one that differs in case. Throws a `FormulaError`. */
export function findColumn(name: string, columns: readonly string[], position: number): string {
  if (columns.includes(name)) {
    return name;
  }
  const [match, rival] = columns.filter((column) => column.toLowerCase() === name.toLowerCase());
  if (rival !== undefined) {
    throw new FormulaError(`"${name}" could be the column "${match}" or "${rival}". Spell it exactly.`, position);
  }
  if (match === undefined) {
    const advice = suggest(name, columns) || ' Text goes in quotes, and a reference in {{…}}.';
    throw new FormulaError(`there is no column or time variable "${name}".${advice}`, position);
  }
  return match;
}

/** A bound formula in which other formulas stand for its columns. */
export function withColumns(formula: Formula, replace: (name: string) => Formula): Formula {
  if (formula.kind === 'call') {
    return { ...formula, operands: formula.operands.map((operand) => withColumns(operand, replace)) };
  }
  return formula.kind === 'column' ? { ...replace(formula.name), position: formula.position } : formula;
}

/** Of a bound formula. */
export function columnsReadBy(formula: Formula): string[] {
  return formulaNames(formula).names.map(({ name }) => name);
}

/** All the filters as one condition. Their values are data: nothing in them is filled in. */
export function filtersFormula(filters: readonly Filter[]): Formula {
  return filters.length === 0 ? literalOf(true, 0) : call('AND', filters.map(filterFormula), 0);
}

/** The conditions that must all hold for the formula to hold. */
export function conjuncts(formula: Formula): Formula[] {
  return formula.kind === 'call' && formula.operation === 'AND' ? formula.operands.flatMap(conjuncts) : [formula];
}

function filterFormula({ column, operator, value }: Filter): Formula {
  const subject: Formula = { kind: 'column', name: column, position: 0 };
  const negated = (formula: Formula): Formula => (operator.includes('not') ? call('NOT', [formula], 0) : formula);
  if (operator === 'is null' || operator === 'is not null') {
    return negated(call('ISNULL', [subject], 0));
  }
  const takesList = operator === 'in' || operator === 'not in';
  if (value === undefined || (Array.isArray(value) && !takesList)) {
    throw new FormulaError(`the filter "${column} ${operator}" needs ${takesList ? 'a list' : 'one value'}.`, 0);
  }
  const operands = [subject, ...[value].flat().map((item) => literalOf(item, 0))];
  if (takesList) {
    return negated(call('IN', operands, 0));
  }
  return negated(call(operator === 'like' || operator === 'not like' ? 'LIKE' : operator, operands, 0));
}

function bindChoices(operand: Formula, bindings: Bindings): Formula[] {
  if (operand.kind !== 'reference') {
    return [bindFormula(operand, bindings)];
  }
  const value = bindings.reference(operand.text);
  const choices: readonly Json[] = Array.isArray(value) ? value : [value];
  return choices.map((choice) => literalOf(choice, operand.position));
}

export function literalOf(value: Json, position = UNWRITTEN): Formula {
  if (value === null) {
    return { kind: 'null', position };
  }
  const type = typeof value;
  return {
    kind: 'literal',
    type: type === 'number' || type === 'boolean' ? type : 'text',
    text: textOf(value),
    position,
  };
}

function textOf(value: Json): string {
  return typeof value === 'string' ? value : JSON.stringify(value);
}

function isLiteral(formula: Formula): formula is Literal {
  return formula.kind === 'literal';
}
