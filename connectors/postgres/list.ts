import { Failure } from '../../definitions/failure';
import { compilePattern } from '../../definitions/patterns';
import { suggest } from '../../definitions/suggest';
import type { ReaderParameters } from '../../definitions/task';
import type { SourceTable } from '../contract';
import { isTable, type ListedRelation, listRelations, OWN_PREFIX } from './catalog';
import type { Session } from './session';

export async function listTables(session: Session, reader: ReaderParameters): Promise<SourceTable[]> {
  const database = String(await session.value('select current_database()'));
  const schema = reader.tableSchema || reader.schemaName;
  if (reader.querySql) {
    return [{ database, schema: schema ?? '', name: 'query' }];
  }
  const relations = reader.tableNamePattern
    ? await matchingTables(session, schema, reader.tableNamePattern)
    : await namedTables(session, schema, [reader.tableNames ?? reader.tableName ?? ''].flat());
  const distinct = new Map(relations.toReversed().map((relation) => [relation.name, relation]));
  return [...distinct.values()]
    .reverse()
    .map((relation) => ({ database, schema: relation.schema, name: relation.name }));
}

/** A partition is left out, since its rows come with its parent. */
async function matchingTables(session: Session, schema: string | undefined, source: string): Promise<ListedRelation[]> {
  const pattern = compilePattern(source);
  const all = await listRelations(session, schema);
  const parents = all.filter((relation) => isTable(relation) && !relation.name.startsWith(OWN_PREFIX));
  const matching = parents.filter(({ name }) => pattern.matches(name));
  const found = matching.some(({ kind }) => kind === 'p')
    ? matching.filter(({ isPartition }) => !isPartition)
    : matching;
  if (found.length === 0) {
    throw new Failure('permanent', `${session.place}: no table of ${placeOf(schema)} matches the pattern "${source}"`);
  }
  return found;
}

async function namedTables(session: Session, schema: string | undefined, names: string[]): Promise<ListedRelation[]> {
  const candidates = await listRelations(session, schema, names);
  const exact = new Map(candidates.toReversed().map((relation) => [relation.name, relation]));
  const found: ListedRelation[] = [];
  for (const name of names) {
    const relation = exact.get(name) ?? candidates.find((each) => each.name.toLowerCase() === name.toLowerCase());
    if (!relation) {
      const known = (await listRelations(session, schema)).map((each) => each.name);
      const hint = name.includes('.')
        ? ' A schema goes into "tableSchema".'
        : suggest(
            name,
            known.filter((each) => !each.startsWith(OWN_PREFIX)),
          );
      throw new Failure('permanent', `${session.place}: table "${name}" does not exist in ${placeOf(schema)}.${hint}`);
    }
    found.push(relation);
  }
  return found;
}

function placeOf(schema: string | undefined): string {
  return schema ? `schema "${schema}"` : 'the search path';
}
