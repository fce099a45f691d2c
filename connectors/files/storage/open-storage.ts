import { resolve } from 'node:path';
import type { DataSource } from '../../contract';
import { bucketSettings, folderSettings } from '../spec';
import { LocalStorage } from './local-storage';
import type { Storage } from './storage';

/** Opens no connection. The AWS SDK is slow to load, so only a bucket loads it. */
export async function openStorage({ name, type, settings, workspace }: DataSource): Promise<Storage> {
  if (type === 'file') {
    return new LocalStorage(name, resolve(workspace, folderSettings.strip().parse(settings).path));
  }
  const { S3Storage } = await import('./s3-storage');
  return new S3Storage(name, bucketSettings.strip().parse(settings));
}
