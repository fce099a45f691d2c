import type { z } from 'zod';
import { suggest } from './suggest';

export interface SchemaIssue {
  readonly path: readonly PropertyKey[];
  readonly message: string;
}

const TYPE_WORDS: Readonly<Record<string, string>> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping of keys',
  record: 'a mapping of keys',
};

/** Checks a value against a schema, and words each mistake for a person. No message quotes a free-form value. */
export function checkSchema<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
): { value: z.output<Schema> | undefined; issues: SchemaIssue[] } {
  const result = schema.safeParse(input, { error: wordIssue });
  return { value: result.data, issues: (result.error?.issues ?? []).flatMap((issue) => flatten(issue, [])) };
}

function wordIssue(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'unrecognized_keys': {
      const known = Object.keys((issue.inst as z.ZodObject).shape);
      return JSON.stringify(issue.keys.map((key) => `unknown key "${key}".${suggest(key, known)}`));
    }
    case 'invalid_type':
      return issue.input === undefined ? 'is missing' : `must be ${TYPE_WORDS[issue.expected] ?? issue.expected}`;
    case 'invalid_value':
      return unknownChoice(issue.input, issue.values);
    case 'invalid_union':
      return issue.discriminator === undefined
        ? undefined
        : unknownChoice((issue.input as Record<string, unknown>)[issue.discriminator], issue.options as unknown[]);
    case 'too_small':
      return issue.origin === 'string' || issue.origin === 'array'
        ? 'must not be empty'
        : `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}`;
    case 'too_big':
      return `must be at most ${issue.maximum}${issue.origin === 'string' ? ' characters long' : ''}`;
    default:
      return undefined;
  }
}

function unknownChoice(input: unknown, choices: readonly unknown[]): string {
  const known = choices.map(String);
  return typeof input === 'string'
    ? `cannot be "${input}".${suggest(input, known)}`
    : `must be one of ${known.join(', ')}`;
}

function flatten(issue: z.core.$ZodIssue, above: readonly PropertyKey[]): SchemaIssue[] {
  const path = [...above, ...issue.path];
  if (issue.code === 'unrecognized_keys') {
    const messages = JSON.parse(issue.message) as string[];
    return issue.keys.map((key, index) => ({ path: [...path, key], message: messages[index] ?? '' }));
  }
  const key = path.findLast((part) => typeof part === 'string');
  const subject = typeof path.at(-1) === 'number' ? `an entry of "${String(key)}"` : `"${String(key)}"`;
  const at = (message: string): SchemaIssue[] => [{ path, message: `${key ? subject : 'the content'} ${message}` }];
  if (issue.code !== 'invalid_union' || issue.errors.length === 0) {
    return at(issue.message);
  }
  const ofRightType = issue.errors.find((branch) =>
    branch.some((inner) => inner.code !== 'invalid_type' || inner.path.length > 0),
  );
  return ofRightType
    ? ofRightType.flatMap((inner) => flatten(inner, path))
    : at([...new Set(issue.errors.flat().map((inner) => inner.message))].join(' or ').replaceAll('or must be', 'or'));
}
