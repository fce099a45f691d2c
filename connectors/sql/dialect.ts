import type { TargetColumn } from '../columns';
import type { Attempt } from '../contract';
import type { SqlSession } from './session';
import type { TableName } from './words';

/** A table or a view. */
export interface Table {
  /** The number by which the catalog knows it, where it has one. */
  readonly oid?: number;
  readonly columns: readonly TargetColumn[];
  readonly primaryKey: readonly string[];
  /** The keys of plain unique indexes, the primary one first. */
  readonly uniqueKeys: readonly { readonly columns: readonly string[] }[];
}

/**
 * What both reading and writing ask of a database.
 *
 * A frozen worker keeps its transaction and its locks for as long as it likes. So every transaction carries the name
 * of its attempt, and a retry ends the sessions of the attempts before it.
 */
export interface Dialect<Session extends SqlSession, Described extends Table = Table> {
  describeTable(session: Session, table: TableName): Promise<Described | undefined>;
  /** Ends the earlier attempts at this step, and begins a transaction under the name of this one. */
  beginAttempt(session: Session, attempt: Attempt, step: Step): Promise<void>;
  /** Ends the other sessions of this load that are at one kind of step, or at any. */
  endSessions(session: Session, key: string, kind?: StepKind): Promise<void>;
}

export const STEP_KINDS = ['hold', 'read', 'stage', 'publish', 'sql'] as const;

export type StepKind = (typeof STEP_KINDS)[number];

/** With the index of its split, if it has one. */
export type Step = StepKind | `${StepKind} ${number}`;

/** At most 64 characters. */
export function attemptName({ key, attempt }: Pick<Attempt, 'key' | 'attempt'>, step: Step): string {
  return `penstock ${key} ${step} #${attempt}`;
}
