import { Failure } from '../../../definitions/failure';
import { literal } from '../../bulk/sql';
import type { ReadContext, SourceFile } from './format-reader';

export interface NamedColumns {
  /** A file that has these columns. */
  readonly path: string;
  readonly names: readonly string[];
}

/** The columns of all files, in order of first appearance. */
export function matchColumns({ reader, place }: ReadContext, files: readonly NamedColumns[], noun: string): string[] {
  const owners = new Map<string, string>();
  for (const { path, names } of files) {
    const seen = new Set<string>();
    for (const name of names) {
      if (seen.has(name)) {
        throw new Failure('permanent', `${place(path)}: two columns are named "${name}". Rename one of them.`);
      }
      seen.add(name);
      owners.set(name, owners.get(name) ?? path);
    }
  }
  const lacking = reader.allowMissingColumns ? undefined : files.find(({ names }) => names.length < owners.size);
  if (lacking) {
    const [name, owner] = [...owners].find(([candidate]) => !lacking.names.includes(candidate)) ?? [];
    throw new Failure(
      'permanent',
      `${place(lacking.path)} lacks the ${noun} "${name}", which ${owner} has. ` +
        'Narrow "path", or set "allowMissingColumns" to read NULL there.',
    );
  }
  return [...owners.keys()];
}

export function partitionValue({ partition }: SourceFile, name: string): string | null {
  return Object.hasOwn(partition, name) ? (partition[name] ?? null) : null;
}

export function textOrNull(value: string | null): string {
  return value === null ? 'NULL::VARCHAR' : literal(value);
}

/** A partition column's text, where the SQL in `fileIndex` tells which of `files` a row came from. */
export function partitionExpression(files: readonly SourceFile[], name: string, fileIndex: string): string {
  const values = files.map((file) => textOrNull(partitionValue(file, name)));
  return new Set(values).size === 1 ? String(values[0]) : `[${values.join(', ')}][${fileIndex} + 1]`;
}
