import { matches, trimmed } from '../../connectors/bulk/spelling';
import { literal } from '../../connectors/bulk/sql';
import { fromCanonical } from './canonical-text';
import { castOrElse, inForm } from './fast-path';
import type { Parsing, TypeOf } from './value';

export const TRUE_PATTERN = String.raw`true|t|yes|y|1(?:\.0+)?`;
export const FALSE_PATTERN = String.raw`false|f|no|n|0(?:\.0+)?`;

const UUID = '[0-9a-fA-F]{8}(?:-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}';

export const UUID_PATTERN = String.raw`${UUID}|\{${UUID}\}`;

export function parseBoolean({ text, form }: Parsing): string {
  const [yes, no] = form === 'typed' ? ['true', 'false'] : ["'t'", "'f'"];
  return `CASE
    WHEN ${text} IN ('f', 'false', '0') THEN ${no}
    WHEN ${text} IN ('t', 'true', '1') THEN ${yes}
    WHEN ${matches(trimmed(text), `(?i)${FALSE_PATTERN}`)} THEN ${no}
    WHEN ${matches(trimmed(text), `(?i)${TRUE_PATTERN}`)} THEN ${yes}
  END`;
}

export function parseUuid(parsing: Parsing, type: TypeOf<'uuid'>): string {
  const bare = trimmed(parsing.text);
  const careful = `CASE WHEN ${matches(bare, UUID_PATTERN)} THEN try_cast(${bare} AS UUID) END`;
  return castOrElse(parsing, type, { careful });
}

export function parseText(parsing: Parsing, { length, padded }: TypeOf<'text'>, sourceIsPadded: boolean): string {
  const { source, onLoss, define } = parsing;
  const text = source?.kind === 'binary' ? define(`try(decode(${fromCanonical(parsing.text, source)}))`) : parsing.text;
  if (length === undefined) {
    return text;
  }
  const unpadded = `rtrim(${text}, ' ')`;
  return `CASE
    WHEN strlen(${text}) <= ${length} OR length(${text}) <= ${length} THEN ${text}
    ${padded || sourceIsPadded ? `WHEN length(${unpadded}) <= ${length} THEN ${unpadded}` : ''}
    ${onLoss ? `ELSE left(${text}, ${length})` : ''}
  END`;
}

/** A file has no other way to spell bytes than hex. In a database, text that looks like hex is still text. */
export function parseBinary(parsing: Parsing, type: TypeOf<'binary'>, loose: boolean): string {
  const { text } = parsing;
  const hex = `CASE WHEN ${matches(text, String.raw`\\x(?:[0-9a-fA-F]{2})*`)} THEN try(${fromCanonical(text, type)}) END`;
  const bytes = loose ? `if(starts_with(${text}, ${literal('\\x')}), ${hex}, encode(${text}))` : `encode(${text})`;
  return inForm(bytes, type, parsing);
}
