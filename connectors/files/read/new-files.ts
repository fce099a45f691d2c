import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Failure } from '../../../definitions/failure';
import type { Position } from '../../contract';
import { mapConcurrently } from '../concurrently';
import { type Format, isGzip, loadKeyOf } from '../file-names';
import { nameOf, parentOf } from '../storage/paths';
import type { ReadContext } from './format-reader';
import { type LoadedFile, positionOf } from './loaded-files';
import type { SelectedFile, Selection } from './select-files';

/** How long a file must have been left alone to count as finished. */
const QUIET_MILLIS = 2000;
/** The same for a CSV file that ends within a line, as it does where a buffering writer has stalled. */
const STALLED_MILLIS = 15_000;
const LINE_END = /[\r\n]\0?$/;

type Verdict = 'new' | 'changed' | 'same';

/** Tells the files of an incremental load from those that earlier ones took. */
export class NewFiles {
  readonly #context: ReadContext;
  readonly #signal: AbortSignal;
  readonly #loaded: readonly LoadedFile[];
  readonly #byPath: ReadonlyMap<string, LoadedFile>;
  /** Files that are not loaded now, and that no later load needs to look at again. */
  readonly #passed: LoadedFile[] = [];

  constructor(context: ReadContext, loaded: readonly LoadedFile[], signal: AbortSignal) {
    this.#context = context;
    this.#signal = signal;
    this.#loaded = loaded;
    this.#byPath = new Map(loaded.map((file) => [file.path, file]));
  }

