import { DatabaseError } from 'pg';
import { Failure, type FailureKind, messageOf } from '../../definitions/failure';
import type { DirtyCategory } from '../contract';

/** A lost or refused connection, a server that is starting or stopping, a deadlock, or a serialization failure. */
const TRANSIENT = /^(?:08|57P0|53300|25P03|40001|40P01)/;
/** Credentials, privileges, and a missing database, schema, table, column or function; SQL that does not parse. */
const PERMANENT = /^(?:28|3D|3F|42)/;
/** What the driver says of settings that can never connect. Later on, the same words mean a broken connection. */
const MISCONFIGURED = /SASL|password|SSL|certificate|Invalid URL/i;

/** A failure that the server or the driver reported. */
export class PostgresFailure extends Failure {
  /** The SQLSTATE, where the server gave one. */
  readonly code: string | undefined;
  readonly column: string | undefined;
  readonly constraint: string | undefined;
  /** The server's words alone. */
  readonly reason: string;

  constructor(place: string, error: unknown, { connecting = false } = {}) {
    const reported = error instanceof DatabaseError ? error : undefined;
    const reason = messageOf(error);
    // The server's detail is left out: it quotes whole rows.
    super(
      kindOf(reported?.code, connecting && MISCONFIGURED.test(reason)),
      `${place}: ${reason}${reported?.hint ? `. ${reported.hint}` : ''}`,
    );
    this.code = reported?.code;
    this.column = reported?.column;
    this.constraint = reported?.constraint;
    this.reason = reason;
  }
}

function kindOf(code: string | undefined, isMisconfigured: boolean): FailureKind {
  if (code === undefined) {
    return isMisconfigured ? 'permanent' : 'transient';
  }
  if (TRANSIENT.test(code)) {
    return 'transient';
  }
  return PERMANENT.test(code) ? 'permanent' : 'failed';
}

export function hasCode(error: unknown, ...codes: string[]): error is PostgresFailure {
  return error instanceof PostgresFailure && codes.includes(error.code ?? '');
}

/** Whether a table or its schema is not there. */
export function isMissing(error: unknown): boolean {
  return hasCode(error, '42P01', '3F000');
}

/** For a `catch`. */
export function unlessMissing(error: unknown): undefined {
  if (isMissing(error)) {
    return undefined;
  }
  throw error;
}

/** Why a row was refused, or nothing where the error is not about the data. */
export type Judge = (error: PostgresFailure) => DirtyCategory | undefined;

export const judgeInsert: Judge = ({ code = '' }) => {
  if (code === '23502') {
    return 'null';
  }
  if (['23505', '23P01', '21000'].includes(code)) {
    return 'key_conflict';
  }
  if (code.startsWith('22')) {
    return 'conversion';
  }
  // P0001 is a trigger's RAISE EXCEPTION, and 54000 a value too large for an index.
  return code.startsWith('23') || code === 'P0001' || code === '54000' ? 'other' : undefined;
};

/** The input functions of tsvector and of many extensions report bad text as a syntax or an internal error. */
export const judgeInput: Judge = (error) =>
  judgeInsert(error) ?? (error.code === '42601' || error.code === 'XX000' ? 'conversion' : undefined);

export function isRowError(error: unknown, judge: Judge): error is PostgresFailure {
  return error instanceof PostgresFailure && judge(error) !== undefined;
}
