import type { z } from 'zod';

type Container = Record<PropertyKey, unknown>;

/**
 * Mends, in place, what people type and can mean only one way: a key without a value is absent, `"4"` is a number where
 * one is wanted, `"true"` is true, and `2024` is text where text is wanted.
 */
export function mendAsTyped(schema: z.ZodType, content: unknown): void {
  for (const issue of schema.safeParse(content).error?.issues ?? []) {
    const key = issue.path.at(-1);
    const parent = issue.path.slice(0, -1).reduce((value, step) => (value as Container | undefined)?.[step], content) as
      | Container
      | undefined;
    if (key === undefined || !parent) {
      continue;
    }
    if (parent[key] === null && typeof key === 'string') {
      delete parent[key];
    } else if (issue.code === 'invalid_type' && parent[key] !== undefined) {
      parent[key] = asType(parent[key], issue.expected);
    }
  }
}

function asType(value: unknown, expected: string): unknown {
  if (typeof value !== 'string') {
    return expected === 'string' && Number.isSafeInteger(value) ? String(value) : value;
  }
  if (expected === 'number' && /^-?\d*\.?\d+(?:e[+-]?\d+)?$/i.test(value)) {
    return Number(value);
  }
  return expected === 'boolean' && /^(?:true|false)$/i.test(value) ? value.toLowerCase() === 'true' : value;
}
