import { setMaxListeners } from 'node:events';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  CopyObjectCommand,
  GetObjectCommand,
  HeadObjectCommand,
  ListObjectsV2Command,
  PutObjectCommand,
  paginateListObjectsV2,
  type S3Client,
  S3ServiceException,
} from '@aws-sdk/client-s3';
import { Failure, messageOf } from '../../../definitions/failure';
import { inBatches } from '../concurrently';
import { byPath, changedSincePlanning, foldersBetween, isHiddenFolder, leavesRoot, normalizePath } from './paths';
import { type BucketSettings, clientFor, deleteObjects, endpointOf } from './s3-client';
import type { ByteRange, ListedFile, Storage, StoredFile } from './storage';

const KEYS_PER_DELETE = 1000;
const UPLOAD_ATTEMPTS = 3;
const TRANSIENT_ERRORS = ['RequestTimeout', 'SlowDown', 'IncompleteBody', 'OperationAborted', 'InternalError'];

export class S3Storage implements Storage {
  readonly #name: string;
  readonly #bucket: string;
  readonly #host: string;
  readonly #client: S3Client;

  constructor(name: string, settings: BucketSettings) {
    const endpoint = endpointOf(name, settings);
    this.#name = name;
    this.#bucket = settings.bucket;
    this.#host = endpoint?.host ?? 'amazonaws.com';
    this.#client = clientFor(settings, endpoint);
  }

