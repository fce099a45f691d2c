import type { Grammar, Node, Semantics } from 'ohm-js';
import { LIMITS } from '../limits';
import { suggest } from '../suggest';
import { loadGrammar } from './grammar';
import { parseJsonPath } from './json-path';
import {
  type Arithmetic,
  CLOCKS,
  type Comparison,
  call,
  type Formula,
  FormulaError,
  FUNCTIONS,
  type FunctionName,
  isCalculation,
  nodesOf,
  type Operation,
} from './syntax';

const MAX_CALCULATIONS = 50;
const SYNONYMS: Readonly<Record<string, Comparison>> = { '==': '=', '<>': '!=' };
const REFERENCE_PATH = /^[\p{L}\p{M}\p{N}_-]+(\.[\p{L}\p{M}\p{N}_-]+)*$/u;
const PLACEHOLDER = /(\{\{\s*[\p{L}\p{M}\p{N}_.-]+\s*\}\}|\$\{[^{}]+\})/u;
const STRUCTURE = /'[^']*'|"[^"]*"|\$\{[^}]*\}|['"()]/g;

let parser: { readonly grammar: Grammar; readonly semantics: Semantics } | undefined;

/** Throws a `FormulaError`. */
export function parseFormula(text: string): Formula {
  checkOutline(text);
  parser ??= createParser();
  const match = parser.grammar.match(text);
  if (match.failed()) {
    const position = match.getRightmostFailurePosition();
    const found = /^\S{1,20}/u.exec(text.slice(position))?.[0];
    const message = found
      ? `"${found}" is not expected here. Text goes in quotes, and a column with an unusual name in \${…}.`
      : 'the formula ends too soon. Add the missing value or bracket.';
    throw new FormulaError(message, position);
  }
  const formula: Formula = parser.semantics(match).tree();
  checkCalculations(formula);
  return formula;
}

/** A chain such as a + b + c nests in the query, although it has no brackets. */
function checkCalculations(formula: Formula): void {
  const excess = nodesOf(formula).filter(isCalculation)[MAX_CALCULATIONS];
  if (excess) {
    throw new FormulaError(`the formula has more than ${MAX_CALCULATIONS} calculations. Split it.`, excess.position);
  }
}

/** Runs before the parser, whose time and stack grow with the text. */
function checkOutline(text: string): void {
  if (text.length > LIMITS.formulaCharacters) {
    throw new FormulaError(`the formula is longer than ${LIMITS.formulaCharacters} characters. Shorten it.`, 0);
  }
  if (text.trim() === '') {
    throw new FormulaError('the formula is empty.', 0);
  }
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(STRUCTURE)) {
    if (token === "'" || token === '"') {
      throw new FormulaError(`this text has no closing ${token}. To put a quote inside text, double it.`, index);
    }
    depth += Number(token === '(') - Number(token === ')');
    if (depth > LIMITS.formulaDepth) {
      throw new FormulaError(`the formula nests deeper than ${LIMITS.formulaDepth} levels. Flatten it.`, index);
    }
  }
}

function createParser(): { grammar: Grammar; semantics: Semantics } {
  const grammar = loadGrammar();
  const semantics = grammar.createSemantics().addOperation<Formula | Formula[]>('tree', {
    Or: (list) => joined('OR', list),
    And: (list) => joined('AND', list),
    Not: (marks, test) => negations(marks, tree(test)),
    Test_compare: (left, { sourceString: operator }, right) =>
      call(SYNONYMS[operator] ?? (operator as Comparison), [tree(left), tree(right)], start(left)),
    Test_null: (value, _is, not, _null) => negations(not, call('ISNULL', [tree(value)], start(value))),
    Test_in: (value, not, _in, choices) => negations(not, call('IN', [tree(value), ...choices.tree()], start(value))),
    Test_like: (value, not, _like, pattern) => negations(not, call('LIKE', [tree(value), tree(pattern)], start(value))),
    Choices_list: (_open, list, _close) => items(list),
    Choices_reference: (reference) => [tree(reference)],
    Sum: chain,
    Product: chain,
    Value_group: (_open, inner, _close) => tree(inner),
    Value_call: (name, _open, list, _close) => functionCall(name, items(list)),
    Value_date: (word, text) => call('DATE', [tree(text)], start(word)),
    Value_negated: (minuses, value) => repeated('NEGATE', minuses, tree(value), start(minuses.child(0))),
    bareDate: refuseBareDate,
    number: (number) => ({ kind: 'literal', type: 'number', text: number.sourceString, position: start(number) }),
    string: (quoted) => stringOf(quoted.sourceString, start(quoted)),
    boolean: (word) => ({
      kind: 'literal',
      type: 'boolean',
      text: word.sourceString.toLowerCase(),
      position: start(word),
    }),
    null: (word) => ({ kind: 'null', position: start(word) }),
    reference: (open, path, _close) => referenceOf(path.sourceString, start(open)),
    variable: (open, name, _close) => ({ kind: 'name', name: name.sourceString.trim(), position: start(open) }),
    column: (name) => ({ kind: 'column', name: name.sourceString, position: start(name) }),
  });
  return { grammar, semantics };
}

