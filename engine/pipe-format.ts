import type { Column } from '../connectors/columns';
import type { PipeFormat } from '../connectors/contract';
import { widens } from './values/compatibility';
import type { Transform } from './values/transform';

/** The bulk format in which the bytes can go straight through, if nothing changes the rows. */
export function pipeFormatOf({ inputs, outputs, filter, replaceCharacters }: Transform): PipeFormat | undefined {
  if (filter || replaceCharacters.length > 0) {
    return undefined;
  }
  const formats = outputs.map(({ from, target }) => {
    const input = 'input' in from ? inputs[from.input] : undefined;
    return input && formatBetween(input, target);
  });
  return formats.includes(undefined) ? undefined : formats.includes('text') ? 'text' : 'binary';
}

function formatBetween(
  { native: from, type }: Column,
  { native: to, type: targetType }: Column,
): PipeFormat | undefined {
  if (!from || from.system !== to?.system) {
    return undefined;
  }
  // A type that users defined may be another type under the same name in another database.
  const isOpaque = targetType.kind === 'array' || targetType.kind === 'other';
  const isSame = (from.portable ?? from.name) === (to.portable ?? to.name);
  if (isSame && (from.name === to.name || !isOpaque) && from.binary && to.binary) {
    return 'binary';
  }
  return isSame || (!isOpaque && widens(type, targetType)) ? 'text' : undefined;
}
