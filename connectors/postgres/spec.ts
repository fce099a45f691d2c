import { POSTGRES_SYNTAX } from '../../definitions/sql-syntax';
import type { ConnectorSpec } from '../contract';
import { databaseCapabilities, databaseSettings } from '../sql/spec';

export const postgresSettings = databaseSettings('postgres://user:password@host:5432/database?sslmode=verify-full');

export const postgresSpec: ConnectorSpec = {
  type: 'pg',
  family: 'pg',
  settings: postgresSettings,
  capabilities: { ...databaseCapabilities(POSTGRES_SYNTAX), changes: true },
  load: async () => (await import('./connector')).postgresConnector,
};
