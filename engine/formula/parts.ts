import { literal } from '../../connectors/bulk/sql';
import { parseJsonPath } from '../../definitions/formula/json-path';
import { FormulaError } from '../../definitions/formula/syntax';
import { isJson, STRING } from '../values/parse-json';
import { asText, asWholeNumber } from './coerce';
import { failingWhen, type Operand, type Operands, resultOf, type Scope, TEXT } from './term';

/** A noncharacter, which Unicode keeps for such use inside a program. */
const NUMBER_MARK = '\uFDD0';

export function splitPart(operands: Operands, scope: Scope): Operand {
  const [text, separator] = operands.slice(0, 2).map((operand) => asText(operand, scope)) as [Operand, Operand];
  const part = asWholeNumber(operands[2] as Operand, scope);
  const sql = `string_split(${text.sql}, ${separator.sql})[${part.sql}]`;
  return resultOf(`if(${separator.sql} IS NULL, NULL, ${sql})`, TEXT, [text, separator, part], scope);
}

/** Gives a string's text, any other value's JSON, and NULL for null and for a path that leads nowhere. */
export function jsonPath([operand, path = operand]: Operands, scope: Scope): Operand {
  if (typeof path.literal !== 'string') {
    throw new FormulaError('the path must be text in quotes, such as "$.address.city".', path.position);
  }
  const steps = parseJsonPath(path.literal, path.position)
    .map((step) => (typeof step === 'number' ? `[${step}]` : `."${step.replace(/["\\]/g, '\\$&')}"`))
    .join('');
  const text = asText(operand, scope);
  const json = scope.define(`CASE WHEN ${isJson(text.sql)} THEN ${text.sql} END`);
  const found = scope.define(`json_extract(${json}, ${literal(`$${steps}`)})`);
  const sql = `if(json_type(${found}) IN ('DOUBLE', 'OBJECT', 'ARRAY'), ${withAllDigits(json, steps)}, ${found} ->> '$')`;
  const isBroken = `${json} IS NULL AND trim(${text.sql}) <> ''`;
  return failingWhen(resultOf(sql, TEXT, [text], scope), isBroken, 'the value is not JSON.', operand.position, scope);
}

/** DuckDB reads a fraction as a double, so each number is a marked string meanwhile. The added 0 ends the last match. */
function withAllDigits(json: string, steps: string): string {
  const untilNumber = literal(String.raw`((?:${STRING}|[^"\d-])*)(-?\d[\d.eE+-]*)`);
  const marked = `regexp_replace('[' || ${json} || ',0]', ${untilNumber}, ${literal(`\\1"${NUMBER_MARK}\\2"`)}, 'g')`;
  const found = `json_extract(${marked}, ${literal(`$[0]${steps}`)})::VARCHAR`;
  return `regexp_replace(${found}, ${literal(String.raw`"${NUMBER_MARK}(-?\d[\d.eE+-]*)"`)}, '\\1', 'g')`;
}
