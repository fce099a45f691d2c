import { execFile } from 'node:child_process';
import { createConnection } from 'mysql2/promise';
import type { SqlSystem, TestSql } from '../databases/system';
import { uniqueName } from './database';
import { runInOpenClient } from './open-client';

const { mysql: shared } = JSON.parse(process.env.PENSTOCK_TEST_SERVERS);

/** The handshake would be half of the client's time. */
const WITHOUT_TLS = ['--ssl-mode=disabled', '--get-server-public-key'];
/** The client cannot reset a session in binary mode, so only scripts that leave nothing in one share it. */
const ONLY_READS = /^(?!.*(?:@|_lock\())(?:\s*(?:select|show)\s[^;]*(?:;|$))+\s*$/is;
const ESCAPES = { '\\n': '\n', '\\t': '\t', '\\0': '\0', '\\\\': '\\' };

/** A database of its own, read through the `mysql` client, which shares no code with the product. */
export class TestMysql implements TestSql {
  constructor(
    readonly name: string,
    readonly server = shared,
  ) {}

  static async create(server = shared) {
    const name = uniqueName('test');
    await new TestMysql('mysql', server).sql(`create database ${name}`);
    return new TestMysql(name, server);
  }

  get url() {
    return `${this.server.url}/${this.name}`;
  }

  get dataSource() {
    return { type: 'mysql', url: this.url };
  }

  urlFor(user, password) {
    return this.url.replace(/\/\/.*@/, `//${user}:${encodeURIComponent(password)}@`);
  }

  /** In UTC, and in a mode that takes zero dates. */
  async sql(text) {
    return (await this.#print(text, '--batch', '--skip-column-names'))
      .replace(/\n$/, '')
      .replaceAll('\t', '|')
      .replace(/\\./g, (escaped) => ESCAPES[escaped]);
  }

  /** Only as XML does the client tell NULL from the word. */
  async rows(query) {
    const entities = { '&lt;': '<', '&gt;': '>', '&quot;': '"', '&amp;': '&' };
    const fields = /<field name="[^"]*"(?: xsi:nil="true" \/>|>([^<]*)<\/field>)/g;
    return [...(await this.#print(query, '--xml')).matchAll(/<row>(.*?)<\/row>/gs)].map(([, row]) =>
      [...row.matchAll(fields)].map(([, text]) => text?.replace(/&\w+;/g, (entity) => entities[entity]) ?? null),
    );
  }

  /** `start` may be another way to open the transaction, and `end` must then fit it. */
  async begin(statement, { start = 'begin', end = 'commit' } = {}) {
    const connection = await createConnection({
      uri: this.url,
      multipleStatements: true,
      ssl: { rejectUnauthorized: false },
    });
    await connection.query(`${start}; ${statement}`);
    return () => connection.query(end).finally(() => connection.end());
  }

  async tables() {
    return (await this.sql('show tables')).split('\n').filter(Boolean);
  }

  async primaryKey(table) {
    return (await this.rows(`show index from ${table} where Key_name = 'PRIMARY'`)).map((row) => row[4]);
  }

  /** Such as `id bigint not null`. */
  async columns(table) {
    const described = await this.rows(`show columns from ${table}`);
    return described.map(([name, type, nullable]) => `${name} ${type}${nullable === 'NO' ? ' not null' : ''}`);
  }

  async openTransactions() {
    return Number(
      await this.sql(`select count(*) from information_schema.innodb_trx
        join information_schema.processlist on id = trx_mysql_thread_id where db = database() and id <> connection_id()`),
    );
  }

  #print(text, ...options): Promise<string> {
    const session = "--init-command=set time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,ALLOW_INVALID_DATES'";
    const transport = this.server === shared ? WITHOUT_TLS : [];
    const command = [...this.server.client, ...transport, session, '--binary-mode', ...options, this.name];
    if (ONLY_READS.test(text)) {
      const after = options.includes('--xml') ? '</field>\n  </row>\n</resultset>\n' : '\n';
      const echo = (word): [string, string] => [`select '${word}' as done;`, word + after];
      return runInOpenClient({ command: [...command, '--unbuffered'], echo }, text.replace(/;?\s*$/, ';'));
    }
    return new Promise((resolve, reject) => {
      execFile(command[0], command.slice(1), { maxBuffer: 1 << 28 }, (error, stdout, stderr) =>
        error ? reject(new Error(stderr)) : resolve(stdout),
      ).stdin.end(text);
    });
  }
}

export const MYSQL: SqlSystem = {
  create: () => TestMysql.create(),
  text: 'varchar(100) character set utf8mb4',
  clock: 'datetime(6)',
  serial: 'bigint unsigned auto_increment',
  literal: (text) => `_utf8mb4 x'${Buffer.from(text).toString('hex')}'`,
};
