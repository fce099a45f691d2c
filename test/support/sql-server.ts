import { ConnectionPool } from 'mssql';
import { until } from '../../harness/process';
import type { SqlSystem, TestSql } from '../databases/system';
import { uniqueName } from './database';

const SERVER_URL = process.env.PENSTOCK_TEST_MSSQL_URL;

/** `describe`, where there is a server. */
export const withSqlServer = (title, tests: () => void) =>
  SERVER_URL ? describe(title, tests) : test.skip(`${title} (PENSTOCK_TEST_MSSQL_URL names no server)`, () => {});

const opened: TestSqlServer[] = [];

let ballast: Promise<ConnectionPool[]> | undefined;

afterAll(async () => {
  for (const database of opened.splice(0).reverse()) {
    await database.remove();
  }
  await Promise.all([master, ...((await ballast) ?? [])].map((each) => each.close()));
});

/**
 * Babelfish lists only as many of its slots as it has sessions, so one above a gap can be neither seen nor ended.
 * Idle sessions in high slots keep the low ones, which new sessions get, in the list.
 */
async function openBallast() {
  const pools = [];
  while (pools.length < 24) {
    const pool = await master.connect({ min: 1 });
    await pool.pool.acquire().promise.then((connection) => pool.pool.release(connection));
    pools.push(pool);
  }
  await Promise.all(pools.splice(0, 12).map((pool) => pool.close()));
  return pools;
}

const clock = (name) => `convert(varchar(40), ${name}, 121)`;
const money = (name) => `cast(cast(${name} as decimal(19,4)) as varchar(50))`;

/** The driver rounds these, so the server prints them. */
const PRINTED = {
  ...{ time: clock, datetime: clock, datetime2: clock, smalldatetime: clock, datetimeoffset: clock },
  ...{ money, smallmoney: money },
  decimal: (name) => `cast(${name} as varchar(50))`,
  numeric: (name) => `cast(${name} as varchar(50))`,
  date: (name) => `convert(varchar(10), ${name}, 23)`,
};

function textOf(value, { scale }) {
  if (Buffer.isBuffer(value)) {
    return `\\x${value.toString('hex')}`;
  }
  return typeof value === 'number' && scale ? value.toFixed(scale) : (value?.toString() ?? null);
}

/** A database of its own, read through the plain requests of `mssql`, which the connector does not use. */
export class TestSqlServer implements TestSql {
  #pool: Promise<ConnectionPool>;
  isBabelfish = false;

  constructor(readonly name: string) {}

  /** `versioned` lets readers go on while a test has frozen a publish. */
  static async create({ versioned = true } = {}) {
    const database = new TestSqlServer(uniqueName('test'));
    database.isBabelfish = (await onMaster('select @@version')).startsWith('Babelfish');
    if (database.isBabelfish) {
      ballast ??= openBallast();
      await ballast;
    }
    await onMaster(`create database ${database.name}`);
    if (versioned && !database.isBabelfish) {
      await onMaster(`alter database ${database.name} set read_committed_snapshot on`);
      await onMaster(`alter database ${database.name} set allow_snapshot_isolation on`);
    }
    opened.push(database);
    return database;
  }

  get url() {
    return Object.assign(new URL(SERVER_URL), { pathname: this.name }).href;
  }

  get dataSource() {
    return { type: 'sql_server', url: this.url };
  }

  get misreads() {
    return this.isBabelfish ? [']', '\\\n'] : [];
  }

  urlFor(username, password) {
    return Object.assign(new URL(this.url), { username, password: encodeURIComponent(password) }).href;
  }

