import type { Differences } from '../results';
import type { Loaded, Rig } from '../rig/rig';
import type { Job, ToolKind } from '../tool';
import { checkFiles } from './files';
import { checkTables } from './tables';

/** How what a tool has just written differs from the source. The drain leaves nothing to check. */
export async function check(rig: Rig, loaded: Loaded, job: Job, kind: ToolKind): Promise<Differences | undefined> {
  const { route } = job;
  if (route.to === 'postgres') {
    // The floor has no names to map and no dirty rows to leave out.
    return checkTables(
      kind === 'floor' ? { ...job, route: { ...route, isConverted: false, dirtyRows: undefined } } : job,
    );
  }
  if (kind === 'floor' && route.to === 'parquet') {
    return undefined;
  }
  if (route.isOnS3) {
    await rig.bucket.moveToDisk(job.output);
  }
  return checkFiles(job, route.to, loaded.files);
}

/** Ends the benchmark. Types are free only where they have to be inferred from text. */
export function requireExact(what: string, { route }: Job, differences: Differences | undefined): void {
  const isInferred = route.from === 'csv' && !route.existing;
  const problems = [
    ...(differences?.values ?? []),
    ...(isInferred ? [] : (differences?.types ?? [])),
    ...(differences?.lacksKey ? ['no primary key'] : []),
  ];
  if (problems.length > 0) {
    throw new Error(`${what} differs from the source: ${problems.join('; ')}`);
  }
}
