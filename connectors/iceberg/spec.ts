import { z } from 'zod';
import type { ConnectorSpec } from '../contract';

const name = z.string().min(1);

export const icebergSettings = z.strictObject({
  url: name.describe('The REST catalog, without /v1'),
  storage: z.union([name, z.array(name).min(1)]).describe("The file data sources that cover the tables' files"),
  warehouse: name.optional().describe('For a catalog that serves several'),
  namespace: name.default('default').describe('Of tasks that give no tableSchema'),
  token: name.optional().describe('A bearer token'),
  clientId: name.optional().describe('OAuth2 client credentials, in place of a token'),
  clientSecret: name.optional(),
  oauthUrl: name.optional().describe("Where they are exchanged. Default: the catalog's /v1/oauth/tokens"),
  scope: name.default('catalog').describe('Of the OAuth2 token'),
});

export type IcebergSettings = z.infer<typeof icebergSettings>;

export const icebergSpec: ConnectorSpec = {
  type: 'iceberg',
  family: 'iceberg',
  settings: icebergSettings,
  capabilities: {
    addressing: 'table',
    expressions: 'formula',
    readerKeys: ['tableSchema', 'schemaName', 'tableName', 'tableNames', 'tableNamePattern', 'multiplePartitionList'],
    writerKeys: ['tableSchema', 'schemaName', 'tableName', 'keyColumns', 'partition', 'compression'],
    writeModes: ['directlyInsert', 'overwrite', 'upsert'],
    incremental: 'position',
    transformsPartitions: true,
  },
  storages: ({ storage }) => [storage as IcebergSettings['storage']].flat().map((each) => [['storage'], each]),
  load: async () => (await import('./connector')).icebergConnector,
};
