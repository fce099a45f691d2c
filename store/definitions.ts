import type { SourceText } from '../definitions/source-file';
import type { Database, Tables } from './tables';

export type DefinitionKind = Tables['definitions']['kind'];

export interface Definition extends SourceText {
  readonly name: string;
  readonly version: number;
  /** Whether the server read it from its own workspace. */
  readonly synced: boolean;
}

export interface NewDefinition {
  readonly kind: DefinitionKind;
  readonly name: string;
  readonly text: string;
  /** The workspace file that it comes from, if any. */
  readonly file: string | undefined;
}

export const SUFFIXES: Readonly<Record<DefinitionKind, string>> = {
  pipeline: '.pipeline.yaml',
  task: '.copydata.json',
};

/** Every version of every pipeline and task, as it was written. */
export class Definitions {
  readonly #database: Database;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Stores a new version, unless the latest has the same text from the same place. */
  save(definition: NewDefinition): Promise<Definition> {
    return this.#save(definition, false);
  }

  /** Stores a workspace file if it has changed, so that an untouched file does not undo a version from the API. */
  async sync(definition: NewDefinition): Promise<void> {
    const last = await this.#versions(definition.kind, definition.name).where('synced', '=', 1).executeTakeFirst();
    if (last?.text !== definition.text || last.file !== definition.file) {
      await this.#save(definition, true);
    }
  }

  async #save({ kind, name, text, file }: NewDefinition, synced: boolean): Promise<Definition> {
    for (;;) {
      const latest = await this.#versions(kind, name).executeTakeFirst();
      if (latest?.text === text && latest.file === (file ?? null) && latest.synced >= Number(synced)) {
        return definitionOf(latest);
      }
      const version = (latest?.version ?? 0) + 1;
      await this.#database
        .insertInto('definitions')
        .values({ kind, name, text, version, file: file ?? null, synced: Number(synced), created_at: Date.now() })
        .onConflict((conflict) => conflict.doNothing())
        .execute();
    }
  }

  /** The given version, else the latest. */
  async find(kind: DefinitionKind, name: string, version?: number): Promise<Definition | undefined> {
    const row = await this.#versions(kind, name)
      .$if(version !== undefined, (query) => query.where('version', '=', version ?? 0))
      .executeTakeFirst();
    return row && definitionOf(row);
  }

  async names(kind: DefinitionKind): Promise<string[]> {
    const rows = await this.#database
      .selectFrom('definitions')
      .select('name')
      .distinct()
      .where('kind', '=', kind)
      .execute();
    return rows.map(({ name }) => name);
  }

  #versions(kind: DefinitionKind, name: string) {
    return this.#database
      .selectFrom('definitions')
      .selectAll()
      .where('kind', '=', kind)
      .where('name', '=', name)
      .orderBy('version', 'desc')
      .limit(1);
  }
}

function definitionOf({ kind, name, version, text, file, synced }: Tables['definitions']): Definition {
  return { name, version, text, synced: synced === 1, file: file ?? name + SUFFIXES[kind] };
}