  resolve(path: string): string {
    const [, bucket = this.#bucket, key = path] = /^(?:s3a?|tos):\/\/([^/]*)(.*)$/s.exec(path) ?? [];
    if (bucket !== this.#bucket) {
      throw leavesRoot(this.#name, path);
    }
    return normalizePath(this.#name, key);
  }

  async identify(path: string): Promise<string> {
    return `s3://${this.#host}/${this.#bucket}/${path}`;
  }

  async stat(path: string): Promise<ListedFile | undefined> {
    if (path === '') {
      return undefined;
    }
    try {
      const head = await this.#client.send(new HeadObjectCommand({ Bucket: this.#bucket, Key: path }));
      return { path, size: head.ContentLength ?? 0, version: head.ETag ?? '', arrived: Number(head.LastModified) };
    } catch (error) {
      if (statusOf(error) === 404) {
        return undefined;
      }
      if (statusOf(error) !== undefined) {
        // An answer to HEAD has no body, so only another request can tell the cause.
        await this.list(path, 1);
      }
      throw this.#explain(path, error);
    }
  }

  async hasFolder(path: string): Promise<boolean> {
    const request = new ListObjectsV2Command({ Bucket: this.#bucket, Prefix: path && `${path}/`, MaxKeys: 1 });
    const { Contents = [] } = await this.#client.send(request).catch((error: unknown) => {
      throw this.#explain(path, error);
    });
    return path === '' || Contents.length > 0;
  }

  async list(folder: string, depth = Number.POSITIVE_INFINITY): Promise<ListedFile[]> {
    const files: ListedFile[] = [];
    const request = { Bucket: this.#bucket, Prefix: folder && `${folder}/`, Delimiter: depth === 1 ? '/' : undefined };
    try {
      for await (const page of paginateListObjectsV2({ client: this.#client }, request)) {
        for (const { Key: path = '', Size: size = 0, ETag: version = '', LastModified } of page.Contents ?? []) {
          const folders = foldersBetween(folder, path);
          if (!path.endsWith('/') && folders.length < depth && !folders.some(isHiddenFolder)) {
            files.push({ path, size, version, arrived: Number(LastModified) });
          }
        }
      }
    } catch (error) {
      throw this.#explain(folder, error);
    }
    return files.sort(byPath);
  }

  async *read(file: StoredFile, { start, end }: ByteRange, signal?: AbortSignal): AsyncIterable<Buffer> {
    if (start >= end) {
      return;
    }
    const request = { Bucket: this.#bucket, Key: file.path, IfMatch: file.version, Range: `bytes=${start}-${end - 1}` };
    let received = 0;
    try {
      const { Body } = await this.#client.send(new GetObjectCommand(request), stoppedBy(signal));
      for await (const chunk of Body as Readable as AsyncIterable<Buffer>) {
        received += chunk.length;
        yield chunk;
      }
    } catch (error) {
      signal?.throwIfAborted();
      const changed = [404, 412, 416].includes(statusOf(error) ?? 0);
      throw changed ? changedSincePlanning(this.#name, file.path) : this.#explain(file.path, error);
    }
    if (received !== end - start) {
      throw new Failure('transient', `${this.#name}:${file.path}: got ${received} of ${end - start} bytes.`);
    }
  }

  /** The SDK cannot retry a stream, so each attempt opens the file again. */
  async upload(path: string, localFile: string, signal: AbortSignal): Promise<void> {
    const { size } = await stat(localFile);
    for (let attempt = 1; ; attempt++) {
      const body = createReadStream(localFile, { highWaterMark: 1024 * 1024 });
      try {
        const command = new PutObjectCommand({ Bucket: this.#bucket, Key: path, Body: body, ContentLength: size });
        await this.#client.send(command, stoppedBy(signal));
        return;
      } catch (error) {
        signal.throwIfAborted();
        const failure = this.#explain(path, error);
        if (failure.kind !== 'transient' || attempt === UPLOAD_ATTEMPTS) {
          throw failure;
        }
      } finally {
        body.destroy();
      }
      await sleep(200 * attempt);
    }
  }

  async write(path: string, text: string | Buffer): Promise<void> {
    try {
      await this.#client.send(new PutObjectCommand({ Bucket: this.#bucket, Key: path, Body: text }));
    } catch (error) {
      throw this.#explain(path, error);
    }
  }

  async copy(from: string, to: string): Promise<boolean> {
    const source = [this.#bucket, ...from.split('/')].map(encodeURIComponent).join('/');
    try {
      await this.#client.send(new CopyObjectCommand({ Bucket: this.#bucket, Key: to, CopySource: source }));
      return true;
    } catch (error) {
      if (error instanceof S3ServiceException && error.name === 'NoSuchKey') {
        return false;
      }
      throw this.#explain(to, error);
    }
  }

  async move(from: string, to: string): Promise<boolean> {
    const copied = await this.copy(from, to);
    await this.remove([from]);
    return copied;
  }

  async remove(paths: readonly string[]): Promise<void> {
    for (const keys of inBatches(paths, KEYS_PER_DELETE)) {
      const { Errors = [] } = await this.#client.send(deleteObjects(this.#bucket, keys)).catch((error: unknown) => {
        throw this.#explain(keys[0] ?? '', error);
      });
      const refusal = Errors.find(({ Code }) => Code !== 'NoSuchKey');
      if (refusal) {
        const kind = refusal.Code === 'AccessDenied' ? 'permanent' : 'transient';
        throw new Failure(kind, `${this.#name}:${refusal.Key} cannot be deleted: ${refusal.Code}.`);
      }
    }
  }

  async prune(): Promise<void> {}

  /** The SDK's error is not kept as the cause, since it can quote the access key and the signed request. */
  #explain(path: string, error: unknown): Failure {
    const place = `${this.#name}:${path} (bucket "${this.#bucket}" at ${this.#host})`;
    const status = statusOf(error);
    if (!(error instanceof S3ServiceException) || status === undefined) {
      return new Failure('transient', `${place}: ${messageOf(error)}`);
    }
    const cause = `${place}: ${error.name}, HTTP ${status}: ${error.message.replace(/\.?$/, '.')}`;
    if (status >= 500 || status === 408 || status === 429 || status === 200 || TRANSIENT_ERRORS.includes(error.name)) {
      return new Failure('transient', cause);
    }
    const settings = status === 403 ? 'accessKeyId, secretAccessKey and their rights' : 'bucket, endpoint and region';
    return new Failure('permanent', `${cause} Check the data source's ${settings}.`);
  }
}

/** Each request in flight listens to the signal, and Node warns of a leak past ten. */
function stoppedBy(signal: AbortSignal | undefined): { abortSignal?: AbortSignal } {
  if (signal) {
    setMaxListeners(0, signal);
  }
  return { abortSignal: signal };
}

function statusOf(error: unknown): number | undefined {
  return error instanceof S3ServiceException ? error.$metadata.httpStatusCode : undefined;
}