  /** The rows of all queries, with each value as text. Lines that say GO divide the script. */
  async rows(script): Promise<(string | null)[][]> {
    this.#pool ??= this.connect();
    const rows = [];
    for (const batch of script.split(/^\s*go\s*$/im).filter((each) => each.trim())) {
      const request = (await this.#pool).request();
      request.arrayRowMode = true;
      for (const recordset of (await request.batch(batch)).recordsets) {
        for (const row of recordset) {
          rows.push(Array.from(row, (value, at) => textOf(value, recordset.columns[at])));
        }
      }
    }
    return rows;
  }

  async sql(script) {
    return (await this.rows(script)).map((row) => row.map((value) => value ?? 'NULL').join('|')).join('\n');
  }

  async begin(statement) {
    const pool = await this.connect({ min: 1 });
    await pool.batch(`begin transaction; ${statement}`);
    return () => pool.batch('commit').finally(() => pool.close());
  }

  async peek(queries) {
    if (this.isBabelfish) {
      return this.sql(queries.join('\n'));
    }
    const unlessUnmade = (error) => ([208, 1222].includes(error.number) ? '' : Promise.reject(error));
    const lines = [];
    for (const query of queries) {
      lines.push(await this.sql(`set lock_timeout 200\ngo\n${query}`).catch(unlessUnmade));
      await this.sql('set lock_timeout -1');
    }
    return lines.join('\n');
  }

  /** In the order of the first column, with no zeros at the end of a time. A missing table has no rows. */
  async content(table) {
    const columns = await this.#columns(table);
    const list = columns.map(([name, type]) => {
      const isText = /char|text|xml/.test(type);
      return PRINTED[type]?.(`[${name}]`) ?? (isText ? `cast([${name}] as nvarchar(max))` : `[${name}]`);
    });
    const query = `select ${list} from ${table} as whole order by whole.[${columns[0]?.[0]}]`;
    const trimmed = (text, index) =>
      text && PRINTED[columns[index][1]] === clock ? text.replace(/(?:\.0*|(\.\d*[1-9])0*)(?= |$)/, '$1') : text;
    return columns.length === 0 ? [] : (await this.rows(query)).map((row) => row.map(trimmed));
  }

  /** Such as `id bigint not null`. */
  async columns(table) {
    return (await this.#columns(table)).map(([name, type, nullable, length, precision, scale]) => {
      const sizes = /char|binary/.test(type) ? `(${length === '-1' ? 'max' : length})` : '';
      const digits = /decimal|numeric/.test(type) ? `(${precision},${scale})` : '';
      return `${name} ${type}${sizes}${digits}${nullable === 'NO' ? ' not null' : ''}`;
    });
  }

  async tables() {
    const query = "select TABLE_NAME from INFORMATION_SCHEMA.TABLES with (nolock) where TABLE_NAME <> 'sysdatabases'";
    return (await this.rows(`${query} order by 1`)).flat();
  }

  async primaryKey(table) {
    const names = await this.rows(`
      select col_name(c.object_id, c.column_id) from sys.indexes as i
      join sys.index_columns as c on c.object_id = i.object_id and c.index_id = i.index_id
      where i.object_id = object_id('${table}') and is_primary_key = 1 order by key_ordinal`);
    return names.flat();
  }

  async openTransactions() {
    return Number(await this.sql(`select count(*) ${this.#otherSessions} and open_transaction_count > 0`));
  }

  /** Of Penstock. */
  async sessions() {
    return (await this.rows(`select session_id ${this.#otherSessions} and program_name = 'penstock'`)).flat();
  }

  /** One more connection, which the caller closes. */
  connect(pool = {}) {
    const { hostname, port, username, password, searchParams } = new URL(SERVER_URL);
    return new ConnectionPool({
      ...{ server: hostname, port: Number(port || 1433), database: this.name },
      ...{ user: decodeURIComponent(username), password: decodeURIComponent(password) },
      ...{ requestTimeout: 100_000, pool: { max: 1, ...pool } },
      options: { encrypt: searchParams.get('encrypt') !== 'false', trustServerCertificate: true },
    }).connect();
  }

  async close() {
    await (await this.#pool)?.close();
  }

  async remove() {
    await this.close();
    await until(`${this.name} to be dropped`, async () => {
      const users = `select session_id from sys.dm_exec_sessions where database_id = db_id('${this.name}')`;
      const ids = (await onMaster(`${users} and is_user_process = 1`)).split('\n').filter(Boolean);
      await onMaster([...ids.map((id) => `kill ${id}`), `drop database ${this.name}`].join('\ngo\n'));
      return true;
    });
  }

  get #otherSessions() {
    return 'from sys.dm_exec_sessions where database_id = db_id() and session_id <> @@spid';
  }

  #columns(table) {
    const [name, schema = 'dbo'] = table.split('.').reverse();
    return this.rows(`
      select cast(COLUMN_NAME as nvarchar(128)), DATA_TYPE, IS_NULLABLE, CHARACTER_MAXIMUM_LENGTH, NUMERIC_PRECISION,
        NUMERIC_SCALE
      from INFORMATION_SCHEMA.COLUMNS where TABLE_SCHEMA = '${schema}' and TABLE_NAME = N'${name}'
      order by ORDINAL_POSITION`);
  }
}

const master = new TestSqlServer('master');

export const onMaster = (script) => master.sql(script);

export const SQL_SERVER: SqlSystem = {
  create: () => TestSqlServer.create(),
  text: 'nvarchar(200)',
  clock: 'datetime2(6)',
  serial: 'bigint identity',
  literal: (text) => `N'${text.replaceAll("'", "''").replace(/\\(?=\r?\n)/g, "\\' + N'")}'`,
};
