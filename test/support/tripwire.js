// Loaded into a `penstock` process by NODE_OPTIONS=--require. It halts chosen loads and statements at named points of
// the commit protocol, so that a test can kill or freeze the process exactly there. `trips.ts` is the test's side.
const { existsSync, readFileSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const { isMainThread } = require('node:worker_threads');

const folder = process.env.PENSTOCK_TEST_TRIPS;
const built = (path) => require(join(__dirname, '../../dist', path));

/** The table or folder of each load that this process has prepared or staged. */
const targets = new Map();
const running = new Set();

function tripOf(name) {
  try {
    return JSON.parse(readFileSync(join(folder, `${name}.trip`), 'utf8'));
  } catch {
    return {};
  }
}

async function pass(name, point, split) {
  const trip = tripOf(name);
  if (trip.point === point && (split === undefined || split === trip.split)) {
    writeFileSync(join(folder, `${name}.reached`), '');
    while (existsSync(join(folder, `${name}.reached`))) {
      await sleep(50);
    }
  }
}

const passLoad = (key, point, split) => pass(targets.get(key), point, split);

/** `wrapper` gets the original function, and then the arguments. */
function wrap(owner, method, wrapper) {
  const original = owner[method];
  if (typeof original !== 'function') {
    throw new Error(`the tripwire cannot find ${method}`);
  }
  owner[method] = function (...values) {
    return wrapper.call(this, original.bind(this), ...values);
  };
}

function around(owner, method, keyOf, { before, after }) {
  wrap(owner, method, async (original, first, ...rest) => {
    await (before && passLoad(keyOf(first), before, first.index));
    const result = await original(first, ...rest);
    await (after && passLoad(keyOf(first), after, first.index));
    return result;
  });
}

function tripSink(sink) {
  const name = ({ key }, { label }) => targets.set(key, label.split(/[.:]/).at(-1));
  wrap(sink, 'prepare', async function (prepare, load) {
    name(load, this);
    await passLoad(load.key, 'planned');
    await prepare(load);
    await passLoad(load.key, 'prepared');
  });
  for (const method of ['stage', 'stagePipe'].filter((name) => sink[name])) {
    wrap(sink, method, function (stage, ...values) {
      name(values[0], this);
      const attempt = values.pop();
      const account = async (rows) => {
        const receipt = await attempt.account(rows);
        await passLoad(attempt.key, 'writing', attempt.split);
        return receipt;
      };
      return stage(...values, { ...attempt, account });
    });
  }
  around(sink, 'publish', ({ key }) => key, { before: 'in_turn', after: 'committed' });
  around(sink, 'discard', ({ key }) => key, { before: 'settled' });
}

function tripSource(source) {
  for (const method of ['read', 'pipe'].filter((name) => source[name])) {
    wrap(source, method, (read, request, ...rest) => {
      const pace = (bytes) => passLoad(request.key, 'reading', request.index).then(() => request.pace(bytes));
      return read({ ...request, pace }, ...rest);
    });
  }
}

/** After a look at the turn, only a commit is left. MySQL looks before it renames, and again before it commits. */
function tripTransaction(sink) {
  wrap(sink, 'publish', (publish, load, receipts, turn) => {
    const points = ['publishing', 'renamed'];
    const held = () => turn.held().finally(() => passLoad(load.key, points.shift()));
    return publish(load, receipts, { ...turn, held });
  });
}

function tripDatabase(folder, name) {
  const sink = built(`connectors/${folder}/sink`)[`${name}Sink`].prototype;
  tripTransaction(sink);
  tripSink(sink);
  tripSource(built(`connectors/${folder}/source`)[`${name}Source`].prototype);
}

/** The middle of its publish is where the commit is remembered and not yet sent. */
function tripIceberg() {
  const sink = built('connectors/iceberg/write/sink').IcebergSink.prototype;
  wrap(sink, 'publish', (publish, load, receipts, turn) => {
    const remember = (intent) => turn.remember(intent).then(() => passLoad(load.key, 'publishing'));
    return publish(load, receipts, { ...turn, remember });
  });
  tripSink(sink);
  tripSource(built('connectors/iceberg/read/source').IcebergSource.prototype);
}

/** After the first new file shows, and before any other does. */
function tripReveals(storage) {
  const firstMoves = new Map();
  wrap(storage, 'move', async (move, from, to) => {
    const [, key] = /\/part-(\w+)-/.exec(to) ?? [];
    if (!firstMoves.has(key)) {
      const moving = move(from, to);
      firstMoves.set(key, moving);
      return moving;
    }
    if (key) {
      await firstMoves.get(key);
      await passLoad(key, 'publishing');
    }
    return move(from, to);
  });
}

function tripStatements(statements) {
  wrap(statements, 'advance', async (advance, node, attempt, change) => {
    await pass(node.path, { committing: 'executed', committed: 'committed' }[change.state] ?? '');
    const advanced = await advance(node, attempt, change);
    await pass(node.path, change.state === 'committing' ? 'announced' : '');
    return advanced;
  });
}

function tripNodes(bookkeeping) {
  wrap(bookkeeping, 'bookkeepingActivities', (create, runtime) => {
    const activities = create(runtime);
    wrap(activities, 'beginNode', (begin, node, ...rest) =>
      listed(() => pass(node.name, 'beginning').then(() => begin(node, ...rest))),
    );
    return activities;
  });
}

/** Tells the test which activities this process is running. */
function listed(activity) {
  const { info } = require('@temporalio/activity').Context.current();
  const entry = [info.activityType, info.workflowExecution.workflowId];
  const report = () => writeFileSync(join(folder, `${process.pid}.running`), JSON.stringify([...running]));
  running.add(entry);
  report();
  return activity().finally(() => {
    running.delete(entry);
    report();
  });
}

if (isMainThread && ['worker', 'dev', 'run', 'resume'].includes(process.argv[2])) {
  tripDatabase('postgres', 'Postgres');
  tripDatabase('mysql', 'Mysql');
  if (process.env.PENSTOCK_TEST_MSSQL_URL) {
    tripDatabase('sql-server', 'SqlServer');
  }
  if (process.env.PENSTOCK_TEST_TRIP_HIVE) {
    tripSink(built('connectors/hive/write/sink').HiveSink.prototype);
    tripSource(built('connectors/hive/read/source').HiveSource.prototype);
    tripReveals(built('connectors/files/storage/hdfs-storage').HdfsStorage.prototype);
  }
  tripSink(built('connectors/files/write/file-sink').FileSink.prototype);
  tripReveals(built('connectors/files/storage/local-storage').LocalStorage.prototype);
  tripReveals(built('connectors/files/storage/s3-storage').S3Storage.prototype);
  tripIceberg();
  tripStatements(built('store/statements').Statements.prototype);
  around(built('store/loads').Loads.prototype, 'replaceSnapshot', (key) => key, { after: 'holding' });
  around(built('store/splits').Splits.prototype, 'finish', ({ key }) => key, { before: 'staged' });
  wrap(built('engine/protocol/publish'), 'publish', async (publish, runtime, key, signal) => {
    await passLoad(key, 'sealed');
    const load = await publish(runtime, key, signal);
    await passLoad(key, 'finished');
    return load;
  });
  tripNodes(built('activities/bookkeeping'));
  wrap(built('activities/guard'), 'guard', (guard, ...values) => listed(() => guard(...values)));
}
