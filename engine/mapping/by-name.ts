import type { TargetColumn } from '../../connectors/columns';
import { Failure } from '../../definitions/failure';
import { suggest } from '../../definitions/suggest';
import { ALIGNMENTS, mappingOf } from '../../definitions/task-mapping';
import { findByName, namesOf, quoted } from './names';
import { notInSource, type Offer, offersOf } from './offers';
import type { Pair, Pairing, Sides } from './pairs';

/** Matches by name, and decides about columns that only one side has, or that the source has gained or lost. */
export function pairByName(sides: Sides): Pairing {
  const { task, source, target, history } = sides;
  const { columnMappingMode, nameMatchRule, onColumnMismatch, onNewColumn } = mappingOf(task);
  const strict = nameMatchRule === 'strict';
  const alignment = ALIGNMENTS[columnMappingMode as keyof typeof ALIGNMENTS] ?? 'source';
  const offers = wantedOffers(sides);
  const isListed = Boolean(task.reader.parameter.columns?.length || offers.isListed);
  const known = target.exists && !isListed ? history?.names.map((name) => ({ name })) : undefined;

  const pairs: Pair[] = [];
  const skipped = { lacking: [] as string[], new: [] as string[] };
  const added: string[] = [];
  for (const offer of offers.all) {
    const existing = target.table && matchOf(offer, offers.all, target.table.columns, strict);
    const isNew = known !== undefined && !findByName(known, offer.name);
    const policy = onNewColumn ?? (onColumnMismatch === 'error' ? 'error' : 'ignore');
    if (existing || (!target.table && !isNew)) {
      pairs.push({ offer, targetName: existing?.name ?? offer.name, existing });
    } else if (onNewColumn === 'add') {
      pairs.push({ offer, targetName: offer.name });
      added.push(offer.name);
    } else if (isNew && policy === 'error') {
      throw new Failure(
        'permanent',
        `column "${offer.name}" is new in ${source.label}. Add it to the target, or set "onNewColumn"`,
      );
    } else if (isNew || alignment !== 'source' || onColumnMismatch === 'ignore') {
      skipped[isNew ? 'new' : 'lacking'].push(offer.name);
    } else {
      const hint = suggest(offer.name, namesOf(target.table?.columns ?? []));
      throw new Failure(
        'permanent',
        `column "${offer.name}" of ${source.label} is not in ${target.label}.${hint} To skip it, set "onColumnMismatch": "ignore"`,
      );
    }
  }

  const unpaired = (target.table?.columns ?? []).filter(
    (column) => !column.generated && !pairs.some((pair) => pair.existing === column),
  );
  const dropped = namesOf(known ?? []).filter((name) => !findByName(source.columns, name));
  const blanked = dropped.filter((name) => findByName(unpaired, name));
  if (onColumnMismatch !== 'ignore' && alignment === 'target' && unpaired[0]) {
    notInSource(unpaired[0].name, source);
  }
  if (onColumnMismatch !== 'ignore' && alignment !== 'intersection' && blanked.length > 0) {
    throw new Failure(
      'permanent',
      `${quoted(blanked)} is no longer in ${source.label}, so it would be left blank in ${target.label}. ` +
        'Drop or rename it there too, or set "onColumnMismatch": "ignore"',
    );
  }
  const say = (names: readonly string[], sentence: (list: string) => string): string[] =>
    names.length > 0 ? [sentence(quoted(names))] : [];
  const notes = [
    ...say(skipped.lacking, (list) => `Skipped ${list}, which the target lacks.`),
    ...say(skipped.new, (list) => `Skipped ${list}, new in the source. To copy new columns, set "onNewColumn": "add".`),
    ...say(
      added,
      (list) => `Added ${list} to the target. Rows from earlier loads have no value there until they are backfilled.`,
    ),
    ...say(dropped, (list) => `The source no longer has ${list}.`),
  ];
  return { pairs, notes, unaccepted: skipped.new };
}

/** The writer's `columns` choose the columns, unless a mapping mode does; then they only give types and keys. */
function wantedOffers({ task, source }: Sides): { all: Offer[]; isListed: boolean } {
  const offers = offersOf(task, source);
  const listed = task.writer.parameter.columns ?? [];
  if (listed.length === 0 || mappingOf(task).columnMappingMode !== undefined) {
    return { all: offers, isListed: false };
  }
  return {
    all: listed.map(({ name }) => ({ ...(findByName(offers, name) ?? notInSource(name, source)), name })),
    isListed: true,
  };
}

/** Where the source has both `id` and `ID`, the one that is spelled as the target's column gets it. */
function matchOf(
  offer: Offer,
  offers: readonly Offer[],
  columns: readonly TargetColumn[],
  strict: boolean,
): TargetColumn | undefined {
  const found = findByName(columns, offer.name, strict);
  return found && found.name !== offer.name && namesOf(offers).includes(found.name) ? undefined : found;
}
