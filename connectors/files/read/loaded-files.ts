import { Failure } from '../../../definitions/failure';
import type { Position } from '../../contract';
import { joinPath, nameOf, parentOf } from '../storage/paths';
import type { StoredFile } from '../storage/storage';

export interface LoadedFile extends StoredFile {
  /** Of the content that was loaded. It is empty for an object, since its version tells its content. */
  readonly digest: string;
}

type Entry = readonly [name: string, size: number, version: string, digest: string];

type Detail = { readonly folders: readonly (readonly [path: string, files: readonly Entry[]])[] };

/** The files that a cursor has seen, whether they are still there or not. */
export function loadedFiles(label: string, position: Position | undefined): LoadedFile[] {
  const { folders } = position ? ((position.detail ?? {}) as Partial<Detail>) : { folders: [] };
  if (!folders) {
    throw new Failure(
      'permanent',
      `${label}: the cursor "${position?.text}" is no list of loaded files, and such a list cannot be set. ` +
        'Run "penstock cursor TASK --reset" to load every file again.',
    );
  }
  return folders.flatMap(([folder, files]) =>
    files.map(([name, size, version, digest]) => ({ path: joinPath(folder, name), size, version, digest })),
  );
}

/** Of two files with one path, the later counts. */
export function positionOf(files: readonly LoadedFile[]): Position {
  const byPath = new Map(files.map((file) => [file.path, file]));
  const entryOf = ({ path, size, version, digest }: LoadedFile): Entry => [nameOf(path), size, version, digest];
  const folders = [...Map.groupBy(byPath.values(), ({ path }) => parentOf(path))];
  const detail: Detail = { folders: folders.map(([folder, own]) => [folder, own.map(entryOf)]) };
  return { text: `${byPath.size} ${byPath.size === 1 ? 'file' : 'files'}`, detail };
}
