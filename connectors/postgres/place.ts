import { Failure } from '../../definitions/failure';
import type { WriterParameters } from '../../definitions/task';
import { listRelations, OWN_PREFIX, type TableName } from './catalog';
import { checkNameLength } from './design';
import type { Session } from './session';

/** Where a load's tables are. */
export interface Place {
  readonly target: TableName;
  readonly staging: TableName;
  readonly ledger: TableName;
}

/** An existing table of that name, or of that name in lower case as SQL would read it; else where one is created. */
export async function locateTarget(session: Session, writer: WriterParameters): Promise<TableName> {
  const name = writer.tableName ?? '';
  const wanted = writer.tableSchema || writer.schemaName;
  checkNameLength(name, 'the table name');
  checkNameLength(wanted ?? '', 'the schema name');
  const candidates = await listRelations(session, wanted, [name]);
  const found = [name, name.toLowerCase()].flatMap((spelling) => candidates.filter((each) => each.name === spelling));
  if (found[0]) {
    return { schema: found[0].schema, name: found[0].name };
  }
  const [{ schema = null, dotted = false } = {}] = await session.rows<{ schema: string | null; dotted: boolean }>(
    `select coalesce((select max(nspname::text) from pg_namespace where nspname = $1),
                     (select max(nspname::text) from pg_namespace where nspname = lower($1)), $1, current_schema()) as schema,
            $1 is null and exists (select from pg_namespace where starts_with($2, nspname || '.')) as dotted`,
    [wanted || null, name],
  );
  if (schema === null || dotted) {
    throw new Failure('permanent', `${session.place}: give the schema of the target "${name}" as "tableSchema"`);
  }
  return { schema, name };
}

export function placeOf(target: TableName, stagingSchema: string | undefined, key: string): Place {
  const schema = stagingSchema ?? target.schema;
  return {
    target,
    staging: { schema, name: `${OWN_PREFIX}stage_${key}` },
    ledger: { schema, name: `${OWN_PREFIX}ledger` },
  };
}
