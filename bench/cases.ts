import type { RouteName } from './routes';
import type { ShapeName } from './shapes';

/** One shape over one route. */
export interface Case {
  readonly shape: ShapeName;
  readonly route: RouteName;
  /** `fastest` is the complete tool that won the same route on the main shape. */
  readonly peers: 'all' | 'fastest' | 'none';
  /** A peer is stopped once it has taken this many times as long as Penstock. */
  readonly patience: number;
  readonly mostRounds?: number;
}

export const MAIN_SHAPE: ShapeName = 'lineitem';

const HEADLINE = { peers: 'all', patience: 12 } as const;
const COMPARED = { peers: 'all', patience: 3 } as const;
const ALONE = { peers: 'none', patience: 0 } as const;
const LARGE = { peers: 'fastest', patience: 2.5, mostRounds: 1 } as const;

function casesOf(shape: ShapeName, routes: readonly RouteName[], terms: Omit<Case, 'shape' | 'route'>): Case[] {
  return routes.map((route) => ({ shape, route, ...terms }));
}

/** Those of one shape are together, because only one shape is on the disk at a time. */
export const CASES: readonly Case[] = [
  ...casesOf('lineitem', ['new-table', 'to-parquet', 'from-parquet'], HEADLINE),
  ...casesOf('lineitem', ['overwrite', 'append-keyed', 'append-plain', 'upsert', 'to-csv', 'from-csv'], COMPARED),
  ...casesOf('lineitem', ['from-csv-inferred', 'to-s3', 'from-s3', 'converted', 'converted-dirty'], {
    ...ALONE,
    mostRounds: 1,
  }),
  ...casesOf('wide', ['new-table', 'to-parquet', 'from-parquet'], COMPARED),
  ...casesOf('documents', ['new-table', 'to-parquet', 'from-parquet'], COMPARED),
  ...casesOf('uuid', ['new-table', 'to-parquet'], COMPARED),
  ...casesOf('keyless', ['new-table', 'to-parquet'], COMPARED),
  ...casesOf('tables', ['new-table'], COMPARED),
  ...casesOf('single', ['new-table'], ALONE),
  ...casesOf('large', ['new-table', 'to-parquet', 'from-parquet'], LARGE),
];

export function nameOf({ shape, route }: Pick<Case, 'shape' | 'route'>): string {
  return `${shape}/${route}`;
}
