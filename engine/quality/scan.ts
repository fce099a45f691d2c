import { readJsonPages } from '../../connectors/bulk/json-pages';
import { literal } from '../../connectors/bulk/sql';
import { Failure } from '../../definitions/failure';
import type { Table } from '../../definitions/processing/transforms';
import { suggest } from '../../definitions/suggest';
import { namesOf } from '../mapping/names';
import { openTable } from '../reading/table';
import type { Runtime } from '../runtime';
import { textOf } from '../values/canonical-text';
import { type Detector, detectorsOf } from './detectors';
import { inspect, type Occasion } from './inspect';
import { withRows } from './sides';

export interface ScanTerms {
  readonly rows: number;
  /** The least share of a column's values, NULL and blank ones aside, that a rule must recognise. */
  readonly matchRate: number;
  /** Default: all that can recognise values. */
  readonly rules?: readonly string[] | undefined;
}

/** It holds no value of the table. */
export interface ScanReport {
  readonly source: string;
  readonly rows: number;
  readonly findings: readonly {
    readonly column: string;
    readonly rule: string;
    readonly matchRate: number;
    readonly values: number;
  }[];
  /** For a task's `masking`. */
  readonly masking: readonly { readonly column: string; readonly rule: string }[];
  readonly notes: readonly string[];
}

const SCANNED_KINDS = ['text', 'integer', 'decimal', 'numeric', 'other'];
const MOST_CHARACTERS = 320;

/** Looks for sensitive columns in the first rows of a table. */
export function scanTable(runtime: Runtime, given: Table, terms: ScanTerms, occasion: Occasion): Promise<ScanReport> {
  const settings = runtime.folder.settings();
  const detectors = chosen(detectorsOf(settings), terms.rules);
  return inspect(runtime, [given], occasion, async (inspection) => {
    // A source that speaks SQL stops by itself. Any other is read split by split, until there are enough.
    const limit = (await runtime.endpoint(given)).capabilities.expressions === 'sql' ? terms.rows : undefined;
    const asRead = { ...given, limit, skipCleansing: Object.keys(settings.cleansingRules) };
    const table = await openTable(runtime, asRead, { ...occasion, inferTypes: false });
    const names = namesOf(table.processed.columns.filter(({ type }) => SCANNED_KINDS.includes(type.kind)));
    const tallies = names.map((column) => ({ column, values: 0, matches: detectors.map(() => 0) }));
    let rows = 0;
    await withRows(
      { ...inspection, streams: 1 },
      table,
      names,
      (each) =>
        each(
          async ({ query, columns }, spool) => {
            const texts = columns.map(
              (column, index) => `trim(left(${textOf({ ...column, sql: `c${index}` })}, ${MOST_CHARACTERS}))`,
            );
            const file = spool.file('sample.jsonl');
            await spool.query(
              `COPY (SELECT [${texts}] AS texts FROM (${query}) LIMIT ${terms.rows - rows}) TO ${literal(file)} (FORMAT json)`,
            );
            for await (const page of readJsonPages<{ texts: (string | null)[] }>(file)) {
              rows += page.length;
              for (const [index, tally] of tallies.entries()) {
                const values = page.flatMap((row) => row.texts[index] || []);
                tally.values += values.length;
                tally.matches = detectors.map(
                  ([, detects], place) =>
                    (tally.matches[place] ?? 0) + values.filter((value) => detects(value, tally.column)).length,
                );
              }
            }
          },
          () => rows < terms.rows,
        ),
      (request) => table.plan(table.reading(names).transform, { ...request, secret: names }),
    );
    const findings = tallies.flatMap(({ column, values, matches }) => {
      const most = Math.max(0, ...matches);
      const [rule = ''] = detectors[matches.indexOf(most)] ?? [];
      return most > 0 && most / values >= terms.matchRate ? { column, rule, matchRate: most / values, values } : [];
    });
    const masking = findings.map(({ column, rule }) => ({ column, rule }));
    return { source: table.side.label, rows, findings, masking, notes: [...inspection.notes] };
  });
}

function chosen(all: ReadonlyMap<string, Detector>, rules: readonly string[] | undefined): [string, Detector][] {
  const unknown = rules?.find((rule) => !all.has(rule));
  if (unknown !== undefined) {
    const known = [...all.keys()];
    throw new Failure(
      'permanent',
      `no rule "${unknown}" can recognise values.${suggest(unknown, known) || ` These can: ${known.join(', ')}`}`,
    );
  }
  return [...all].filter(([name]) => rules?.includes(name) ?? true);
}
