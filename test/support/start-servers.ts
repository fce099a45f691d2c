import { chmodSync, mkdtempSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { startMinio } from '../../harness/minio';
import { QUICK_MYSQL, startMysql } from '../../harness/mysql';
import { startPostgres } from '../../harness/postgres';
import { findPrograms } from '../../harness/programs';
import { findTemporal } from '../../temporal-config/find-temporal';
import { quickestTemporaryFolder, quickTemporal } from './short-cuts';
import stopServers from './stop-servers';

export default async function startServers() {
  for (const name of Object.keys(process.env).filter((key) =>
    /^(PENSTOCK_(?!TEST|CACHE|TEMPORAL)|TEMPORAL_|PG)/.test(key),
  )) {
    delete process.env[name];
  }
  process.env.AWS_EC2_METADATA_DISABLED = 'true';
  const temporal = await findTemporal(process.env);
  process.env.PENSTOCK_TEST_OPENSSL = (await findPrograms('openssl', ['openssl'])).openssl;
  const scratch = mkdtempSync(join(quickestTemporaryFolder(), 'penstock-tests-'));
  // As root, PostgreSQL runs as another user.
  chmodSync(scratch, 0o711);
  process.once('exit', () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));
  process.env.TMPDIR = scratch;
  process.env.NODE_COMPILE_CACHE ??= join(scratch, 'compiled');
  process.env.PENSTOCK_TEMPORAL_PATH = quickTemporal(temporal, scratch);
  // Settings that no test asks for show wherever the server's own leak through.
  const starting = await Promise.allSettled([
    startPostgres({ fsync: 'off', max_connections: '300', timezone: 'America/St_Johns', datestyle: 'SQL,DMY' }),
    startMysql({
      ...QUICK_MYSQL,
      'local-infile': 'on',
      // It shows which table a writer has, so that one test's open transaction does not hold another's cursor back.
      'performance-schema': 'on',
      'default-time-zone': '-03:30',
      'character-set-server': 'latin1',
      'sql-mode': 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,TRADITIONAL,ONLY_FULL_GROUP_BY',
    }),
    startMinio(),
  ]);
  const servers = starting.flatMap((each) => (each.status === 'fulfilled' ? each.value : []));
  const failed = starting.find((each) => each.status === 'rejected');
  if (failed) {
    await Promise.all(servers.map((server) => server.stop()));
    throw failed.reason;
  }
  const [postgres, mysql, s3] = servers;
  globalThis.penstockServers = servers;
  // Otherwise an interrupted run would leave its files in memory.
  for (const signal of ['SIGINT', 'SIGTERM']) {
    process.once(signal, () => stopServers().finally(() => process.exit(1)));
  }
  process.env.PENSTOCK_TEST_SERVERS = JSON.stringify({ postgres, mysql, s3 });
}
