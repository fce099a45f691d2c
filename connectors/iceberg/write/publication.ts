import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { Failure, messageOf } from '../../../definitions/failure';
import { sum } from '../../bulk/sum';
import type { Load, Outcome, Turn } from '../../contract';
import { mapConcurrently } from '../../files/concurrently';
import type { Commit } from '../catalog/catalog';
import { statusOf } from '../catalog/http';
import { DATA } from '../format/manifests';
import { Table } from '../table';
import { commitOf, couldLand, hasLoad, schemaAfter } from './commit';
import type { Destination } from './destination';
import { type Layout, layoutOf, partitionersIn } from './layout';
import { mergeSmallFiles } from './merge-small';
import { correctedCopy, type Staged } from './mirror';
import { replacedBy } from './overwrite';
import { draftSnapshot } from './snapshot';
import { Upsert, type Upserted } from './upsert';
import { Workbench } from './workbench';
import { contentFileOf, partitionOf } from './written-file';

/** A commit that may have been sent. Its requirements let it land at most once, so it can be sent again. */
export type Intent = {
  readonly commit: Commit;
  readonly outcome: { readonly attempt: number; readonly rowsWritten: number; readonly rowsDirty: number };
  /** The addresses of the files that it gives to the table. */
  readonly dataFiles: readonly string[];
  readonly manifests: readonly string[];
};

const MOST_TRIES = 8;
const PAUSE_MILLIS = 50;

/** One attempt at the commit that makes a load visible. */
export class Publication {
  readonly #destination: Destination;
  readonly #load: Load;
  readonly #layout: Layout;
  readonly #turn: Turn;

  constructor(destination: Destination, load: Load, turn: Turn) {
    this.#destination = destination;
    this.#load = load;
    this.#layout = layoutOf(load);
    this.#turn = turn;
  }

