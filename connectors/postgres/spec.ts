import { z } from 'zod';
import type { ConnectorSpec } from '../contract';

export const postgresSettings = z.strictObject({
  url: z.string().min(1).describe('postgres://user:password@host:5432/database?sslmode=verify-full'),
  stagingSchema: z.string().min(1).optional().describe("Holds staging tables and the ledger. Default: the target's"),
});

export const postgresSpec: ConnectorSpec = {
  type: 'pg',
  family: 'pg',
  settings: postgresSettings,
  capabilities: {
    addressing: 'table',
    expressions: 'sql',
    readerKeys: ['tableSchema', 'schemaName', 'tableName', 'tableNames', 'tableNamePattern', 'querySql', 'splitKey'],
    writerKeys: ['tableSchema', 'schemaName', 'tableName', 'keyColumns', 'preSqls', 'postSqls'],
    writeModes: ['directlyInsert', 'overwrite', 'upsert'],
    statements: true,
  },
  load: async () => (await import('./connector')).postgresConnector,
};
