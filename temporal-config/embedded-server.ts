import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';

const HOST = '127.0.0.1';
const START_MILLIS = 60_000;
const START_ATTEMPTS = 3;
const RESTART_MILLIS = 200;

/** The polling settings bring an activity's round trip from about 90 ms to under 10. */
const TUNING = [
  ...['journal_mode=WAL', 'synchronous=FULL'].flatMap((pragma) => ['--sqlite-pragma', pragma]),
  ...[
    'frontend.enableServerVersionCheck=false',
    'history.transferProcessorMaxPollRPS=1000',
    'history.timerProcessorMaxPollRPS=1000',
    'history.timerProcessorMaxTimeShift="10ms"',
    'system.enableActivityEagerExecution=true',
  ].flatMap((setting) => ['--dynamic-config-value', setting]),
];

/** Kills its process group once standard input closes, which happens however the launcher dies. */
const WATCHDOG = 'exec 3<&0; (read -r line <&3; kill -KILL 0) & exec "$@"';

export interface EmbeddedOptions {
  readonly program: string;
  /** The caller must be the only one to use it. */
  readonly directory: string;
  readonly ui: boolean;
}

/** Temporal's development server on a database file, which is started again if it dies. */
export class EmbeddedServer {
  readonly #options: EmbeddedOptions;
  #ports = { grpc: 0, ui: 0 };
  #child: ChildProcess | undefined;
  #supervised = false;

  private constructor(options: EmbeddedOptions) {
    this.#options = options;
  }

  /** Returns at once. The addresses hold once `ready` has. */
  static async spawn(options: EmbeddedOptions): Promise<EmbeddedServer> {
    killOrphan(options.directory);
    const server = new EmbeddedServer(options);
    await server.#launchOnFreePorts();
    return server;
  }

  get address(): string {
    return `${HOST}:${this.#ports.grpc}`;
  }

  get uiUrl(): string | undefined {
    return this.#options.ui ? `http://${HOST}:${this.#ports.ui}` : undefined;
  }

  async ready(): Promise<void> {
    const deadline = Date.now() + START_MILLIS;
    for (let attempts = 1; !(await accepts(this.#ports.grpc)); await sleep(15)) {
      // Another process may have taken a free port before the server did.
      const hasDied = !isRunning(this.#child);
      if (Date.now() > deadline || (hasDied && attempts++ === START_ATTEMPTS)) {
        const log = readFileSync(this.#file('temporal.log'), 'utf8').trim().slice(-1000);
        throw new Error(`the embedded Temporal server (${this.#options.program}) did not start: ${log}`);
      }
      if (hasDied) {
        await this.#launchOnFreePorts();
      }
    }
    this.#supervised = true;
  }

  /** Its database is safe from a kill, and a graceful stop takes seconds. */
  async stop(): Promise<void> {
    this.#supervised = false;
    if (isRunning(this.#child)) {
      this.#child.kill('SIGKILL');
      await once(this.#child, 'exit');
    }
    rmSync(this.#file('temporal.pid'), { force: true });
  }

  async #launchOnFreePorts(): Promise<void> {
    this.#ports = { grpc: await getPort({ host: HOST }), ui: await getPort({ host: HOST }) };
    this.#launch();
  }

  #launch(): void {
    const { program, directory, ui } = this.#options;
    const options = [
      ...['--ip', HOST, '--port', String(this.#ports.grpc), '--log-level', 'error'],
      ...['--db-filename', this.#file('temporal.db'), ...TUNING],
      ...(ui ? ['--ui-port', String(this.#ports.ui)] : ['--headless']),
    ];
    const log = openSync(this.#file('temporal.log'), 'w');
    // In a group of its own it does not get the terminal's Ctrl-C, so it is still there to cancel the run.
    this.#child = spawn('/bin/sh', ['-c', WATCHDOG, 'sh', program, 'server', 'start-dev', ...options], {
      stdio: ['pipe', log, log],
      detached: true,
      env: { PATH: process.env.PATH, HOME: process.env.HOME ?? directory },
    });
    closeSync(log);
    writeFileSync(this.#file('temporal.pid'), String(this.#child.pid));
    this.#child.once('exit', () => {
      if (this.#supervised) {
        setTimeout(() => this.#supervised && this.#launch(), RESTART_MILLIS).unref();
      }
    });
  }

  #file(name: string): string {
    return join(this.#options.directory, name);
  }
}

function isRunning(child: ChildProcess | undefined): child is ChildProcess {
  return child?.exitCode === null && child.signalCode === null;
}

async function accepts(port: number): Promise<boolean> {
  const socket = connect(port, HOST);
  const accepted = await once(socket, 'connect').then(
    () => true,
    () => false,
  );
  socket.destroy();
  return accepted;
}

/** A second server would open the same database without complaint. The id may belong to another process by now. */
function killOrphan(directory: string): void {
  const file = join(directory, 'temporal.pid');
  const pid = existsSync(file) ? Number(readFileSync(file, 'utf8')) : 0;
  try {
    if (pid > 0 && commandOf(pid).includes(join(directory, 'temporal.db'))) {
      process.kill(pid, 'SIGKILL');
    }
  } catch {
    // It is gone.
  }
}

function commandOf(pid: number): string {
  return process.platform === 'linux'
    ? readFileSync(`/proc/${pid}/cmdline`, 'utf8')
    : execFileSync('ps', ['-ww', '-o', 'args=', '-p', String(pid)], { encoding: 'utf8' });
}
