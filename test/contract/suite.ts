/**
 * What every connector must do. A new one joins with a `Driver` in `drivers/`, and a test file of one call:
 *
 *     connectorContract(myDriver);
 *
 * The driver reaches the system with a client that shares no code with the connector, so that two faults cannot cancel
 * out. The suite runs the engine's own steps in this process, on a real store.
 */
import type { WriteMode } from '../../definitions/task';
import { useBench } from './bench';
import { protocolContract } from './protocol';
import { valuesContract } from './values';

/** Each value as PostgreSQL prints it, or null. */
export type Row = (string | null)[];

export interface Driver {
  /** The entry in penstock.yaml. */
  readonly dataSource: object;
  /** The file data sources that it names. */
  readonly storages?: object;
  /** The parameters of a reader or a writer that name a table. */
  address(table: string): object;
  /** Makes a table of `id`, a 64-bit key, and the text `note`. It can be split after each hundred rows. */
  write(table: string, rows: Row[]): Promise<void>;
  /** In any order. A missing table has no rows. */
  read(table: string): Promise<Row[]>;
  /** Whatever is there only for the sake of a load. */
  leftovers(): Promise<unknown[]>;
  destroyStaging(): Promise<void>;
}

export interface Subject {
  readonly writeModes: readonly WriteMode[];
  /** Whether rows from its own system go through `stagePipe`, so that only those from another reach `stage`. */
  readonly pipes?: boolean;
  /** Makes an empty database, bucket or folder. */
  open(scratchFolder: string): Promise<Driver>;
}

export function connectorContract(subject: Subject) {
  const bench = useBench(subject);
  describe('values', () => valuesContract(bench));
  describe.each(subject.writeModes)('%s', (writeMode) => protocolContract(bench, writeMode, 'its own system'));
  if (subject.pipes) {
    describe('without the byte pipe', () => protocolContract(bench, subject.writeModes[0], 'CSV files'));
  }
}

/** For a further format of a connector that has passed the whole contract. */
export function formatContract(subject: Subject) {
  valuesContract(useBench(subject));
}
