import type { Json } from '../../../definitions/json';
import type { Spool } from '../../bulk/spool';
import type { SourceColumn } from '../../columns';
import type { SourceSchema } from '../../contract';
import type { Position, Scanner } from './framer';
import type { MalformedRows } from './malformed-rows';
import type { RecordFile, RecordRules } from './record-file';

/** The start of a file's text, without its byte order mark. */
export interface Head {
  readonly path: string;
  readonly bytes: Buffer;
  readonly offset: number;
  /** Whether the text ends here. */
  readonly whole: boolean;
}

export interface Opening<Layout> {
  readonly layout: Layout;
  /** Of the first row of data. */
  readonly position: Position;
  readonly notes?: readonly string[];
}

/** Spooled records as SQL. */
export interface Rows {
  /** What follows FROM. It has the column `origin`. */
  readonly from: string;
  /** One text expression for each column that was asked for. */
  readonly values: readonly string[];
}

/** Learns the columns from all rows, one batch after the other. */
export interface ColumnSurvey<Layout> {
  /** Whether it needs to see the rows at all. */
  readonly needsRows: boolean;
  observe(records: RecordFile, layout: Layout, spool: Spool): Promise<void>;
  /** A scanner that passes over records from which it has nothing more to learn. */
  known?(layout: Layout): Scanner | undefined;
  columns(): SourceColumn[];
}

/** What CSV and JSON Lines do not share. */
export interface TextFormat<Layout extends Json> {
  /** Gives nothing where the head shows no row. */
  open(head: Head): Opening<Layout> | undefined;
  /** A new scanner for one stream. */
  scanner(layout: Layout): Scanner;
  /** Whether scanning can start at any record. */
  isCuttable(layout: Layout): boolean;
  /** Set where a database can read the records as they are. */
  piping?(layout: Layout): SourceSchema['piping'];
  rules(layout: Layout): RecordRules;
  survey(files: readonly { path: string; layout: Layout }[], inferTypes: boolean): ColumnSurvey<Layout>;
  /** Leaves out the records that only DuckDB can find malformed, and adds them to `malformed`. */
  rows(
    records: RecordFile,
    layout: Layout,
    names: readonly string[],
    spool: Spool,
    malformed: MalformedRows,
  ): Promise<Rows>;
}