  /** Where another writer commits first, the load is laid over the new snapshot. */
  async publish(staged: Staged): Promise<Outcome> {
    const earlier = await this.conclude();
    if (earlier) {
      return earlier;
    }
    const sizes = await this.#destination.files.list(this.#layout.dataFolder);
    if ([...staged.own, ...staged.removed, ...staged.corrected].some(({ path, size }) => sizes.get(path) !== size)) {
      throw new Failure('startOver', `${this.#layout.dataFolder}: staged files are missing.`);
    }
    await using bench = new Workbench(this.#layout, this.#destination.files, this.#turn);
    const rows = this.#load.mirror === 'copy' ? await correctedCopy(bench, this.#load, staged) : staged.own;
    const own = await mergeSmallFiles(bench, rows);
    for (let tries = 1; ; tries++) {
      const table = await this.#table();
      const intent = await this.#prepare(bench, table, { ...staged, own });
      if (!('commit' in intent)) {
        return intent;
      }
      const refusal = await this.#commit(intent);
      if (!refusal) {
        return intent.outcome;
      }
      const wasOvertaken =
        refusal.kind === 'transient' || !isDeepStrictEqual((await this.#table()).metadata, table.metadata);
      // Rejected rows are counted for each attempt, so a load that has some needs a new one.
      if (!wasOvertaken || tries === MOST_TRIES || intent.outcome.rowsDirty > 0) {
        throw wasOvertaken ? new Failure('transient', refusal.message) : refusal;
      }
      await sleep(Math.random() * PAUSE_MILLIS * 2 ** tries, undefined, { signal: this.#turn.signal });
    }
  }

  /** A commit that a frozen attempt may still send is sent now: after that it has landed, or it never can. */
  async conclude(): Promise<Outcome | undefined> {
    const intent = this.#turn.intent as Intent | null | undefined;
    const fate = intent ? await this.#fateOf(intent) : 'dead';
    if (!intent || fate !== 'open') {
      return fate === 'landed' ? intent?.outcome : undefined;
    }
    const { files, label } = this.#destination;
    const stored = await files.list(this.#layout.dataFolder);
    if (!intent.dataFiles.every((path) => stored.has(path)) || !(await files.exist(intent.manifests))) {
      return undefined;
    }
    const refusal = await this.#send(intent, [400, 404]).catch((error: unknown) => {
      const doubt = `${label}: the commit of load ${this.#load.key} may still land, and other loads wait for it`;
      const kind = error instanceof Failure ? error.kind : 'failed';
      throw new Failure(kind, `${doubt}. Any other commit to the table ends that. ${messageOf(error)}`);
    });
    return refusal ? undefined : intent.outcome;
  }

  async #table(): Promise<Table> {
    const { label, files } = this.#destination;
    const { creation } = this.#layout;
    const table = await this.#destination.table();
    if (Boolean(table) === Boolean(creation)) {
      throw new Failure('startOver', `${label} has been ${table ? 'created' : 'dropped'} since the load was planned`);
    }
    return table ?? new Table(label, creation as Table['metadata'], files);
  }

  /** Stores all that the commit names. Gives the outcome where the load changes nothing. */
  async #prepare(bench: Workbench, table: Table, staged: Staged): Promise<Intent | Outcome> {
    const [load, layout, turn] = [this.#load, this.#layout, this.#turn];
    const schema = schemaAfter(table, load);
    const { files, compacted, rowsDirty, ...change } = await this.#change(bench, table, staged);
    await turn.checkLimits();
    const counted = [...files, ...(load.mirror === 'changes' ? staged.removed : [])];
    const outcome = { attempt: turn.attempt, rowsWritten: sum(counted.map(({ rows }) => rows)), rowsDirty };
    const spec = partitionersIn(layout);
    const data = [...files, ...compacted].map((file) => ({
      specId: layout.spec['spec-id'],
      data_file: contentFileOf(file, DATA, partitionOf(file, spec)),
    }));
    const draft = await draftSnapshot(
      table,
      { data, ...change },
      { folder: layout.metadataFolder, key: load.key, schema },
    );
    const mayEmpty = load.mode !== 'overwrite' || load.mirror || this.#destination.writer.allowEmpty;
    if (files.length === 0 && draft.removedRows > 0n && !mayEmpty) {
      throw new Failure(
        'permanent',
        `overwrite would replace the rows of ${table.label} with none. Set "allowEmpty": true if that is meant`,
      );
    }
    const addsNothing = files.length + change.deletes.length === 0;
    if (addsNothing && draft.removedRows === 0n && !load.creates && load.addedColumns.length === 0) {
      return outcome;
    }
    await mapConcurrently([...draft.files], ([address, content]) => table.files.write(address, content));
    return {
      commit: commitOf(table, load, schema, draft.snapshot),
      outcome,
      dataFiles: [...data, ...change.deletes].map((file) => file.data_file.file_path),
      manifests: [...draft.files.keys()],
    };
  }

  async #change(bench: Workbench, table: Table, { own: files, removed }: Staged): Promise<Upserted> {
    const { mode, mirror } = this.#load;
    if (mode === 'upsert' && files.length + removed.length > 0) {
      return new Upsert(bench, table, this.#load).run(files, removed);
    }
    const added = { files, compacted: [], rowsDirty: 0, deletes: [] };
    if (mode !== 'overwrite') {
      return { ...added, removes: undefined };
    }
    return { ...added, removes: mirror ? () => true : await replacedBy(bench, table, this.#destination.writer, files) };
  }

  /** Gives the catalog's refusal, after which nothing of this commit is left. */
  async #commit(intent: Intent): Promise<Failure | undefined> {
    this.#turn.signal.throwIfAborted();
    await this.#turn.remember(intent);
    const refusal = await this.#send(intent, [400, 401, 403, 404, 422]);
    if (refusal) {
      await this.#turn.remember(null);
      await this.#destination.files.remove(intent.manifests);
    }
    return refusal;
  }

  /** Gives the refusal of a commit that can never land, as one with a `final` status cannot. Throws where it still may. */
  async #send(intent: Intent, final: readonly number[]): Promise<Failure | undefined> {
    try {
      await this.#destination.commit(intent.commit);
      return undefined;
    } catch (error) {
      const fate = await this.#fateOf(intent);
      if (fate === 'open' && !final.includes(statusOf(error) ?? 0)) {
        throw error;
      }
      return fate === 'landed' ? undefined : (error as Failure);
    }
  }

  async #fateOf({ commit }: Intent): Promise<'landed' | 'open' | 'dead'> {
    const metadata = await this.#destination.metadata();
    return metadata && hasLoad(metadata, this.#load.key) ? 'landed' : couldLand(commit, metadata) ? 'open' : 'dead';
  }
}
