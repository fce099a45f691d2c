import type { RouteName } from './routes';
import type { ShapeName } from './shapes';

/** One shape over one route. */
export interface Case {
  readonly shape: ShapeName;
  readonly route: RouteName;
  /** `fastest` is the complete tool that won the `like` route on the main shape, and pgcopydb. */
  readonly peers: 'all' | 'fastest' | 'none';
  /** By default the case's own route. */
  readonly like?: RouteName;
  /** A peer is stopped once it has taken this many times as long as Penstock. */
  readonly patience: number;
  readonly mostRounds?: number;
}

export const MAIN_SHAPE: ShapeName = 'lineitem';

// To let every peer finish every case would take hours. These terms are enough to judge the targets.
const HEADLINE = { peers: 'all', patience: 8 } as const;
const COMPARED = { peers: 'all', patience: 2.5 } as const;
const DUEL = { ...COMPARED, peers: 'fastest' } as const;
const ALONE = { ...COMPARED, peers: 'none' } as const;
const ONCE = { mostRounds: 1 } as const;

function casesOf(shape: ShapeName, routes: readonly RouteName[], terms: Omit<Case, 'shape' | 'route'>): Case[] {
  return routes.map((route) => ({ shape, route, ...terms }));
}

/** Those of one shape are together, because only one shape is on the disk at a time. */
export const CASES: readonly Case[] = [
  ...casesOf('lineitem', ['new-table', 'to-parquet'], HEADLINE),
  ...casesOf('lineitem', ['from-parquet', 'to-csv', 'from-csv', 'append-plain'], COMPARED),
  ...casesOf('lineitem', ['append-keyed', 'overwrite'], { ...DUEL, like: 'append-plain' }),
  ...casesOf('lineitem', ['upsert'], COMPARED),
  ...casesOf('lineitem', ['from-csv-inferred', 'to-s3', 'from-s3', 'converted', 'converted-dirty'], {
    ...ALONE,
    ...ONCE,
  }),
  ...casesOf('wide', ['new-table', 'to-parquet'], COMPARED),
  ...casesOf('wide', ['from-parquet'], DUEL),
  ...casesOf('documents', ['new-table', 'to-parquet'], COMPARED),
  ...casesOf('documents', ['from-parquet'], DUEL),
  ...casesOf('uuid', ['new-table'], COMPARED),
  ...casesOf('uuid', ['to-parquet'], DUEL),
  ...casesOf('keyless', ['new-table'], COMPARED),
  ...casesOf('keyless', ['to-parquet'], DUEL),
  ...casesOf('tables', ['new-table'], COMPARED),
  ...casesOf('single', ['new-table'], ALONE),
  ...casesOf('large', ['new-table'], { ...ALONE, ...ONCE }),
  ...casesOf('large', ['to-parquet'], { ...DUEL, ...ONCE }),
  ...casesOf('large', ['from-parquet'], { ...ALONE, ...ONCE }),
];

export function nameOf({ shape, route }: Pick<Case, 'shape' | 'route'>): string {
  return `${shape}/${route}`;
}
