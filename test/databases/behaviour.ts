import { expectProcessed } from '../processing/round-trip';
import { cursorContract } from './cursors';
import { loadContract } from './loads';
import { mirrorContract } from './mirrors';
import { nodeContract } from './nodes';
import { readContract } from './reads';
import { type DatabaseSetting, inDb } from './setting';
import type { SqlSystem } from './system';

/** What users can count on in every SQL database, through the API. */
export function databaseBehaviour(system: SqlSystem, setting: DatabaseSetting) {
  describe('reading', () => readContract(system, setting));
  describe('writing', () => loadContract(system, setting));
  describe('cursors', () => cursorContract(system, setting));
  describe('mirrors', () => mirrorContract(system, setting));
  describe('nodes', () => nodeContract(system, setting));

  test('masks, formulas, transforms and a diff', () =>
    expectProcessed(setting, inDb, async (name) => {
      const lines = await setting.db.sql(
        `select id, phone, concat(price, ''), kind, concat(doubled, '') from ${name} order by id`,
      );
      return lines.split('\n').map((line) => line.replace('NULL', '').split('|'));
    }));
}
