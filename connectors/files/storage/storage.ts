export interface StoredFile {
  readonly path: string;
  readonly size: number;
  /** Changes whenever the content does. */
  readonly version: string;
}

export interface ListedFile extends StoredFile {
  /** When the file got its name, or on HDFS its content, in milliseconds since the epoch. */
  readonly arrived: number;
  /** When its content last changed. An object has no such time: it appears whole, and its version tells its content. */
  readonly written?: number | undefined;
  /** Whether it is a link that leads out of the root, which cannot be read. */
  readonly outside?: boolean;
}

/** From `start` up to, and without, `end`. */
export interface ByteRange {
  readonly start: number;
  readonly end: number;
}

/** A local folder, a bucket or HDFS. Paths are relative to its root, use `/`, and come from `resolve`; the root is `''`. */
export interface Storage {
  /** Turns a task's path into a path of this storage, or fails if it leaves the root. */
  resolve(path: string): string;
  /** The same for every data source that reaches this path. Holds no secret. */
  identify(path: string): Promise<string>;
  /** Gives nothing for a folder. */
  stat(path: string): Promise<ListedFile | undefined>;
  /** A bucket has a folder while any key starts with it. */
  hasFolder(path: string): Promise<boolean>;
  /** The files at most `depth` levels below a folder, sorted, without those in hidden folders. */
  list(folder: string, depth?: number): Promise<ListedFile[]>;
  /** Fails with `startOver`, at the latest after the last chunk, unless the file still has its version. */
  read(file: StoredFile, range: ByteRange, signal?: AbortSignal): AsyncIterable<Buffer>;
  /** Durably stores a local file, which may be used up. */
  upload(path: string, localFile: string, signal: AbortSignal): Promise<void>;
  write(path: string, text: string | Buffer): Promise<void>;
  /** Makes `to` appear whole. Does nothing, and gives false, if `from` is gone. */
  copy(from: string, to: string): Promise<boolean>;
  /** As `copy`, and removes `from`. */
  move(from: string, to: string): Promise<boolean>;
  /** A missing file is no error. */
  remove(paths: readonly string[]): Promise<void>;
  /** Removes a folder, and then its parents below `keep`, while they are empty. */
  prune(folder: string, keep: string): Promise<void>;
}
