// One file, so that one server does for all.
import { hive } from '../contract/drivers/hive';
import { connectorContract } from '../contract/suite';
import { expectProcessed } from '../processing/round-trip';
import { useHiveServer } from '../support/hive';
import { describeSlow } from '../support/slow';
import { changeLog } from './change-log';
import { connections } from './connections';
import { crashes } from './crashes';
import { inserts } from './inserts';
import { oddities } from './oddities';
import { reads } from './reads';
import { samples } from './samples';
import { inHive, useHiveWorkspace } from './setting';
import { writes } from './writes';

const server = useHiveServer();

describeSlow('tasks', () => {
  const setting = useHiveWorkspace(server);
  describe('reads', () => reads(setting));
  describe('writes', () => writes(setting));
  describe('tables as people leave them', () => oddities(setting));
  describe('a change log', () => changeLog(setting));
  describe('examples', () => samples(setting));
  describe('connections', () => connections(setting));
  test('masks, formulas, transforms and a diff', () =>
    expectProcessed(setting, inHive, (name) => setting.hive.rows(name, ['id', 'phone', 'price', 'kind', 'doubled'])));
});
describe('contract', () => connectorContract(hive(server)));
describeSlow('inserts', () => inserts(server));
describeSlow('crashes', () => crashes(server));