function tree(node: Node): Formula {
  return node.tree();
}

function start(node: Node): number {
  return node.source.startIdx;
}

function items(list: Node): Formula[] {
  return list.asIteration().children.map(tree);
}

function joined(operation: 'AND' | 'OR', list: Node): Formula {
  const [first, ...rest] = items(list) as [Formula, ...Formula[]];
  return rest.length === 0 ? first : call(operation, [first, ...rest], first.position);
}

function negations(marks: Node, operand: Formula): Formula {
  return marks.numChildren === 0 ? operand : repeated('NOT', marks, operand, operand.position);
}

/** A run of NOTs or minus signs comes down to one or two, so that it adds no depth. */
function repeated(operation: 'NOT' | 'NEGATE', marks: Node, operand: Formula, position: number): Formula {
  const once = call(operation, [operand], position);
  return marks.numChildren % 2 === 1 ? once : call(operation, [once], position);
}

function chain(first: Node, operators: Node, rest: Node): Formula {
  return operators.children.reduce(
    (left, operator, index) =>
      call(operator.sourceString as Arithmetic, [left, tree(rest.child(index))], start(operator)),
    tree(first),
  );
}

function refuseBareDate(date: Node): never {
  throw new FormulaError(
    `${date.sourceString} looks like a date. Put a date in quotes, or spaces around the operators of a calculation.`,
    start(date),
  );
}

function functionCall(identifier: Node, operands: readonly Formula[]): Formula {
  const name = identifier.sourceString.toUpperCase();
  const position = start(identifier);
  const known = Object.keys(FUNCTIONS);
  if (!known.includes(name)) {
    throw new FormulaError(`there is no function "${identifier.sourceString}".${suggest(name, known)}`, position);
  }
  const [fewest, most]: readonly [number, number] = FUNCTIONS[name as FunctionName];
  if (operands.length < fewest || operands.length > most || (name === 'DATE' && operands.length === 2)) {
    throw new FormulaError(`${name} takes ${argumentCount(fewest, most)}, not ${operands.length}.`, position);
  }
  const [, path] = operands;
  if (name === 'JSONPATH' && path?.kind === 'literal') {
    parseJsonPath(path.text, path.position);
  }
  return name === 'TODAY' || name === 'NOW'
    ? { kind: 'name', name: CLOCKS[name], position }
    : call(name as Operation, operands, position);
}

function argumentCount(fewest: number, most: number): string {
  const least = `${fewest} argument${fewest === 1 ? '' : 's'}`;
  if (!Number.isFinite(most)) {
    return `at least ${least}`;
  }
  return fewest === most ? least : `${fewest} or ${most} arguments`;
}

function referenceOf(path: string, position: number): Extract<Formula, { kind: 'reference' }> {
  const text = path.trim();
  if (!REFERENCE_PATH.test(text)) {
    throw new FormulaError(`{{${text}}} is not a reference. Write names joined by dots: {{item.name}}.`, position);
  }
  return { kind: 'reference', text, position };
}

/** A string with placeholders is the CONCAT of its parts. */
function stringOf(source: string, position: number): Formula {
  const mark = source.charAt(0);
  const pieces = source.slice(1, -1).split(PLACEHOLDER);
  const text = (piece: string): Formula => ({
    kind: 'literal',
    type: 'text',
    text: piece.replaceAll(mark + mark, mark),
    position,
  });
  if (pieces.length === 1) {
    return text(pieces.join(''));
  }
  const parts = pieces.map((piece, index): Formula => {
    if (index % 2 === 0) {
      return text(piece);
    }
    const at = position + 1 + pieces.slice(0, index).join('').length;
    return piece.startsWith('$')
      ? { kind: 'name', name: piece.slice(2, -1).trim(), position: at }
      : { ...referenceOf(piece.slice(2, -2), at), quoted: true };
  });
  return call('CONCAT', parts, position);
}
