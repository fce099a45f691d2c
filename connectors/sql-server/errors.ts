import { type FailureKind, messageOf } from '../../definitions/failure';
import type { DirtyCategory } from '../contract';
import { SqlFailure } from '../sql/failure';

/** Babelfish gives this number to every error for which it knows none of Microsoft's. */
const UNMAPPED = 33557097;
const FIRST_USER_ERROR = 50000;
/** From this severity on, the server closes the connection. */
const FATAL = 20;

/** A deadlock, a lock timeout, a killed session, a lack of memory, a database that is starting, moving or throttled. */
const TRANSIENT = [
  596, 601, 701, 921, 922, 927, 976, 983, 1204, 1205, 1222, 3960, 3961, 4221, 6005, 6006, 8645, 10928, 10929, 40197,
  40501, 40613, 49918, 49919, 49920,
];
/** Privileges, a missing database, schema, table, column, type or function, and SQL that does not parse. */
const PERMANENT = [
  102, 105, 137, 156, 195, 207, 208, 209, 229, 230, 262, 297, 300, 911, 916, 1033, 1088, 2715, 2760, 4104, 4121, 4145,
  8155, 8156, 15151, 15247,
];
const UNMAPPED_TRANSIENT = /^terminating connection|^the database system is/;
const UNMAPPED_PERMANENT = /does not exist|syntax error|permission denied|must be owner|ambiguous|not currently supp/;
const REFUSED_FOR_NOW =
  /cannot open database|starting up|shutting down|recovery|upgrade mode|too many|not currently available|service is/i;
const MISCONFIGURED = /certificate|altnames|encrypt/i;

const CATEGORIES: readonly (readonly [DirtyCategory, readonly number[]])[] = [
  ['null', [515]],
  ['key_conflict', [2601, 2627]],
  ['conversion', [220, 232, 241, 242, 244, 245, 248, 2628, 8114, 8115, 8134, 8152, 8169]],
  // A row or an index entry that is too large, a check or a foreign key, and a view's CHECK OPTION.
  ['other', [511, 547, 550, 1946]],
];

/** The server quotes the refused value, which belongs in no log. */
const QUOTED_VALUE = / (?:The duplicate key value is|Truncated value:) .*/s;

interface Reported {
  readonly number?: number;
  readonly class?: number;
  readonly code?: string;
}

export class SqlServerFailure extends SqlFailure {
  /** The server's error number, where it gave one. */
  readonly number: number | undefined;
  readonly column: string | undefined;
  readonly reason: string;
  readonly category: DirtyCategory | undefined;
  readonly isMissing: boolean;

  constructor(place: string, error: unknown) {
    // Of a batch's errors the first is the cause.
    const { errors: [first = error] = [] } = error as { errors?: unknown[] };
    const reported = first as Reported;
    const reason = messageOf(first).replace(QUOTED_VALUE, '');
    const kind = kindOf(reported, reason);
    super(kind, `${place}: ${reason}${MISCONFIGURED.test(reason) && reported.code === 'ESOCKET' ? TRUST_HINT : ''}`);
    this.number = reported.number;
    this.reason = reason;
    this.category = kind === 'transient' ? undefined : categoryOf(reported.number ?? 0);
    this.column = hasNumber(this, 515, 2628) ? /column ['"](.+?)['"]/.exec(reason)?.[1] : undefined;
    this.isMissing = this.number === 208 || (this.number === UNMAPPED && /^relation ".*" does not exist/.test(reason));
  }
}

const TRUST_HINT = '. Give the URL a "ca" file or the right "serverName", or trustServerCertificate=true';

export function hasNumber(error: unknown, ...numbers: number[]): boolean {
  return error instanceof SqlServerFailure && numbers.includes(error.number ?? 0);
}

/** Whether the server has answered, and the connection lives on. */
export function isRefusal(error: unknown): error is SqlServerFailure {
  return error instanceof SqlServerFailure && error.kind !== 'transient';
}

/** For a `catch`: gives no rows where the server refuses. */
export function unlessRefused(error: unknown): [] | Promise<never> {
  return isRefusal(error) ? [] : Promise.reject(error);
}

function kindOf({ number, class: severity = 0, code }: Reported, reason: string): FailureKind {
  if (typeof number !== 'number') {
    const isHopeless = code === 'ELOGIN' ? !REFUSED_FOR_NOW.test(reason) : MISCONFIGURED.test(reason);
    return isHopeless ? 'permanent' : 'transient';
  }
  if (severity >= FATAL || TRANSIENT.includes(number) || (number === UNMAPPED && UNMAPPED_TRANSIENT.test(reason))) {
    return 'transient';
  }
  return PERMANENT.includes(number) || (number === UNMAPPED && UNMAPPED_PERMANENT.test(reason))
    ? 'permanent'
    : 'failed';
}

function categoryOf(number: number): DirtyCategory | undefined {
  const isFromTrigger = number >= FIRST_USER_ERROR && number !== UNMAPPED;
  return isFromTrigger ? 'other' : CATEGORIES.find(([, numbers]) => numbers.includes(number))?.[0];
}
