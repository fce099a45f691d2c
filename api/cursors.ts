import { z } from 'zod';
import { messageOf } from '../definitions/failure';
import { InputError, unlessInputError } from '../definitions/problems';
import { suggest } from '../definitions/suggest';
import type { Runtime } from '../engine/runtime';
import { dropStream } from '../engine/sync/changes/drop';
import { changeLogOf, readerOf } from '../engine/sync/changes/stream';
import { resetCursor, setCursor } from '../engine/sync/edit';
import type { CursorKind, CursorSummary } from '../store/cursors';
import type { Stream } from '../store/streams';
import { Catalog } from './catalog';
import { RequestError, type Services } from './services';

export interface CursorView {
  readonly id: string;
  readonly task: string;
  readonly source: string;
  readonly target: string;
  readonly kind: CursorKind;
  /** Null before the first row or file is loaded. */
  readonly value: string | null;
  readonly paused: boolean;
  /** How long ago the source was as the target is known to be now. */
  readonly lagSeconds: number | null;
  /** Of change capture: the slot's name, the log after the position, and the WAL that the slot keeps. */
  readonly stream: string | null;
  readonly behindBytes: number | null;
  readonly retainedBytes: number | null;
  /** Why the source could not be asked for those. */
  readonly error: string | null;
}

export const resetSchema = z.strictObject({
  table: z
    .string()
    .min(1)
    .nullish()
    .describe("A source table's name, or a cursor's id. Default: every table of the task"),
});

export const setSchema = resetSchema.extend({
  value: z.union([z.string().min(1).max(200), z.int()]).describe('The last value or position that counts as loaded'),
});

type Measures = Pick<CursorView, 'stream' | 'behindBytes' | 'retainedBytes' | 'error'>;

const UNMEASURED: Measures = { stream: null, behindBytes: null, retainedBytes: null, error: null };
const EDIT_MILLIS = 60_000;

/** Of one task, which may have been deleted, or of all. */
export async function listCursors(services: Services, task?: string): Promise<CursorView[]> {
  const { runtime } = services;
  const streams = new Map((await runtime.store.streams.list({ task })).map((stream) => [stream.id, stream]));
  const measured = new Map<string, Measures>();
  const views: CursorView[] = [];
  for (const cursor of await cursorsOf(services, task)) {
    const { id, source, target, kind, position, currentAt } = cursor;
    const stream = streams.get(cursor.streamId ?? '');
    const place = `${stream?.id} ${position}`;
    const measures = stream ? (measured.get(place) ?? (await measure(runtime, stream, position))) : UNMEASURED;
    measured.set(place, measures);
    if (position !== null || currentAt !== null || stream) {
      const lagSeconds = currentAt === null ? null : Math.max(0, Date.now() - currentAt) / 1000;
      const paused = await runtime.store.pauses.has(cursor.task);
      views.push({ id, task: cursor.task, source, target, kind, value: position, paused, lagSeconds, ...measures });
    }
  }
  return views;
}

export async function moveCursor(
  services: Services,
  task: string,
  { table, value }: z.infer<typeof setSchema>,
): Promise<CursorView[]> {
  const [cursor, ...others] = await chosen(services, task, table);
  if (
    others.length > 0 &&
    [cursor, ...others].some((each) => each?.streamId === null || each?.streamId !== cursor?.streamId)
  ) {
    const names = [cursor, ...others].slice(0, 10).map((each) => `${each?.source} (${each?.id})`);
    throw new InputError(
      `"${task}" has ${others.length + 1} cursors. Name the table or the id of one: ${names.join(', ')}`,
    );
  }
  for (const { id } of cursor ? [cursor, ...others] : []) {
    await setCursor(services.runtime, id, String(value), AbortSignal.timeout(EDIT_MILLIS));
  }
  return listCursors(services, task);
}

/** Resetting all tables of a task that is not running also frees what their database keeps for it. */
export async function resetCursors(
  services: Services,
  task: string,
  { table }: z.infer<typeof resetSchema>,
): Promise<CursorView[]> {
  const { runtime } = services;
  const signal = AbortSignal.timeout(EDIT_MILLIS);
  for (const { id } of await chosen(services, task, table)) {
    await resetCursor(runtime, id, signal);
  }
  for (const stream of table ? [] : await runtime.store.streams.list({ task })) {
    await ((await readerOf(runtime, stream)) || dropStream(runtime, stream, signal));
  }
  return listCursors(services, task);
}

/** Gives whether the task had any. */
export async function dropStreamsOf({ runtime }: Services, task: string): Promise<boolean> {
  const streams = await runtime.store.streams.list({ task });
  for (const stream of streams) {
    await dropStream(runtime, stream, AbortSignal.timeout(EDIT_MILLIS));
  }
  return streams.length > 0;
}

/** Its continuous runs stay, and load nothing until it is unpaused. */
export async function setTaskPaused(
  { runtime }: Services,
  name: string,
  paused: boolean,
): Promise<{ name: string; paused: boolean }> {
  await new Catalog(runtime).get('task', name);
  await runtime.store.pauses.set(name, paused);
  return { name, paused };
}

async function cursorsOf({ runtime }: Services, task: string | undefined): Promise<CursorSummary[]> {
  const cursors = task?.includes('\0') ? [] : await runtime.store.cursors.list({ task });
  if (task !== undefined && cursors.length === 0) {
    await new Catalog(runtime).get('task', task).catch(unlessInputError);
  }
  return cursors;
}

async function chosen(services: Services, task: string, table: string | null | undefined): Promise<CursorSummary[]> {
  const cursors = await cursorsOf(services, task);
  const named = (fold: (text: string) => string): CursorSummary[] =>
    cursors.filter(({ id, source }) => !table || id === table || fold(`.${source}`).endsWith(fold(`.${table}`)));
  const found = [named(String), named((text) => text.toLowerCase())].find((each) => each.length > 0);
  if (!found) {
    const hint = table
      ? ` on "${table}".${suggest(
          table,
          cursors.map(({ source }) => source.split('.').at(-1) ?? ''),
        )}`
      : '';
    throw new RequestError(404, `"${task}" has no cursor${hint || ' yet. Its first run makes one'}`);
  }
  return found;
}

async function measure(runtime: Runtime, stream: Stream, position: string | null): Promise<Measures> {
  const known = { ...UNMEASURED, stream: stream.name };
  try {
    return { ...known, ...(await (await changeLogOf(runtime, stream)).measure(position ?? '')) };
  } catch (error) {
    return { ...known, error: runtime.redact(messageOf(error)) };
  }
}
