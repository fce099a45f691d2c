import type { RE2JS } from 're2js';
import { Failure, messageOf } from './failure';
import { LIMITS } from './limits';

/** A user's regular expression, on an engine whose time is linear in the input. It is loaded on first use. */
export function compilePattern(pattern: string, { ignoreCase = false } = {}): RE2JS {
  if (pattern.length > LIMITS.patternCharacters) {
    throw new Failure('permanent', `a regular expression is longer than ${LIMITS.patternCharacters} characters`);
  }
  const engine = (require('re2js') as { RE2JS: typeof RE2JS }).RE2JS;
  try {
    return engine.compile(pattern, ignoreCase ? engine.CASE_INSENSITIVE : 0);
  } catch (error) {
    throw new Failure('permanent', `"${pattern}" is not a regular expression: ${messageOf(error)}`);
  }
}
