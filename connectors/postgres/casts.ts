import { quoteIdentifier } from '../../definitions/sql-template';
import type { TargetColumn } from '../columns';
import { typeOf } from './ddl';
import { isRowError, judgeInput } from './errors';
import type { Session } from './session';
import type { Reason } from './sieve';

/** The way from a text column to the target's column of the same name. */
export interface Cast {
  readonly column: TargetColumn;
  readonly value: string;
  /** A condition that raises for a value which the bounds of its type would round or cut. */
  readonly guard: string | undefined;
}

/** The engine cannot look into an array or an interval, and the server rounds them to their bounds without a word. */
export function mayRound(column: TargetColumn): boolean {
  return ['array', 'other'].includes(column.type.kind) && /\(|^interval /.test(builtInTypeOf(column));
}

export async function checkedCasts(session: Session, columns: readonly TargetColumn[]): Promise<Cast[]> {
  const casts: Cast[] = [];
  for (const column of columns) {
    const text = quoteIdentifier(column.name);
    const value = `${text}::${typeOf(column)}`;
    const unbounded =
      mayRound(column) && (await session.value<string>('select format_type($1::regtype, -1)', [builtInTypeOf(column)]));
    // SQL has no RAISE, but it has division by zero.
    const guard = unbounded
      ? `1 / (${value}::${unbounded} is not distinct from ${text}::${unbounded})::int = 1`
      : undefined;
    casts.push({ column, value, guard });
  }
  return casts;
}

/** The server does not say in which column a cast failed, so each is tried alone on the one row of `from`. */
export async function blameCast(session: Session, casts: readonly Cast[], from: string): Promise<Partial<Reason>> {
  const refusalOf = (expression: string): Promise<string | undefined> =>
    session
      .savepoint(() => session.run(`select ${expression} from ${from}`))
      .then(
        () => undefined,
        (error: unknown) => (isRowError(error, judgeInput) ? error.reason : Promise.reject(error)),
      );
  for (const { column, value, guard } of casts) {
    const refusal = await refusalOf(value);
    if (refusal !== undefined || (guard && (await refusalOf(guard)) !== undefined)) {
      return { column: column.name, message: refusal ?? `the value does not fit ${typeOf(column)}` };
    }
  }
  return {};
}

function builtInTypeOf(column: TargetColumn): string {
  return column.native?.portable ?? typeOf(column);
}
