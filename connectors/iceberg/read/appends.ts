import { Failure } from '../../../definitions/failure';
import type { Position } from '../../contract';
import { mapConcurrently } from '../../files/concurrently';
import { DATA, type Manifest } from '../format/manifests';
import type { Snapshot } from '../format/metadata';
import type { Table } from '../table';

export interface Increment {
  readonly reached: Position;
  /** The manifests that have added files since the position. Absent where the whole table is new. */
  readonly appends: readonly Manifest[] | undefined;
}

/** The position of a table that has had no commit yet. */
const NO_SNAPSHOT = 'none';

const RESET =
  '"penstock cursor TASK --reset" loads the whole table again, so empty the target first unless the task upserts';

export async function incrementOf(table: Table, position: Position | undefined): Promise<Increment> {
  const uuid = table.metadata['table-uuid'];
  const reached = { text: table.snapshot?.['snapshot-id'] ?? NO_SNAPSHOT, detail: { uuid } };
  if (!position || position.text === NO_SNAPSHOT) {
    return { reached, appends: undefined };
  }
  if (((position.detail as { uuid?: string } | undefined)?.uuid ?? uuid) !== uuid) {
    throw refusal(table, `it has been made anew since snapshot ${position.text} was loaded`);
  }
  const snapshots = snapshotsAfter(table, position.text).filter(({ summary }) => summary?.operation !== 'replace');
  const written = await mapConcurrently(snapshots, async (snapshot) =>
    (await table.manifestList(snapshot)).filter(({ added_snapshot_id: id }) => `${id}` === snapshot['snapshot-id']),
  );
  const last = snapshots.findLastIndex((snapshot, index) => !onlyAdds(table, snapshot, written[index] ?? []));
  if (last >= 0) {
    const { 'snapshot-id': id, summary } = snapshots[last] as Snapshot;
    const others = last > 0 ? ` and the ${last} before it` : '';
    throw refusal(
      table,
      `snapshot ${id} (${summary?.operation ?? 'no operation'}) has changed or deleted rows since snapshot ${position.text} was loaded`,
      `"--set ${id}" goes on without the rows of that commit${others}`,
    );
  }
  return { reached, appends: written.flat().filter((each) => each.content === DATA && each.added_files_count !== 0) };
}

/** The oldest first. The snapshot itself may have expired, as long as its child still names it. */
function snapshotsAfter(table: Table, id: string): Snapshot[] {
  const byId = new Map(table.metadata.snapshots?.map((snapshot) => [snapshot['snapshot-id'], snapshot]));
  const later: Snapshot[] = [];
  for (let next = table.snapshot?.['snapshot-id']; next !== id;) {
    const snapshot = byId.get(next ?? '');
    if (!snapshot) {
      const cause = byId.has(id)
        ? `snapshot ${id} no longer leads to its current one: it was rolled back, or snapshots in between have expired`
        : `it has no snapshot ${id}, which may have expired, so what has come since is unknown`;
      throw refusal(
        table,
        cause,
        '"--set SNAPSHOT_ID" goes on after a snapshot of its history whose rows the target has',
      );
    }
    later.push(snapshot);
    next = snapshot['parent-snapshot-id'];
  }
  return later.reverse();
}

/** An overwrite of a partition that had no rows is as good as an append. */
function onlyAdds({ metadata }: Table, snapshot: Snapshot, manifests: readonly Manifest[]): boolean {
  const { summary = {} } = snapshot;
  if (manifests.some((each) => (each.content === DATA ? each.deleted_files_count : each.added_files_count))) {
    return false;
  }
  if (summary.operation === 'append') {
    return true;
  }
  // A writer may drop a whole manifest without a word, which only the totals show.
  const parent = metadata.snapshots?.find((each) => each['snapshot-id'] === snapshot['parent-snapshot-id']);
  const before = Number(parent?.summary?.['total-data-files']);
  return before + Number(summary['added-data-files'] ?? 0) === Number(summary['total-data-files']);
}

function refusal({ label }: Table, cause: string, skipping?: string): Failure {
  const ways = skipping ? `${RESET}; ${skipping}` : RESET;
  return new Failure('permanent', `${label}: ${cause}. Check the table's history. ${ways}.`);
}
