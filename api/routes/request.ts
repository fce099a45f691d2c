import type { Request, Response } from 'express';
import { z } from 'zod';
import { messageOf } from '../../definitions/failure';
import { parseExactly } from '../../definitions/json';
import { InputError, refuse } from '../../definitions/problems';
import { checkSchema } from '../../definitions/schema-messages';

export const count = (fallback: number, most: number): z.ZodType<number> =>
  z.coerce.number().pipe(z.int().min(0).max(most)).default(fallback);

export function pageQuery(fallback: number, most: number): z.ZodObject<Record<'limit' | 'offset', z.ZodType<number>>> {
  return z.strictObject({ limit: count(fallback, most), offset: count(0, Number.MAX_SAFE_INTEGER) });
}

export const waitQuery = z.strictObject({ wait: count(0, 60_000) });

/** Fires once the caller has gone. */
export function whileAwaited(response: Response): AbortSignal {
  const gone = new AbortController();
  response.on('close', () => gone.abort());
  return gone.signal;
}

export function textOf(request: Request): string {
  return typeof request.body === 'string' ? request.body : '';
}

export function bodyOf<Schema extends z.ZodType>(request: Request, schema: Schema): z.output<Schema> {
  try {
    return checked(schema, parseExactly(textOf(request).trim() || '{}'));
  } catch (error) {
    throw error instanceof InputError ? error : new InputError(`the body is not valid JSON: ${messageOf(error)}`);
  }
}

export function checked<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const { value, issues } = checkSchema(schema, input);
  refuse(issues.map(({ message }) => ({ message })));
  return value as z.output<Schema>;
}
