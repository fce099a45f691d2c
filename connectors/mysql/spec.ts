import { MYSQL_SYNTAX } from '../../definitions/sql-syntax';
import type { ConnectorSpec } from '../contract';
import { databaseCapabilities, databaseSettings } from '../sql/spec';

export const mysqlSettings = databaseSettings('mysql://user:password@host:3306/database?ssl-mode=VERIFY_IDENTITY');

export const mysqlSpec: ConnectorSpec = {
  type: 'mysql',
  family: 'mysql',
  settings: mysqlSettings,
  capabilities: { ...databaseCapabilities(MYSQL_SYNTAX), changes: true },
  load: async () => (await import('./connector')).mysqlConnector,
};
