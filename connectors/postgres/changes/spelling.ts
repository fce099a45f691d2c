import { PLAIN_TEXT } from '../../bulk/plain-spool';
import type { Spelling } from '../../changes/batch';
import type { Column } from '../../columns';
import { portableName } from '../types';

/** Under which the server prints canonical text, but for money. */
export const FEED_SETTINGS = "set timezone = 'UTC'; set lc_monetary = 'C'";

export const SPELLING: Spelling = {
  plain: () => PLAIN_TEXT,
  canonical: (column, value) => (isMoney(column) ? `translate(${value}, '$,', '')` : value),
};

/** The C locale has two digits after the point. */
export function isPrintedExactly(column: Column): boolean {
  return !isMoney(column) || (column.type.kind === 'decimal' && column.type.scale === 2);
}

function isMoney({ native }: Column): boolean {
  return native !== undefined && portableName(native) === 'money';
}
