import { type FailureKind, messageOf } from '../../definitions/failure';
import type { DirtyCategory } from '../contract';
import { SqlFailure } from '../sql/failure';

/** The server's error numbers that the connector acts on. */
export const ER = {
  accessDenied: 1045,
  noSuchDatabase: 1049,
  duplicateColumn: 1060,
  duplicateKey: 1062,
  syntax: 1064,
  columnTooLong: 1074,
  noSuchThread: 1094,
  rowTooLarge: 1118,
  tableDenied: 1142,
  columnDenied: 1143,
  noSuchTable: 1146,
  packetTooLarge: 1153,
  needsPrivilege: 1227,
  logUnreadable: 1236,
  unknownTimeZone: 1298,
  xaFailed: 1401,
  noParentRow: 1452,
  needsPrimaryKey: 3750,
} as const;

/** Too many connections, a server that is stopping, a lost or killed connection, a lock timeout or a deadlock. */
const TRANSIENT = [1040, 1053, 1152, 1158, 1159, 1160, 1161, 1203, 1205, 1213, 1317, 1412, 1927, 4031];
/** Credentials, privileges, and a missing database, table, column or function; SQL that does not parse. */
const PERMANENT_STATES = /^(?:28|3D|42)/;
const PERMANENT = [1130, ER.packetTooLarge, 1665, 1862, 3118, 3159];
/** What the driver says of settings that can never connect. Later on, the same words mean a broken connection. */
const MISCONFIGURED = /secure connection|certificate|authentication|plugin/i;

const CATEGORIES: Readonly<Record<DirtyCategory, readonly number[]>> = {
  null: [1048, 1263],
  key_conflict: [ER.duplicateKey, 1586],
  conversion: [1264, 1265, 1292, 1300, 1301, 1365, 1366, 1367, 1406, 1416, 1690, 3140, 3141, 3157, 3643, 6138],
  // A view's check, a foreign key, no partition for the row, a trigger's SIGNAL, and a check.
  other: [1369, 1451, ER.noParentRow, 1526, 1644, 3819, 4025],
};

const ADVICE: Readonly<Record<number, string>> = {
  [ER.packetTooLarge]: ". Raise the server's max_allowed_packet",
};

const NO_TLS =
  'authentication failed: the password is wrong, or the server wants it sent in a way that is not safe without TLS. ' +
  'Use TLS, or on a network that you trust add get-server-public-key=true to "url"';

interface Reported {
  readonly code?: string;
  readonly errno?: number;
  readonly sqlState?: string;
  readonly sqlMessage?: string;
}

export class MysqlFailure extends SqlFailure {
  /** Where the server gave one. */
  readonly errno: number | undefined;
  readonly reason: string;
  readonly column: string | undefined;
  readonly category: DirtyCategory | undefined;
  readonly isMissing: boolean;

  constructor(place: string, error: unknown, { connecting = false } = {}) {
    const { sqlMessage, sqlState = '', ...reported } = error as Reported;
    // The driver's own errors carry the numbers of the operating system.
    const errno = sqlMessage === undefined ? undefined : reported.errno;
    const reason = sqlMessage ?? (reported.code === 'PUBLIC_KEY_RETRIEVAL_NOT_ALLOWED' ? NO_TLS : messageOf(error));
    super(
      errno === undefined ? kindOfLoss(connecting && MISCONFIGURED.test(reason)) : kindOf(errno, sqlState),
      `${place}: ${reason}${ADVICE[errno ?? 0] ?? ''}`,
    );
    this.errno = errno;
    this.reason = reason.replace(/ at row \d+$/, '');
    const [, named, keyed] = /olumn '(?:[^'.]+\.)?([^']+)'(?!.*olumn ')|FOREIGN KEY \((.+?)\)/s.exec(reason) ?? [];
    this.column = named ?? keyed?.replace(/[`"]/g, '');
    this.category = (Object.keys(CATEGORIES) as DirtyCategory[]).find((each) => CATEGORIES[each].includes(errno ?? 0));
    this.isMissing = errno === ER.noSuchTable || errno === ER.noSuchDatabase;
  }
}

function kindOfLoss(isMisconfigured: boolean): FailureKind {
  return isMisconfigured ? 'permanent' : 'transient';
}

function kindOf(errno: number, sqlState: string): FailureKind {
  if (TRANSIENT.includes(errno)) {
    return 'transient';
  }
  return PERMANENT.includes(errno) || PERMANENT_STATES.test(sqlState) ? 'permanent' : 'failed';
}

export function hasErrno(error: unknown, ...numbers: number[]): error is MysqlFailure {
  return error instanceof MysqlFailure && numbers.includes(error.errno ?? 0);
}

/** For a `catch`: gives nothing at these errors. */
export function tolerating(...numbers: number[]): (error: unknown) => undefined {
  return (error) => {
    if (hasErrno(error, ...numbers)) {
      return undefined;
    }
    throw error;
  };
}
