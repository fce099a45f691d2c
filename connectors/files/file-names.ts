import { nameOf } from './storage/paths';

export type Format = 'csv' | 'jsonl' | 'parquet';

export const SUCCESS_MARKER = '_SUCCESS';

/** Followed by a load's key, it marks a folder that the load is changing. */
export const PUBLISHING_FLAG = '_PUBLISHING-';

const FORMATS: ReadonlyMap<string, Format> = new Map([
  ['csv', 'csv'],
  ['tsv', 'csv'],
  ['txt', 'csv'],
  ['jsonl', 'jsonl'],
  ['ndjson', 'jsonl'],
  ['json', 'jsonl'],
  ['parquet', 'parquet'],
]);

const PART_NAME = /^part-([a-z0-9_]{1,24})-\d{1,4}-(\d+|empty)\.(?:csv|tsv|jsonl|parquet)(?:\.gz)?$/;

/** Whether it has a name that programs give a file until they have written all of it. */
export function isDraft(path: string): boolean {
  return /\.(?:tmp|temp|part|partial|filepart|crdownload|inprogress|_COPYING_)$/i.test(path);
}

export function isGzip(path: string): boolean {
  return /\.gz$/i.test(path);
}

/** In lower case, without `.gz`; `''` where there is none. */
export function extensionOf(path: string): string {
  return /.\.([^.]+)$/.exec(nameOf(path).toLowerCase().replace(/\.gz$/, ''))?.[1] ?? '';
}

export function formatOf(path: string): Format | undefined {
  return FORMATS.get(extensionOf(path));
}

export function withoutExtension(name: string): string {
  return formatOf(name) ? name.replace(/\.[^.]+?(\.gz)?$/i, '') : name;
}

/** The file that only shows the columns of a load without rows has the number `empty`. */
export function partName(key: string, split: number, number: number | 'empty', extension: string): string {
  return `part-${key}-${split}-${number}.${extension}`;
}

/** The key of the load that wrote a file, if Penstock wrote it. */
export function loadKeyOf(path: string): string | undefined {
  return PART_NAME.exec(nameOf(path))?.[1];
}

export function isEmptyPart(path: string): boolean {
  return PART_NAME.exec(nameOf(path))?.[2] === 'empty';
}
