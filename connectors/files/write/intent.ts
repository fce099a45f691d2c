import { Failure } from '../../../definitions/failure';
import type { Load, Receipt } from '../../contract';
import { mapConcurrently } from '../concurrently';
import { isEmptyPart, SUCCESS_MARKER } from '../file-names';
import { isPartitionFolder } from '../partition-folders';
import { foldersBetween, isHiddenFile, joinPath, nameOf, parentOf } from '../storage/paths';
import type { ListedFile } from '../storage/storage';
import type { Destination } from './destination';
import { type StagedFile, stagedFiles, stagingGone } from './stage';

/** All that is needed to finish a publish. */
export type Intent = {
  readonly outcome: { readonly attempt: number; readonly rowsWritten: number; readonly rowsDirty: number };
  /** The staged `_SUCCESS`. Markers and flags are copies of it, so none can be made once it is gone. */
  readonly token: string;
  readonly reveal: readonly StagedFile[];
  readonly remove: readonly string[];
  /** The folders that get `_SUCCESS`, the base first. */
  readonly marked: readonly string[];
  /** The folders that an overwrite empties, which lose their `_SUCCESS`. */
  readonly emptied: readonly string[];
  /** The version of the base's `_SUCCESS` before, or null. */
  readonly earlierMarker: string | null;
};

export async function planPublish(
  destination: Destination,
  load: Load,
  receipts: readonly Receipt[],
  attempt: number,
): Promise<Intent> {
  const { storage, base, dynamicColumns } = destination;
  const files = stagedFiles(receipts);
  const sizes = new Map((await storage.list(destination.staging(load.key))).map(({ path, size }) => [path, size]));
  if (!sizes.has(destination.openMarker(load.key)) || files.some(({ staged, size }) => sizes.get(staged) !== size)) {
    throw stagingGone(destination, load.key);
  }
  // This fails now, while it still can, if a link in the way leads out of the root.
  const leaves = [...new Set(files.map((file) => parentOf(file.final)))];
  await mapConcurrently(leaves, (leaf) => storage.identify(leaf));

  const rowsWritten = receipts.reduce((rows, receipt) => rows + receipt.rowsStaged, 0);
  const overwrites = load.mode === 'overwrite';
  const replaced = overwrites ? await replacedFiles(destination, dynamicColumns.length > 0 ? leaves : [base]) : [];
  const old = replaced.filter((file) => !isHiddenFile(file.path));
  if (
    rowsWritten === 0 &&
    !destination.writer.allowEmpty &&
    old.some((file) => file.size > 0 && !isEmptyPart(file.path))
  ) {
    throw new Failure(
      'permanent',
      `${destination.place(base)}: overwrite would replace its files with no rows. Set "allowEmpty" if that is meant.`,
    );
  }
  const addsNothing =
    !overwrites && rowsWritten === 0 && (await storage.list(base, 1)).some((file) => !isHiddenFile(file.path));
  const finals = new Set(files.map((file) => file.final));
  const marked = new Set([base, ...leaves]);
  const hadMarker = replaced.filter((file) => nameOf(file.path) === SUCCESS_MARKER).map((file) => parentOf(file.path));
  return {
    outcome: { attempt, rowsWritten, rowsDirty: 0 },
    token: joinPath(destination.staging(load.key), `_marker-${attempt}`),
    reveal: addsNothing ? [] : files,
    remove: old.map((file) => file.path).filter((path) => !finals.has(path)),
    marked: [...marked],
    emptied: hadMarker.filter((folder) => !marked.has(folder)),
    earlierMarker: (await storage.stat(joinPath(base, SUCCESS_MARKER)))?.version ?? null,
  };
}

/** What stands in these folders, hidden files included. A plain subfolder is taken for another table. */
export async function replacedFiles(destination: Destination, folders: readonly string[]): Promise<ListedFile[]> {
  const listings = await mapConcurrently(folders, async (folder) => {
    const files = await destination.storage.list(folder);
    const inPartition = (file: ListedFile): boolean => foldersBetween(folder, file.path).every(isPartitionFolder);
    const foreign = files.find((file) => !inPartition(file) && !isHiddenFile(file.path));
    if (foreign) {
      throw new Failure(
        'permanent',
        `${destination.place(folder)}: overwrite would also delete ${foreign.path}, in a subfolder that is no ` +
          'partition. Give the task a folder of its own, or move that subfolder away.',
      );
    }
    return files.filter(inPartition);
  });
  return listings.flat();
}
