import { z } from 'zod';
import { duckdbType } from '../bulk/sql';
import type { Column, SourceColumn } from '../columns';

/** Under this key a Parquet file keeps what its own schema cannot say, such as lengths, NOT NULL and the key. */
export const METADATA_KEY = 'penstock';

const digits = z.int().min(0).max(1000);
const decimalSize = { precision: digits.min(1), scale: digits };

/** The types that Parquet stores as another. */
const storedType = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('text'), length: z.int().positive().optional(), padded: z.boolean().optional() }),
  z.object({ kind: z.literal('decimal'), ...decimalSize }),
  z.object({ kind: z.literal('numeric'), fits: z.object(decimalSize).optional() }),
  z.object({ kind: z.literal('json'), verbatim: z.boolean().optional() }),
  z.object({ kind: z.literal('timestamp'), precision: z.int().min(7).max(9), zoned: z.boolean() }),
  z.object({ kind: z.literal('array') }),
  z.object({ kind: z.literal('other') }),
]);

/** A native name ends up in DDL, and anyone can write a file, so only the plain name of a type passes. */
const PLAIN_TYPE_NAME =
  /^(double precision|character varying|bit varying|[a-z][a-z0-9]{0,30})(\(\d{1,8}(,\d{1,4})?\))?( with(out)? time zone)?(\[\])?$/;

const nativeType = z.object({ system: z.string().max(40), name: z.string().regex(PLAIN_TYPE_NAME) });

const metadataSchema = z.object({
  columns: z.array(
    z.object({
      name: z.string(),
      nullable: z.boolean(),
      type: storedType.optional().catch(undefined),
      native: nativeType.optional().catch(undefined),
    }),
  ),
  primaryKey: z.array(z.string()),
});

export type ParquetMetadata = z.infer<typeof metadataSchema>;

export function writeMetadata(columns: readonly Column[], primaryKey: readonly string[]): string {
  const described = columns.map(({ name, nullable, type, native }) => {
    const needsNative = native && (type.kind === 'array' || type.kind === 'other');
    const builtIn = needsNative ? { system: native.system, name: native.portable ?? native.name } : undefined;
    return { name, nullable, type, native: builtIn };
  });
  return JSON.stringify(metadataSchema.parse({ columns: described, primaryKey }));
}

export function readMetadata(text: string): ParquetMetadata | undefined {
  try {
    return metadataSchema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** The metadata only claims a type for text, so that text is `loose` and gets checked. */
export function restoreColumn(
  column: SourceColumn,
  stored: ParquetMetadata['columns'][number] | undefined,
): SourceColumn {
  const nullable = column.nullable && (stored?.nullable ?? true);
  const type = stored?.type;
  if (!type || duckdbType(type) !== duckdbType(column.type) || (type.kind === 'text' && !type.length)) {
    return { ...column, nullable };
  }
  const form = duckdbType(type) === 'VARCHAR' ? 'loose' : column.form;
  return { name: column.name, type, nullable, form, ...(stored.native && { native: stored.native }) };
}
