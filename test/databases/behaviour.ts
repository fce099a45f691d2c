import { cursorContract } from './cursors';
import { loadContract } from './loads';
import { mirrorContract } from './mirrors';
import { nodeContract } from './nodes';
import { readContract } from './reads';
import type { DatabaseSetting } from './setting';
import type { SqlSystem } from './system';

/** What users can count on in every SQL database, through the API. */
export function databaseBehaviour(system: SqlSystem, setting: DatabaseSetting) {
  describe('reading', () => readContract(system, setting));
  describe('writing', () => loadContract(system, setting));
  describe('cursors', () => cursorContract(system, setting));
  describe('mirrors', () => mirrorContract(system, setting));
  describe('nodes', () => nodeContract(system, setting));
}