  async narrow(selection: Selection): Promise<Selection> {
    const { reader, place } = this.#context;
    // A file without a byte has often just been opened, so it is not remembered.
    const unseen = selection.files.filter(
      ({ path, size, version }) => size > 0 && this.#byPath.get(path)?.version !== version,
    );
    const busy = await this.#stillWritten(unseen, selection.format);
    const finished = unseen.filter((file) => !busy.has(file));
    const replaced = await this.#replacedFolders(selection, finished);
    const byVersion = new Map(finished.length > 0 ? this.#loaded.map((file) => [file.version, file]) : []);
    const verdicts = await mapConcurrently(finished, async (file): Promise<Verdict> => {
      const earlier = this.#byPath.get(file.path);
      // On a file system a version names one file, which keeps it under a new name.
      if (await this.#isSame(file, [earlier, byVersion.get(file.version)])) {
        return 'same';
      }
      return earlier || replaced.has(parentOf(file.path)) ? 'changed' : 'new';
    });
    const changed = finished.filter((_, index) => verdicts[index] === 'changed');
    const onChange = reader.incremental?.onChange ?? 'error';
    if (changed[0] && onChange === 'error') {
      throw this.#refusal(changed[0], changed.length - 1);
    }
    const skipped = onChange === 'skip' ? changed : [];
    for (const { path, size, version } of skipped) {
      this.#passed.push({ size, digest: '', ...this.#byPath.get(path), path, version });
    }
    const note = (files: readonly SelectedFile[], words: string): string[] =>
      files.slice(0, 1).map(({ path }) => `${files.length} file(s) ${words}, such as ${place(path)}.`);
    const fate = onChange === 'skip' ? 'skipped' : 'loaded again';
    return {
      ...selection,
      files: finished.filter(
        (_, index) => verdicts[index] === 'new' || (verdicts[index] === 'changed' && onChange === 'load'),
      ),
      notes: [
        ...selection.notes,
        ...note([...busy], 'are still being written, and wait for the next load'),
        ...note(changed, `have changed since they were loaded, and are ${fate}`),
      ],
    };
  }

  /** Where the cursor stands once these files are loaded. */
  async reached(files: readonly SelectedFile[], signal: AbortSignal): Promise<Position> {
    const taken = await mapConcurrently(files, async (file) => ({
      ...file,
      digest: file.written === undefined ? '' : await this.#digest(file, signal),
    }));
    return positionOf([...this.#loaded, ...this.#passed, ...taken]);
  }

  /** Watches the files that were written a moment ago. Penstock's own appear whole. */
  async #stillWritten(files: readonly SelectedFile[], format: Format): Promise<Set<SelectedFile>> {
    const now = Date.now();
    const ageOf = ({ written = 0 }: SelectedFile): number => Date.now() - Math.min(written, now);
    const young = files.filter((file) => ageOf(file) < STALLED_MILLIS && !loadKeyOf(file.path));
    const isCut = await mapConcurrently(young, async (file) => format === 'csv' && this.#endsWithinLine(file));
    const cut = new Set(young.filter((_, index) => isCut[index]));
    const waitFor = (file: SelectedFile): number => (cut.has(file) ? STALLED_MILLIS : QUIET_MILLIS) - ageOf(file);
    const busy = new Set<SelectedFile>();
    for (let watched = young; watched.length > 0;) {
      const longest = watched.reduce((most, file) => Math.max(most, waitFor(file)), 0);
      await sleep(Math.min(longest, QUIET_MILLIS), undefined, { signal: this.#signal });
      const unsure = watched.filter((file) => waitFor(file) > 0);
      await mapConcurrently(watched, async (file) => {
        if ((await this.#context.storage.stat(file.path))?.version !== file.version) {
          busy.add(file);
        }
      });
      watched = unsure.filter((file) => !busy.has(file));
    }
    return busy;
  }

  /** One that changes meanwhile counts as cut. */
  async #endsWithinLine(file: SelectedFile): Promise<boolean> {
    if (isGzip(file.path)) {
      return false;
    }
    const range = { start: Math.max(0, file.size - 2), end: file.size };
    const chunks = await Array.fromAsync(this.#context.storage.read(file, range, this.#signal)).catch((error) =>
      error instanceof Failure && error.kind === 'startOver' ? [] : Promise.reject(error),
    );
    return !LINE_END.test(Buffer.concat(chunks).toString('latin1'));
  }

  /** A job that overwrites a folder gives its files new names, and leaves none of the old ones. */
  async #replacedFolders({ files, marked }: Selection, unseen: readonly SelectedFile[]): Promise<Set<string>> {
    const isPart = ({ path }: { path: string }): boolean => nameOf(path).startsWith('part-');
    const written = new Set(unseen.filter(isPart).map(({ path }) => parentOf(path)));
    const isMarked = (folder: string): boolean => marked.has(folder) || (folder !== '' && isMarked(parentOf(folder)));
    const listed = new Set(files.map(({ path }) => path));
    const earlier = this.#loaded.filter((file) => written.has(parentOf(file.path)) && isPart(file));
    const suspects = [...Map.groupBy(earlier, ({ path }) => parentOf(path))].filter(
      ([folder, own]) => isMarked(folder) && !own.some(({ path }) => listed.has(path)),
    );
    // A glob may have left them out.
    const left = await mapConcurrently(suspects, ([, own]) => this.#context.storage.stat(own.at(-1)?.path ?? ''));
    return new Set(suspects.filter((_, index) => !left[index]).map(([folder]) => folder));
  }

  /** Remembers the file if it holds what one of these held. */
  async #isSame(file: SelectedFile, earlier: readonly (LoadedFile | undefined)[]): Promise<boolean> {
    const digests = earlier.flatMap((each) => (each?.size === file.size && each.digest) || []);
    const digest = digests.length > 0 ? await this.#digest(file, this.#signal) : '';
    if (digests.includes(digest)) {
      this.#passed.push({ ...file, digest });
    }
    return digests.includes(digest);
  }

  async #digest(file: SelectedFile, signal: AbortSignal): Promise<string> {
    const hash = createHash('sha256');
    for await (const chunk of this.#context.storage.read(file, { start: 0, end: file.size }, signal)) {
      hash.update(chunk);
    }
    return hash.digest().toString('base64url', 0, 15);
  }

  #refusal({ path }: SelectedFile, others: number): Failure {
    const { place } = this.#context;
    const cause = this.#byPath.has(path)
      ? `${place(path)} has changed since it was loaded${others > 0 ? `, as have ${others} more` : ''}`
      : `${place(parentOf(path))} seems to have been overwritten: its loaded files are gone, and ${nameOf(path)} is new`;
    return new Failure(
      'permanent',
      `${cause}, so rows could arrive twice. Set "onChange" under "incremental" to "load" or "skip", or use upsert.`,
    );
  }
}
