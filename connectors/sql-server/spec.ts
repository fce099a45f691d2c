import { TRANSACT_SYNTAX } from '../../definitions/sql-syntax';
import type { ConnectorSpec } from '../contract';
import { databaseCapabilities, databaseSettings } from '../sql/spec';

export const sqlServerSettings = databaseSettings('mssql://user:password@host:1433/database?ca=certificates/erp.pem');

export const sqlServerSpec: ConnectorSpec = {
  type: 'sql_server',
  family: 'sql_server',
  settings: sqlServerSettings,
  capabilities: {
    ...databaseCapabilities(TRANSACT_SYNTAX),
    changes: 'Give the table a rowversion column, and name that in the reader: "incremental": { "column": … }',
  },
  load: async () => (await import('./connector')).sqlServerConnector,
};
