import type { Connector } from '../contract';
import { listTables, schemaOf } from '../sql/source/list';
import { execute } from '../sql/statement';
import { listingOf } from './catalog';
import { Binlog } from './changes/log';
import { Database } from './database';
import { query, STATEMENTS } from './nodes';
import { MysqlSink } from './sink';
import { MysqlSource } from './source';

export const mysqlConnector: Connector = {
  list: (dataSource, reader) =>
    new Database(dataSource).use({}, async (session) => listTables(await listingOf(session, schemaOf(reader)), reader)),
  source: (dataSource, reader, tables) => new MysqlSource(new Database(dataSource), reader, tables),
  sink: (dataSource, writer) => new MysqlSink(new Database(dataSource), writer),
  changes: (dataSource) => new Binlog(new Database(dataSource)),
  execute: (dataSource, request) =>
    new Database(dataSource, { keepsSqlMode: true }).use({ signal: request.signal, private: true }, (session) =>
      execute(STATEMENTS, session, request),
    ),
  query: (dataSource, request) => new Database(dataSource).use(request, (session) => query(session, request)),
};
