import { createWriteStream } from 'node:fs';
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
  const output = createWriteStream(place.localFile, { highWaterMark: WRITE_BYTES });

  async function* bounded(chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer | string> {
    if (header) {
      yield headerLine(header);
    }
    for await (const chunk of chunks) {
      // Where a row ends is not known here, so the rest cannot go into a second file.
      if (output.bytesWritten > FILE_BYTES) {
        throw new Unfit();
      }
      yield chunk;
    }
  }

  try {
    const rows = await feed((bytes) => pipeline(bytes, bounded, output));
    return { rows, files: [{ ...place, size: output.bytesWritten }] };
  } finally {
    output.destroy();
  }
}

function headerLine({ columns, delimiter, nullMarker }: CsvPipe): string {
  const needsQuotes = (name: string): boolean =>
    name === nullMarker || name.includes(delimiter) || /["\r\n]/.test(name);
  const names = columns.map(({ name }) => (needsQuotes(name) ? `"${name.replaceAll('"', '""')}"` : name));
  return `${names.join(delimiter)}\n`;
}
