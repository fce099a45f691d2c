import { expectProcessed } from '../processing/round-trip';
import { useDevWorkspace } from '../support/dev-workspace';
import { inLake, useIceberg } from '../support/iceberg';
import { catalogTests } from './catalog';
import { followingTests } from './following';
import { readingTests } from './reading';
import { syncTests } from './syncing';
import { writingTests } from './writing';

const lake = useIceberg();
const setting = useDevWorkspace({ timezone: 'Asia/Shanghai' });

beforeAll(() => setting.workspace.addDataSources(lake.dataSources));

describe('writing', () => writingTests(setting, lake));
describe('reading', () => readingTests(setting, lake));
describe('increments and mirrors', () => followingTests(setting, lake));
describe('tasks that sync', () => syncTests(setting, lake));
test('masks, formulas, transforms and a diff', () => expectProcessed(setting, inLake, (name) => lake.rows(name)));
// Last, since it leaves a broken data source in the workspace.
describe('the catalog', () => catalogTests(setting, lake));
