import { TestDatabase } from './database';
import { Bucket, LocalFolder } from './folders';
import { TestWorkspace } from './workspace';

/**
 * For one test file: a workspace with `penstock dev` up, and the data sources `source` and `target` (two databases),
 * `disk` and `bucket`.
 */
export function useDevWorkspace(settings = {}) {
  const setting = {} as {
    workspace: TestWorkspace;
    source: TestDatabase;
    target: TestDatabase;
    disk: LocalFolder;
    bucket: Bucket;
    dev;
  };
  beforeAll(async () => {
    const [source, target, bucket] = await Promise.all([TestDatabase.create(), TestDatabase.create(), Bucket.create()]);
    const workspace = new TestWorkspace({}, settings);
    const disk = new LocalFolder(workspace.path('disk'));
    workspace.addDataSources({
      source: { type: 'pg', url: source.url },
      target: { type: 'pg', url: target.url },
      disk: disk.dataSource,
      bucket: bucket.dataSource,
    });
    Object.assign(setting, { workspace, source, target, disk, bucket });
    setting.dev = await workspace.dev();
  });
  afterAll(() => setting.workspace.remove());
  return setting;
}

/** The ends of a task. */
export const fromTable = (tableName, more = {}) => ({ dataSourceName: 'source', tableName, ...more });
export const toTable = (tableName, more = {}) => ({ dataSourceName: 'target', tableName, ...more });
export const onDisk = (path, more = {}) => ({ dataSourceName: 'disk', path, ...more });
export const inBucket = (path, more = {}) => ({ dataSourceName: 'bucket', path, ...more });

export const SUCCEEDED = { status: 'succeeded', error: null };
export const failedWith = (pattern) => ({ status: 'failed', error: expect.stringMatching(pattern) });
