import type { TargetColumn } from '../../connectors/columns';
import { Failure } from '../../definitions/failure';
import { suggest } from '../../definitions/suggest';
import { alignmentOf, mappingOf } from '../../definitions/task-mapping';
import { findByName, namesOf, sayOf } from './names';
import { notInSource, type Offer, offersOf } from './offers';
import type { Pair, Pairing, Sides } from './pairs';
import { newColumnsOf } from './source-changes';
import { unwrittenColumnsOf } from './target-columns';

/** Matches by name, and decides about columns that only one side has. It leaves out a new one without a match. */
export function pairByName(sides: Sides): Pairing {
  const { task, source, target } = sides;
  const { nameMatchRule, onColumnMismatch, onNewColumn } = mappingOf(task);
  const alignment = alignmentOf(task);
  const offers = wantedOffers(sides);
  const isListed = Boolean(task.reader.parameter.columns?.length || offers.isListed);
  const newNames = isListed ? [] : namesOf(newColumnsOf(sides));

  const pairs: Pair[] = [];
  const lacking: string[] = [];
  for (const offer of offers.all) {
    const existing = target.table && matchOf(offer, offers.all, target.table.columns, nameMatchRule === 'strict');
    if (!existing && newNames.includes(offer.name)) {
      continue;
    }
    if (existing || !target.table || onNewColumn === 'add') {
      pairs.push({ offer, targetName: existing?.name ?? offer.name, existing });
    } else if (alignment !== 'source' || onColumnMismatch === 'ignore') {
      lacking.push(offer.name);
    } else {
      const hint = suggest(offer.name, namesOf(target.table.columns));
      throw new Failure(
        'permanent',
        `column "${offer.name}" of ${source.label} is not in ${target.label}.${hint} To skip it, set "onColumnMismatch": "ignore"`,
      );
    }
  }
  const [unwritten] = unwrittenColumnsOf(pairs, target);
  if (unwritten && alignment === 'target' && onColumnMismatch !== 'ignore') {
    notInSource(unwritten.name, source);
  }
  return { pairs, isListed, notes: sayOf(lacking, (list) => `Skipped ${list}, which the target lacks.`) };
}

/** The writer's `columns` choose the columns, unless a mapping mode does; then they only give types and keys. */
function wantedOffers({ task, source }: Sides): { all: Offer[]; isListed: boolean } {
  const offers = withComputed(offersOf(task, source), { task, source });
  const listed = task.writer.parameter.columns ?? [];
  if (listed.length === 0 || mappingOf(task).columnMappingMode !== undefined) {
    return { all: offers, isListed: false };
  }
  return {
    all: listed.map(({ name }) => ({ ...(findByName(offers, name) ?? notInSource(name, source)), name })),
    isListed: true,
  };
}

/** A computed column need not be among the reader's `columns` as well. */
function withComputed(offers: Offer[], { task, source }: Pick<Sides, 'task' | 'source'>): Offer[] {
  const unwanted = [...namesOf(offers), ...(mappingOf(task).excludeColumns ?? [])].map((name) => ({ name }));
  const computed = source.columns.filter(
    ({ name }) => findByName(task.operator.parameter.computedColumns ?? [], name, true) && !findByName(unwanted, name),
  );
  return [...offers, ...computed.map((column) => ({ name: column.name, value: { column } }))];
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
