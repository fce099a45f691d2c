import { z } from 'zod';
import type { Capabilities } from '../../definitions/capabilities';
import type { Connector, ConnectorSpec } from '../contract';

const name = z.string().min(1);

const location = name
  .optional()
  .describe('How Hive or Iceberg spells this root, where that differs: file:///mnt/shared, tos://lake');

export const folderSettings = z.strictObject({
  path: name.describe('The root folder, absolute or below the workspace. No task can leave it'),
  location,
});

export const bucketSettings = z.strictObject({
  bucket: name,
  endpoint: name.optional().describe('Default: AWS'),
  region: name.default('us-east-1'),
  accessKeyId: name,
  secretAccessKey: name,
  sessionToken: name.optional(),
  pathStyle: z.boolean().optional().describe('Default: true for an IP address or localhost, else false'),
  location,
});

export const hdfsSettings = z.strictObject({
  url: z
    .union([name, z.array(name).min(1)])
    .describe('WebHDFS, as in http://namenode:9870. With high availability, a list of all name nodes'),
  user: name.optional().describe('Whom to act as, on a cluster without Kerberos'),
  delegationToken: name.optional().describe('For a cluster with Kerberos'),
  path: name
    .regex(/^(?!.*\/\.\.(\/|$))\//, 'must be an absolute path without ".."')
    .describe('The root folder, which may be /. No task can leave it'),
  location: location.describe(
    'How Hive or Iceberg spells the cluster or this root. Default: hdfs://<host of url>:8020',
  ),
});

const csvKeys = ['delimiter', 'quote', 'header', 'nullMarker'] as const;

const capabilities: Capabilities = {
  addressing: 'path',
  expressions: 'formula',
  readerKeys: [
    'path',
    'format',
    ...csvKeys,
    'encoding',
    'skipRows',
    'skipEmptyRows',
    'allowMissingColumns',
    'multiplePartitionList',
  ],
  writerKeys: ['path', 'format', ...csvKeys, 'compression', 'partition'],
  writeModes: ['directlyInsert', 'overwrite'],
  incremental: 'position',
  formats: ['csv', 'jsonl', 'parquet'],
};

const load = async (): Promise<Connector> => (await import('./connector')).fileConnector;

export const fileSpec: ConnectorSpec = { type: 'file', family: 'files', settings: folderSettings, capabilities, load };
export const tosSpec: ConnectorSpec = { type: 'tos', family: 'files', settings: bucketSettings, capabilities, load };
export const hdfsSpec: ConnectorSpec = { type: 'hdfs', family: 'files', settings: hdfsSettings, capabilities, load };
