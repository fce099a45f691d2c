import { createReadStream } from 'node:fs';

const PAGE_BYTES = 64 * 1024;

/** The values of a spooled file with one JSON text on each line. `readline` would also end a line at U+2028. */
export async function* readJsonPages<Value>(file: string): AsyncGenerator<Value[]> {
  let rest = '';
  for await (const chunk of createReadStream(file, { encoding: 'utf8', highWaterMark: PAGE_BYTES })) {
    const lines: string[] = chunk.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    if (lines.length > 0) {
      yield lines.map((line) => JSON.parse(line));
    }
  }
}
