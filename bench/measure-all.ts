import type { Stack } from '../cli/stack';
import { messageOf } from '../definitions/failure';
import { type Case, MAIN_SHAPE, nameOf } from './cases';
import { ENGINES } from './engines/engines';
import { fastestCompleteTool } from './figures';
import type { Options } from './options';
import { PEERS } from './peers/peers';
import type { Results } from './results';
import { blockOutsideRequests } from './rig/offline';
import { Rig } from './rig/rig';
import { otherDatabasesOf, ROUTES, usesLake } from './routes';
import { SUITES, type SuiteName } from './suites';
import type { Peer } from './tool';
import { measureLoops } from './trials/loop';
import { processingTrials } from './trials/processing/processing';
import { race } from './trials/race';
import { killAndResume } from './trials/resume';
import { measureStartUp } from './trials/start-up';
import { LOGICAL_SETTINGS, syncTrials } from './trials/sync/sync';

/** So that the loops have 1,000 and 10,000 items by default. */
const ROWS_PER_ITEM = 3000;

const OWN_TRIALS: Partial<Record<SuiteName, typeof syncTrials>> = { sync: syncTrials, processing: processingTrials };

/** Adds what the options choose to `results`, and calls `save` after each piece. */
export async function measureAll(stack: Stack, options: Options, results: Results, save: () => void): Promise<void> {
  const isWanted = (name: string): boolean => options.only?.test(name) ?? true;
  const isChosen = (tool: string): boolean => options.tools?.test(tool) ?? true;
  const suite = SUITES[options.suite];
  const wanted = suite.cases.filter((each) => isWanted(nameOf(each)));
  const cases = runnable(wanted, results).map(
    (each): Case =>
      options.allPeers && !each.skipsFloor && (each.peers === 'fastest' || each.shape === 'large')
        ? { ...each, peers: 'all' }
        : each,
  );
  const needsPeers = cases.some(({ peers }) => peers !== 'none');
  const peers = await install(
    needsPeers ? PEERS.filter(({ name, settings }) => settings[options.suite] && isChosen(name)) : [],
    results,
  );
  await blockOutsideRequests(stack);
  // A run that adds to earlier results starts their servers too, so that the line about the machine still names them.
  const routes = [...cases, ...Object.values(results.cases)].map(({ route }) => ROUTES[route]);
  const others = new Set(routes.flatMap(otherDatabasesOf).filter((name) => !ENGINES[name].absence()));
  const isSync = options.suite === 'sync';
  const rig = await Rig.start(stack, others, routes.some(usesLake), isSync ? LOGICAL_SETTINGS : undefined);
  results.machine = await rig.describe();
  const record = (name: string): void => {
    save();
    console.error(`${name}: done, ${(process.uptime() / 60).toFixed(1)} minutes in`);
  };

  if (suite.hasTrials && isWanted('start-up')) {
    results.startUp = await measureStartUp(rig, await rig.load('single', options.rows));
    record('start-up');
  }
  if (suite.hasTrials && isWanted('loop')) {
    await rig.load('single', options.rows);
    const items = Math.ceil(options.rows / ROWS_PER_ITEM);
    results.loops = await measureLoops(rig, [items, 10 * items]);
    record('loop');
  }
  if (suite.hasTrials && isWanted('resume')) {
    results.resume = await killAndResume(rig, await rig.load(MAIN_SHAPE, options.rows));
    record('resume');
  }
  for (const [name, trial] of OWN_TRIALS[options.suite]?.(rig, options, results) ?? []) {
    if (isWanted(name)) {
      await trial();
      record(name);
    }
  }
  for (const each of cases) {
    results.cases[nameOf(each)] = await race(rig, await rig.load(each.shape, options.rows), each, {
      rounds: Math.min(options.rounds, each.mostRounds ?? options.rounds),
      peers: peersOf(each, peers, results),
      isChosen,
      patience: options.patience ?? each.patience,
      isVerbose: options.verbose,
    });
    record(nameOf(each));
  }
}

/** Gives the cases that have their servers, and records why the others do not. */
function runnable(cases: readonly Case[], { cases: measured, notMeasured }: Results): Case[] {
  return cases.filter((each) => {
    const [absence] = otherDatabasesOf(ROUTES[each.route]).flatMap((name) => ENGINES[name].absence() ?? []);
    if (absence && !measured[nameOf(each)]) {
      notMeasured[nameOf(each)] = absence;
    } else {
      delete notMeasured[nameOf(each)];
    }
    return !absence;
  });
}

/** Gives those that could be installed. */
async function install(peers: readonly Peer[], results: Results): Promise<Peer[]> {
  for (const peer of peers) {
    const outcome = await peer.install().then(
      (version) => ({ version }),
      (error: unknown) => {
        console.error(`${peer.name} would not install: ${messageOf(error)}`);
        return { failure: messageOf(error) };
      },
    );
    results.peers[peer.name] = { settings: peer.settings[results.suite] ?? '', ...outcome };
  }
  return peers.filter(({ name }) => !results.peers[name]?.failure);
}

/** Where the fastest tool is not known, because its case was left out, all run. */
function peersOf({ route, peers, like = route }: Case, installed: readonly Peer[], results: Results): readonly Peer[] {
  const fastest = fastestCompleteTool(results.cases[nameOf({ shape: MAIN_SHAPE, route: like })]);
  if (peers === 'fastest' && fastest) {
    return installed.filter(({ name, kind }) => name === fastest || kind === 'cloner');
  }
  return peers === 'none' ? [] : installed;
}
