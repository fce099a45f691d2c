import { z } from 'zod';
import type { Capabilities } from '../../definitions/capabilities';
import type { SqlSyntax } from '../../definitions/sql-syntax';

/** `example` is a URL. */
export function databaseSettings(
  example: string,
): z.ZodObject<{ url: z.ZodString; stagingSchema: z.ZodOptional<z.ZodString> }, z.core.$strict> {
  return z.strictObject({
    url: z.string().min(1).describe(example),
    stagingSchema: z.string().min(1).optional().describe("Holds staging tables and the ledger. Default: the target's"),
  });
}

export function databaseCapabilities(syntax: SqlSyntax): Capabilities {
  return {
    addressing: 'table',
    expressions: 'sql',
    readerKeys: ['tableSchema', 'schemaName', 'tableName', 'tableNames', 'tableNamePattern', 'querySql', 'splitKey'],
    writerKeys: ['tableSchema', 'schemaName', 'tableName', 'keyColumns', 'preSqls', 'postSqls'],
    writeModes: ['directlyInsert', 'overwrite', 'upsert'],
    incremental: 'column',
    syntax,
  };
}
