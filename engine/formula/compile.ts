import type { LogicalType, SourceColumn } from '../../connectors/columns';
import { Failure } from '../../definitions/failure';
import { findColumn } from '../../definitions/formula/bind';
import { type Formula, FormulaError } from '../../definitions/formula/syntax';
import { Layers } from '../values/layers';
import { typed } from './coerce';
import { OPERATIONS } from './functions';
import { literalAs } from './literals';
import { truth } from './logic';
import { located, type Operand, type Scope, TEXT, type Term } from './term';

/** Compiles a bound formula. A mistake in it is a `permanent` failure. */
export function compileFormula(formula: Formula, scope: Scope): Operand {
  return reportingMistakes(() => compile(formula, scope));
}

/** As `compileFormula`, for a formula that must be true or false. */
export function compileCondition(formula: Formula, scope: Scope): Term {
  return reportingMistakes(() => truth(compile(formula, scope), scope));
}

export function formulaType(formula: Formula, columns: readonly SourceColumn[]): LogicalType {
  return compileFormula(formula, typingScope(columns)).type;
}

/** For finding types and mistakes. Its SQL is never run. */
export function typingScope(columns: readonly SourceColumn[]): Scope {
  return { columns, spelling: {}, timezone: 'UTC', maskingKey: '', define: new Layers().define };
}

function compile(formula: Formula, scope: Scope): Operand {
  const { position } = formula;
  switch (formula.kind) {
    case 'null':
      return { sql: 'NULL::VARCHAR', type: TEXT, form: 'loose', constant: true, position, literal: null };
    case 'literal': {
      const value = literalAs(formula.text, formula.type, position);
      if (!value) {
        throw new FormulaError(`${formula.text} is not a ${formula.type} that can be used.`, position);
      }
      return value.form === 'loose' && formula.type !== 'text' ? typed(value, value.type, scope) : value;
    }
    case 'name':
    case 'column': {
      const names = scope.columns.map(({ name }) => name);
      const index = names.indexOf(findColumn(formula.name, names, position));
      const { name, type, form, computed } = scope.columns[index] as Scope['columns'][number];
      return { sql: `c${index}`, type, form, ...computed, position, column: name };
    }
    case 'reference':
      throw new FormulaError(`{{${formula.text}}} has no value.`, position);
    case 'call': {
      const operands = formula.operands.map((operand) => compile(operand, scope)) as [Operand, ...Operand[]];
      return { ...OPERATIONS[formula.operation](operands, scope, position), position };
    }
  }
}

function reportingMistakes(action: () => Operand): Operand {
  try {
    return action();
  } catch (error) {
    if (error instanceof FormulaError) {
      throw new Failure('permanent', located(error.message, error.position), { cause: error });
    }
    throw error;
  }
}
