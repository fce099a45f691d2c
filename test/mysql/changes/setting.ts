import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { plainFilesSql } from '../../../connectors/bulk/plain-spool';
import { Spool } from '../../../connectors/bulk/spool';
import { ChangeBatch, OPERATIONS } from '../../../connectors/changes/batch';
import { mysqlConnector } from '../../../connectors/mysql/connector';
import { LOGGING_MYSQL, type MysqlServer, startMysql } from '../../../harness/mysql';
import { TestMysql } from '../../support/mysql';

export const { signal } = new AbortController();

/** As on MySQL 8. With GTIDs, no transaction may write to a MyISAM table too. */
const WITHOUT_GTIDS = { 'gtid-mode': 'off', 'enforce-gtid-consistency': 'off' };

/** The handshakes would be much of these tests' time. */
export const WITHOUT_TLS = '?ssl-mode=DISABLED&get-server-public-key=true';

export type Setting = { server: MysqlServer; db: TestMysql; folder: string };

export function useLoggingServer() {
  const setting = { folder: mkdtempSync(join(tmpdir(), 'penstock-binlog-')) } as Setting;
  beforeAll(async () => {
    setting.server = await startMysql({
      ...LOGGING_MYSQL,
      ...WITHOUT_GTIDS,
      'local-infile': 'on',
      'character-set-server': 'utf8mb4',
      'default-time-zone': '-03:30',
    });
    setting.db = await TestMysql.create(setting.server);
  });
  afterAll(async () => {
    await setting.server.stop();
    rmSync(setting.folder, { recursive: true });
  });
  return setting;
}

/** One table, followed through the connector as the engine does it. */
export class Followed {
  readonly dataSource;
  readonly table;
  readonly log;
  position;

  constructor(
    readonly setting: Setting,
    name: string,
    readonly key = ['id'],
    url = setting.db.url,
  ) {
    const settings = { url: url + WITHOUT_TLS };
    this.dataSource = { name: 'db', type: 'mysql', settings, workspace: setting.folder, timezone: 'UTC' };
    this.table = { name, schema: setting.db.name, database: setting.db.name };
    this.log = mysqlConnector.changes(this.dataSource, 'test');
  }

  /** Creates the table, and follows it from there. */
  static async create(setting: Setting, name, definition, key?) {
    await setting.db.sql(`create table \`${name}\` ${definition}`);
    return new Followed(setting, name, key).begin();
  }

  async begin() {
    this.position = await this.log.begin(this.table, signal);
    return this;
  }

  /** Runs some SQL, and gives each change since the last call as `insert 1 a`, with `?` for unknown and `=` for unchanged. */
  async after(sql) {
    await this.setting.db.sql(sql);
    const { changes, recopy } = await this.drain();
    return recopy ?? changes.map(({ operation, values }) => [operation, ...values.map(String)].join(' '));
  }

  /** `select` turns the canonical text of a value into what is wanted of it. */
  async drain(select = (text) => text) {
    const { columns } = await this.#source().describe({ expressions: [], signal });
    const head = await this.log.head(signal);
    return this.follow(columns, signal, (feed) =>
      this.#withSpool(async (spool) => {
        const batch = new ChangeBatch(spool.directory, [{ columns }], feed.spelling, this.position.text);
        await feed.collect(batch, () => batch.reached >= head);
        await batch.snapshot?.release();
        const [{ spool: rows, detail, recopy }] = batch.tables;
        this.position = JSON.parse(JSON.stringify({ text: batch.reached, detail }));
        const width = columns.length;
        const list = columns.map((_column, index) => select(`f${index}`));
        const found = await spool.query(`SELECT c${width}, c${width + 2}, c${width + 3}, c${width + 4}, ${list}
          FROM (${feed.spelling.fields({ columns }, plainFilesSql(await rows.files()))}) ORDER BY c${width + 1}`);
        const changes = found.map(([operation, committedAt, position, unknown, ...logged]) => {
          const marks = String(unknown).split(',');
          const values = logged.map((value, index) =>
            marks.includes(`${index}`) ? '?' : marks.includes(`u${index}`) ? '=' : value,
          );
          return { operation: Object.keys(OPERATIONS)[Number(operation)], committedAt, position, values };
        });
        return { changes, recopy };
      }),
    );
  }

  follow(columns, stop, use) {
    const { table, position, key } = this;
    return this.log.follow([{ table, position, key, columns, views: [], rereads: false, isMirror: true }], stop, use);
  }

  /** The canonical text that a full load gives, by `id`. */
  async loaded() {
    const source = this.#source();
    const columns = (await source.describe({ expressions: [], signal })).columns.map((each) => ({
      ...each,
      form: 'text',
    }));
    const { splits, shared } = await source.plan({ columns, parallelism: 1, maxSplits: 1, signal });
    return this.#withSpool(async (spool) => {
      const request = { key: 'test', attempt: 1, index: 0, split: splits[0], shared, columns, signal, pace() {} };
      const { query } = await source.read(request, spool);
      return spool.query(`SELECT * EXCLUDE (origin) FROM (${query}) ORDER BY c0::INT`);
    });
  }

  #source() {
    return mysqlConnector.source(this.dataSource, {}, [this.table]);
  }

  async #withSpool(use) {
    const spool = await Spool.open(this.setting.folder, { threads: 1, signal });
    return use(spool).finally(() => spool.close());
  }
}
