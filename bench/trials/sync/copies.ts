import { checksumOfTable } from '../../checks/tables';
import { query } from '../../rig/database';
import type { Rig } from '../../rig/rig';
import type { Source } from '../../rig/source';

interface Parameters {
  readonly reader?: object;
  readonly operator?: object;
}

/** Gives the file of a task that copies into a table of its own name. Its cursor goes by that name too. */
export function writeSyncTask(
  rig: Rig,
  name: string,
  { table }: Source,
  { reader, operator = {} }: Parameters,
): string {
  const file = `${name}.copydata.json`;
  rig.workspace.write(file, {
    configuration: {
      reader: { type: 'pg', parameter: { dataSourceName: 'source', tableName: table, ...reader } },
      writer: { type: 'pg', parameter: { dataSourceName: 'target', tableName: name } },
      operator: { parameter: operator },
    },
  });
  return file;
}

/** Ends the benchmark unless these tables of the target have the source's checksum. */
export async function requireCopies({ target }: Rig, source: Source, ...tables: string[]): Promise<void> {
  const expected = await checksumOfTable(source);
  for (const table of tables) {
    if ((await checksumOfTable({ ...source, address: target, tables: [table] })) !== expected) {
      throw new Error(`${table} differs from the source`);
    }
  }
}

export async function dropCopies({ target }: Rig, ...tables: string[]): Promise<void> {
  await query(target, `drop table ${tables.join(', ')}`);
}
