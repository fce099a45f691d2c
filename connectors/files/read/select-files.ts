import picomatch from 'picomatch';
import { Failure } from '../../../definitions/failure';
import { extensionOf, type Format, formatOf, isDraft, PUBLISHING_FLAG, SUCCESS_MARKER } from '../file-names';
import { partitionFolder, partitionValues } from '../partition-folders';
import { below, foldersBetween, isHiddenFile, joinPath, leavesRoot, nameOf, parentOf } from '../storage/paths';
import type { ListedFile } from '../storage/storage';
import type { ReadContext, SourceFile } from './format-reader';

export type SelectedFile = SourceFile & Pick<ListedFile, 'written'>;

export interface Selection {
  readonly format: Format;
  readonly files: readonly SelectedFile[];
  /** Whether a `_SUCCESS` vouches for the folder, so that it may be empty. */
  readonly complete: boolean;
  /** The folders that have a `_SUCCESS`. */
  readonly marked: ReadonlySet<string>;
  /** The folders that a publish is changing. */
  readonly changing: readonly string[];
  readonly notes: readonly string[];
}

interface Listing {
  /** Folders below it give partition columns. */
  readonly base: string;
  readonly visible: readonly ListedFile[];
  readonly hidden: readonly ListedFile[];
}

/** The part of a path before its first pattern. */
export function globBase(path: string): string {
  const segments = path.split('/');
  const pattern = segments.findIndex((segment) => /[*?]|\[.+\]|\{.+\}/.test(segment));
  return pattern < 0 ? path : segments.slice(0, pattern).join('/');
}

/** `loaded` has the paths that earlier loads took, where the source is read incrementally. */
export async function selectFiles(context: ReadContext, path: string, loaded?: readonly string[]): Promise<Selection> {
  const { base, hidden, ...listing } = await listPath(context, path);
  const visible = listing.visible.filter((file) => !loaded || file.path === path || !isDraft(file.path));
  const earlier = (loaded ?? []).filter((each) => base === '' || each === base || each.startsWith(`${base}/`));
  const markers = new Set(
    hidden.filter((file) => nameOf(file.path) === SUCCESS_MARKER).map((file) => parentOf(file.path)),
  );
  const changing = hidden
    .filter((file) => nameOf(file.path).startsWith(PUBLISHING_FLAG))
    .map((file) => parentOf(file.path))
    .filter((folder) => !markers.has(folder));
  const complete = markers.has(path);
  if (visible.length === 0) {
    refuseChanging(context, changing, [joinPath(path, SUCCESS_MARKER)]);
  }
  const isInbox = async (): Promise<boolean> =>
    loaded !== undefined && (earlier.length > 0 || context.storage.hasFolder(base));
  if (visible.length === 0 && !complete && !(await isInbox())) {
    throw new Failure(
      'permanent',
      `${context.place(path)}: no file is there. Check "path" and the data source's root.`,
    );
  }
  const named = inNamedPartitions(context, path, visible, earlier);
  const outside = named.find((file) => file.outside);
  if (outside) {
    throw leavesRoot(context.dataSource, outside.path);
  }
  const { format, files, notes } = chooseFormat(context, named, loaded ?? []);
  const sourceFiles = files.map(({ path, size, version, written }) => {
    return { path, size, version, ...(loaded && { written }), partition: partitionValues(foldersBetween(base, path)) };
  });
  return { format, files: sourceFiles, complete, marked: markers, changing, notes };
}

export function refuseChanging({ place }: ReadContext, changing: readonly string[], paths: readonly string[]): void {
  const folder = changing.find((folder) => paths.some((path) => folder === '' || path.startsWith(`${folder}/`)));
  if (folder !== undefined) {
    throw new Failure('transient', `${place(folder)} is being published. Wait for that run, or resume it.`);
  }
}

export async function listPath({ storage }: Pick<ReadContext, 'storage'>, path: string): Promise<Listing> {
  const file = await storage.stat(path);
  if (file) {
    return { base: parentOf(path), visible: [file], hidden: [] };
  }
  const inFolder = await storage.list(path);
  const base = inFolder.length > 0 ? path : globBase(path);
  const pattern = below(base, path);
  // Parentheses and `!` are ordinary in file names, so they match only themselves.
  const literalPattern = pattern.replace(/[()|+@]|^!/g, '\\$&');
  const matches = picomatch([literalPattern || '**', `${literalPattern}/**`], { dot: true, posix: true });
  const all = base === path ? inFolder : await storage.list(base, depthOf(pattern));
  return {
    base,
    visible: all.filter((file) => !isHiddenFile(file.path) && (base === path || matches(below(base, file.path)))),
    hidden: all.filter((file) => isHiddenFile(file.path)),
  };
}

/** A pattern that ends in a data extension names files. Any other may name folders, which are read whole. */
function depthOf(pattern: string): number | undefined {
  return formatOf(pattern) && !pattern.includes('**') ? pattern.split('/').length : undefined;
}

function inNamedPartitions(
  { reader, place }: ReadContext,
  path: string,
  files: readonly ListedFile[],
  earlier: readonly string[],
): ListedFile[] {
  const partitions = (reader.multiplePartitionList ?? []).filter((partition) => partition.length > 0);
  if (partitions.length === 0) {
    return [...files];
  }
  const folders = [...new Set([...files.map((file) => file.path), ...earlier].map(parentOf))].map((folder) => {
    return { folder, values: partitionValues(folder.split('/')) };
  });
  const wanted = partitions.flatMap((partition) => {
    const texts = partition.map(({ name, value }) => ({ name, text: value === null ? null : String(value) }));
    const found = folders.filter(({ values }) => texts.every(({ name, text }) => values[name] === text));
    if (found.length === 0) {
      const missing = texts.map(({ name, text }) => partitionFolder(name, text)).join('/');
      throw new Failure('permanent', `${place(path)} has no partition ${missing}. Check "multiplePartitionList".`);
    }
    return found.map(({ folder }) => folder);
  });
  const kept = new Set(wanted);
  return files.filter((file) => kept.has(parentOf(file.path)));
}

function chooseFormat(
  { reader, place }: ReadContext,
  all: readonly ListedFile[],
  loaded: readonly string[],
): { format: Format; files: readonly ListedFile[]; notes: string[] } {
  const known = all.find((file) => formatOf(file.path))?.path ?? loaded.findLast(formatOf);
  const format = reader.format ?? formatOf(known ?? '') ?? 'jsonl';
  if (!reader.format) {
    const unknown = known ? all.find((file) => extensionOf(file.path) === '') : all[0];
    if (unknown) {
      throw new Failure(
        'permanent',
        `${place(unknown.path)}: its name tells no format. Set "format" to csv, jsonl or parquet.`,
      );
    }
    const other = all.find((file) => (formatOf(file.path) ?? format) !== format);
    if (other) {
      throw new Failure(
        'permanent',
        `${place(other.path)} is not ${format}, as ${known} is. Set "format", or narrow "path" with a glob.`,
      );
    }
  }
  if (!all.some((file) => formatOf(file.path) === format) && !loaded.some((path) => formatOf(path) === format)) {
    return { format, files: all, notes: [] };
  }
  const usual = new Set(['', ...loaded.filter((path) => !formatOf(path)).map(extensionOf)]);
  const fits = (file: ListedFile): boolean => formatOf(file.path) === format || usual.has(extensionOf(file.path));
  const skipped = all.filter((file) => !fits(file));
  const notes = skipped
    .slice(0, 1)
    .map(({ path }) => `Skipped ${skipped.length} file(s) not named as ${format}, such as ${path}.`);
  return { format, files: all.filter(fits), notes };
}
