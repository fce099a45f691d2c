import { createWriteStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import { Unfit } from '../../bulk/unfit';
import type { CsvPipe, PipeFeed } from '../../contract';
import { FILE_BYTES, type Written } from './write-files';

const WRITE_BYTES = 1024 * 1024;

/** Writes the CSV that a database prints into one local file, below a header. */
export async function writePipe(
  feed: PipeFeed,
  header: CsvPipe | undefined,
  place: { readonly localFile: string; readonly folder: string },
): Promise<Written> {
  let size = 0;

  async function* bounded(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer | string> {
    if (header) {
      yield headerLine(header);
    }
    for await (const chunk of chunks) {
      size += chunk.length;
      // Where a row ends is not known here, so the rest cannot go into a second file.
      if (size > FILE_BYTES) {
        throw new Unfit();
      }
      yield chunk;
    }
  }

  const rows = await feed((bytes) =>
    pipeline(bytes, bounded, createWriteStream(place.localFile, { highWaterMark: WRITE_BYTES })),
  );
  return { rows, files: [{ ...place, size: (await stat(place.localFile)).size }] };
}

function headerLine({ columns, delimiter, nullMarker }: CsvPipe): string {
  const needsQuotes = (name: string): boolean =>
    name === nullMarker || name.includes(delimiter) || /["\r\n]/.test(name);
  const names = columns.map(({ name }) => (needsQuotes(name) ? `"${name.replaceAll('"', '""')}"` : name));
  return `${names.join(delimiter)}\n`;
}
