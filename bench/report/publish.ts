import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { formatCount } from '../../cli/output';
import { MAIN_SHAPE } from '../cases';
import { fastestCompleteTool, secondsOf } from '../figures';
import { installPythonPackages, runPython } from '../install/python';
import type { Results } from '../results';
import { PROJECT_FOLDER } from '../rig/folders';
import { ROUTES } from '../routes';
import { casesInOrder, renderReport } from './report';

const PAGE = join(PROJECT_FOLDER, 'docs/benchmarks.md');
const CHART = 'benchmarks.svg';
const START = '<!-- bench:start -->';
const END = '<!-- bench:end -->';

/** Replaces what is between the page's markers. A page without them gets them at its end. */
export async function publish(results: Results): Promise<void> {
  const hasChart = await drawChart(results, join(PROJECT_FOLDER, 'docs', CHART));
  const chart = hasChart ? [`![Seconds by tool on each route](${CHART})`] : [];
  const block = [START, ...chart, renderReport(results), END].join('\n\n');
  const page = await readFile(PAGE, 'utf8');
  const [start, end] = [page.indexOf(START), page.indexOf(END)];
  const hasMarkers = start >= 0 && end > start;
  await writeFile(
    PAGE,
    hasMarkers ? page.slice(0, start) + block + page.slice(end + END.length) : `${page}\n${block}\n`,
  );
}

/** Gives whether there was anything to draw. */
export async function drawChart(results: Results, file: string): Promise<boolean> {
  const cases = casesInOrder(results).filter((result) => result.shape === MAIN_SHAPE && fastestCompleteTool(result));
  const [first] = cases;
  if (!first) {
    return false;
  }
  const panels = cases.map(({ route, entries }) => ({
    title: ROUTES[route].title,
    bars: entries.flatMap((entry) => {
      const seconds = secondsOf(entry);
      const changedValues = Boolean(entry.differences?.values.length);
      return seconds ? { tool: entry.tool, kind: entry.kind, changedValues, ...seconds } : [];
    }),
  }));
  await installPythonPackages('matplotlib');
  await runPython('chart', { file, title: `Seconds for ${formatCount(first.rows)} rows. Shorter is better`, panels });
  return true;
}
