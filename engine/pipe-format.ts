import { isDeepStrictEqual } from 'node:util';
import { plainLayout } from '../connectors/bulk/plain-layout';
import { plainValue } from '../connectors/bulk/plain-text';
import { isUsualSpelling } from '../connectors/bulk/spelling';
import type { Column, TargetColumn } from '../connectors/columns';
import type { PipeFormat, SourceSchema, Target } from '../connectors/contract';
import { widens } from './values/compatibility';
import type { Transform } from './values/transform';

type Pair = readonly [input: Column, target: TargetColumn];

/** The bulk format in which the bytes can go straight through, if nothing changes the rows. */
export function pipeFormatOf(
  { inputs, outputs, filter, having, hidden, limit, replaceCharacters, spelling }: Transform,
  source: SourceSchema['piping'],
  sink: Target['piping'],
): PipeFormat | undefined {
  const pairs = outputs.flatMap(({ from, target }): Pair[] => {
    const input = 'input' in from ? inputs[from.input] : undefined;
    return input ? [[input, target]] : [];
  });
  if (
    !source ||
    !sink ||
    pairs.length < outputs.length ||
    filter ||
    having ||
    hidden ||
    limit !== undefined ||
    replaceCharacters.length > 0
  ) {
    return undefined;
  }
  if (source === 'columns') {
    const passes = ([{ type }, target]: Pair): boolean =>
      widens(type, target.type) && plainLayout(type) !== undefined && plainLayout(type) === plainLayout(target.type);
    return sink === 'any' && pairs.every(passes) ? source : undefined;
  }
  if (source !== 'any') {
    const { names, ...dialect } = source;
    const columns = names.flatMap((name) => pairs.find(([input]) => input.name === name)?.[1] ?? []);
    const takesEachFieldOnce = columns.length === names.length && pairs.length === names.length;
    const isPlain = isUsualSpelling(spelling) && columns.every(({ type }) => plainValue(type) !== undefined);
    return sink === 'any' && takesEachFieldOnce && isPlain ? { ...dialect, columns } : undefined;
  }
  if (sink !== 'any') {
    const fits = ([input, target]: Pair): boolean =>
      isDeepStrictEqual(input.type, target.type) && (target.nullable || !input.nullable);
    return pairs.every(fits) ? { ...sink, columns: pairs.map(([, target]) => target) } : undefined;
  }
  const formats = pairs.map(([input, target]) => formatBetween(input, target));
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
