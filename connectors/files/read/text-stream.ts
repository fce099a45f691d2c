import { pipeline, Readable } from 'node:stream';
import { TextDecoder } from 'node:util';
import { createGunzip } from 'node:zlib';
import { Failure, messageOf } from '../../../definitions/failure';
import { paced } from '../../bulk/paced';
import { REQUESTS_IN_FLIGHT } from '../concurrently';
import { isGzip } from '../file-names';
import type { ByteRange } from '../storage/storage';
import type { PiecesRequest, ReadContext, SourceFile } from './format-reader';

export const SET_ENCODING =
  'Set "encoding" to the one that the file was saved in, such as gbk, windows-1252 or utf-16le.';

const SMALL_FILE_BYTES = 1024 * 1024;

type Flow = Pick<PiecesRequest, 'signal'> & Partial<Pick<PiecesRequest, 'pace'>>;

/** Whether offsets in a file's text are offsets in the file, so that it can be read from the middle. */
export function isSeekable(context: ReadContext, file: SourceFile): boolean {
  return !isGzip(file.path) && decoderFor(context, file).encoding === 'utf-8';
}

/** A file's text as UTF-8 from `start` on. Only a seekable file stops at `end`. */
export function openText(context: ReadContext, file: SourceFile, range: ByteRange, flow: Flow): AsyncIterable<Buffer> {
  if (isSeekable(context, file)) {
    return paced(context.storage.read(file, range, flow.signal), flow);
  }
  const place = context.place(file.path);
  const stored = paced(context.storage.read(file, { start: 0, end: file.size }, flow.signal), flow);
  const bytes = isGzip(file.path) ? gunzip(stored, place) : stored;
  const decoder = decoderFor(context, file);
  return skip(decoder.encoding === 'utf-8' ? bytes : decode(bytes, decoder, place), range.start);
}

/** Yields each file's text in turn, while the small files that follow are already being fetched. */
export async function* openTexts<File extends SourceFile & ByteRange>(
  context: ReadContext,
  files: readonly File[],
  flow: Flow,
): AsyncIterable<{ file: File; index: number; text: AsyncIterable<Buffer> }> {
  const open = (file: File): AsyncIterable<Buffer> => {
    const text = openText(context, file, file, flow);
    return file.size <= SMALL_FILE_BYTES && isSeekable(context, file) ? fetchedEarly(text) : text;
  };
  const opened = files.slice(0, REQUESTS_IN_FLIGHT).map(open);
  for (const [index, file] of files.entries()) {
    yield { file, index, text: opened.shift() as AsyncIterable<Buffer> };
    opened.push(...files.slice(index + REQUESTS_IN_FLIGHT, index + REQUESTS_IN_FLIGHT + 1).map(open));
  }
}

function fetchedEarly(text: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
  const chunks = take(text, Number.POSITIVE_INFINITY);
  // The failure is thrown to whoever reads the text, if anyone does.
  chunks.catch(() => undefined);
  return (async function* (): AsyncIterable<Buffer> {
    yield await chunks;
  })();
}

/** The first `bytes` of a stream, or all of a shorter one. */
export async function take(chunks: AsyncIterable<Buffer>, bytes: number): Promise<Buffer> {
  const taken: Buffer[] = [];
  let length = 0;
  for await (const chunk of chunks) {
    taken.push(chunk);
    length += chunk.length;
    if (length >= bytes) {
      break;
    }
  }
  return Buffer.concat(taken, Math.min(length, bytes));
}

function decoderFor({ reader, place }: ReadContext, file: SourceFile): TextDecoder {
  try {
    return new TextDecoder(reader.encoding ?? 'utf-8', { fatal: true });
  } catch {
    throw new Failure(
      'permanent',
      `${place(file.path)}: the encoding "${reader.encoding}" is unknown. ${SET_ENCODING}`,
    );
  }
}

async function* gunzip(chunks: AsyncIterable<Buffer>, place: string): AsyncIterable<Buffer> {
  try {
    const source = Readable.from(chunks, { objectMode: false });
    yield* pipeline(source, createGunzip({ chunkSize: 256 * 1024 }), () => undefined);
  } catch (error) {
    const damaged = String((error as NodeJS.ErrnoException).code).startsWith('Z_');
    throw damaged ? new Failure('permanent', `${place} is not a whole gzip file: ${messageOf(error)}.`) : error;
  }
}

async function* decode(chunks: AsyncIterable<Buffer>, decoder: TextDecoder, place: string): AsyncIterable<Buffer> {
  const convert = (chunk?: Buffer): Buffer => {
    try {
      return Buffer.from(decoder.decode(chunk, { stream: chunk !== undefined }));
    } catch {
      throw new Failure('permanent', `${place} is not valid ${decoder.encoding}. ${SET_ENCODING}`);
    }
  };
  for await (const chunk of chunks) {
    yield convert(chunk);
  }
  yield convert();
}

async function* skip(chunks: AsyncIterable<Buffer>, bytes: number): AsyncIterable<Buffer> {
  let left = bytes;
  for await (const chunk of chunks) {
    yield chunk.subarray(left);
    left = Math.max(0, left - chunk.length);
  }
}
