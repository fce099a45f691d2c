import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { globSync } from 'tinyglobby';
import { formatTable } from '../cli/output';
import { literal } from '../connectors/bulk/sql';

/** Runs the workspace that `penstock init` writes, in a folder of its own, and reads the result back. */
async function demo(workspace: string): Promise<void> {
  const { PENSTOCK_URL: _url, PENSTOCK_DATABASE_URL: _store, ...env } = process.env;
  const penstock = (...args: string[]): void => {
    console.log(`\n$ penstock ${args.join(' ')}`);
    execFileSync(process.execPath, [join(__dirname, '../cli/main.js'), ...args], {
      cwd: workspace,
      env,
      stdio: 'inherit',
    });
  };
  penstock('init');
  penstock('run', 'nightly.pipeline.yaml', '--date', '2025-07-01');

  const duckdb = await (await DuckDBInstance.create()).connect();
  for (const file of globSync('lake/**/*.parquet', { cwd: workspace }).sort()) {
    const result = await duckdb.runAndReadAll(`FROM read_parquet(${literal(join(workspace, file))})`);
    const rows = result.getRows().map((row) => row.map((value) => (value === null ? 'NULL' : String(value))));
    console.log(
      ['', file, ...formatTable([result.columnNames(), result.columnTypes().map(String), ...rows], '  ')].join('\n'),
    );
  }
}

const folder = mkdtempSync(join(tmpdir(), 'penstock-demo-'));
void demo(folder).finally(() => rmSync(folder, { recursive: true, force: true }));
