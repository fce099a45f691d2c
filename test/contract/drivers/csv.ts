import { parse } from 'csv-parse/sync';
import type { Row } from '../suite';

/** An empty field without quotes is NULL. */
export function csvRows(content): Row[] {
  return parse(content, { cast: (text, { quoting }) => (text === '' && !quoting ? null : text) });
}
