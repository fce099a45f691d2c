import type { Connector } from '../contract';
import { listTables, schemaOf } from '../sql/source/list';
import { execute } from '../sql/statement';
import { listingOf } from './catalog';
import { PostgresLog } from './changes/log';
import { Database } from './database';
import { query } from './query';
import { PostgresSink } from './sink';
import { PostgresSource } from './source';
import { STATEMENTS } from './statement';

export const postgresConnector: Connector = {
  list: (dataSource, reader) =>
    new Database(dataSource).use({}, async (session) => listTables(await listingOf(session, schemaOf(reader)), reader)),
  source: (dataSource, reader, tables) => new PostgresSource(new Database(dataSource), reader, tables),
  sink: (dataSource, writer) => new PostgresSink(new Database(dataSource), writer),
  changes: (dataSource, stream) => new PostgresLog(new Database(dataSource), stream),
  execute: (dataSource, request) =>
    new Database(dataSource).use({ signal: request.signal, private: true }, (session) =>
      execute(STATEMENTS, session, request),
    ),
  query: (dataSource, request) =>
    new Database(dataSource).use({ signal: request.signal, private: true }, (session) => query(session, request)),
};
