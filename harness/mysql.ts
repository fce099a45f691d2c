import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import getPort from 'get-port';
import { HOST, stopProcess, until } from './process';
import { findPrograms, IS_ROOT } from './programs';

export interface MysqlServer {
  /** Of the superuser, without a database. */
  readonly url: string;
  /** The `mysql` client, and the options with which it connects. */
  readonly client: readonly [program: string, ...options: string[]];
  pid(): number;
  /** Kills the server and starts it again. */
  crash(): Promise<void>;
  stop(): Promise<void>;
}

/** For tests: a commit outlives the server, though not the machine. */
export const QUICK_MYSQL = {
  ...{ 'innodb-flush-log-at-trx-commit': '2', 'innodb-flush-method': 'nosync', 'innodb-doublewrite': 'off' },
  ...{ 'skip-log-bin': 'on', 'performance-schema': 'off', 'max-connections': '300' },
};

/** The same, with the binary log as the server has it by default. */
export const LOGGING_MYSQL = {
  ...Object.fromEntries(Object.entries(QUICK_MYSQL).filter(([name]) => name !== 'skip-log-bin')),
  'sync-binlog': '0',
};

/** A server of its own on loopback, with password authentication. */
export async function startMysql(settings: Readonly<Record<string, string>>): Promise<MysqlServer> {
  const { mysqld } = await findPrograms('mysql-server', ['mysqld']);
  const { mysql } = await findPrograms('mysql-client', ['mysql']);
  const directory = await mkdtemp(join(tmpdir(), 'penstock-mysql-'));
  const [password, port] = [randomBytes(12).toString('hex'), await getPort({ host: HOST })];
  const [firstStatements, clientFile] = [join(directory, 'first.sql'), join(directory, 'client.cnf')];
  await writeFile(firstStatements, `alter user root@localhost identified by '${password}';\n`);
  await writeFile(clientFile, `[client]\nhost=${HOST}\nport=${port}\nuser=root\npassword=${password}\n`);
  const client = [mysql, `--defaults-file=${clientFile}`, '--default-character-set=utf8mb4'] as const;

  const optionsOf = (values: object): string[] => [
    '--no-defaults',
    ...Object.entries({ datadir: join(directory, 'data'), ...(IS_ROOT && { user: 'root' }), ...values }).map(
      ([name, value]) => `--${name}=${value}`,
    ),
  ];
  await promisify(execFile)(
    mysqld,
    optionsOf({ 'initialize-insecure': 'on', 'init-file': firstStatements, 'innodb-flush-method': 'nosync' }),
  );
  const network = { 'bind-address': HOST, port, socket: join(directory, 'socket'), mysqlx: 'off' };
  const launch = async (): Promise<ChildProcess> => {
    const child = spawn(mysqld, optionsOf({ ...network, ...settings }), { stdio: 'ignore' });
    await until('MySQL', () => promisify(execFile)(mysql, [...client.slice(1), '--execute=do 1']));
    return child;
  };
  let server = await launch();
  return {
    url: `mysql://root:${password}@${HOST}:${port}`,
    client,
    pid: () => Number(server.pid),
    async crash() {
      await stopProcess(server, 'SIGKILL');
      server = await launch();
    },
    async stop() {
      await stopProcess(server, 'SIGKILL');
      await rm(directory, { recursive: true, force: true });
    },
  };
}
