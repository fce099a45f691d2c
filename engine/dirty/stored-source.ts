import { appendFile } from 'node:fs/promises';
import { DateTime } from 'luxon';
import { literal } from '../../connectors/bulk/sql';
import type { ReadPlan, Source } from '../../connectors/contract';
import { LIMITS } from '../../definitions/limits';
import type { RecordShape, StoredDirtyRow } from '../../store/dirty-rows';
import type { Run } from '../../store/runs';
import type { Store } from '../../store/store';

type Texts = Readonly<Record<string, string | null>>;

export async function planStoredRows(): Promise<ReadPlan> {
  return { splits: [{ label: 'dirty rows', bytes: 0, detail: null }], shared: null, stable: true, splitBy: 'load' };
}

/** A load's dirty rows as a source: their records of one shape, or without a shape, one row of a report for each. */
export function storedRowsSource(store: Store, key: string, shape: RecordShape | undefined): Pick<Source, 'read'> {
  return {
    async read({ columns }, spool) {
      const file = spool.file('dirty-rows.jsonl');
      const run = await store.runs.get((await store.loads.get(key)).runId);
      let rows = 0;
      for await (const page of store.dirtyRows.ofLoad(key, shape)) {
        const lines = page.map((row) => {
          const texts = shape ? (row.record as Texts) : reportRow(run, row);
          return `${JSON.stringify({ texts: columns.map(({ name }) => texts[name] ?? null), origin: row.origin })}\n`;
        });
        await appendFile(file, lines.join(''));
        rows += page.length;
      }
      const list = columns.map((_column, index) => `texts[${index + 1}] AS c${index}`);
      const query = `SELECT ${list.join(', ')}, origin FROM read_ndjson(${literal(file)}, hive_partitioning = false,
        maximum_object_size = ${LIMITS.rowBytes}, columns = {texts: 'VARCHAR[]', origin: 'VARCHAR'})`;
      return { rows, query, asText: true };
    },
  };
}

function reportRow(run: Run, { node, record, category, message, column, origin }: StoredDirtyRow): Texts {
  const flow = `${run.name}:${node}`;
  return {
    execid: run.id,
    run_number: String(run.number),
    flow_job: flow,
    flow_node: flow,
    time: DateTime.fromMillis(run.createdAt, { zone: run.inputs.timezone }).toFormat('yyyy-MM-dd HH:mm:ss'),
    record: JSON.stringify(record),
    category,
    msg: [origin, column && `column "${column}"`, message].filter(Boolean).join(': '),
  };
}
