import { availableParallelism } from 'node:os';
import type { Logger } from 'pino';
import type { Spool } from '../connectors/bulk/spool';
import type { Connector, ConnectorSpec, DataSource } from '../connectors/contract';
import type { Capabilities } from '../definitions/capabilities';
import { Failure } from '../definitions/failure';
import { type Environment, fillEnvironment, redact, secretsOf } from '../definitions/secrets';
import { type DataSourceChoice, findDataSource, missingSetting, type Workspace } from '../definitions/workspace';
import type { Store } from '../store/store';
import type { WorkspaceFolder } from '../store/workspace-folder';
import { digest } from './digest';
import { SpoolArea } from './spool-area';

/** A data source, ready for use. */
export interface Endpoint {
  readonly dataSource: DataSource;
  readonly connector: Connector;
  readonly capabilities: Capabilities;
}

const SHORTEST_MASKING_KEY = 16;

/** What the engine's steps share in one process. */
export class Runtime {
  readonly store: Store;
  readonly folder: WorkspaceFolder;
  readonly log: Logger;
  readonly spoolArea: SpoolArea;
  readonly #environment: Environment;
  readonly #secrets = new Set<string>();

  constructor(store: Store, folder: WorkspaceFolder, log: Logger, environment: Environment) {
    this.store = store;
    this.folder = folder;
    this.log = log;
    this.spoolArea = new SpoolArea(environment.PENSTOCK_SPOOL_DIR ?? folder.state('spool'));
    this.#environment = environment;
  }

  /** As `penstock.yaml` has it now. */
  async endpoint(choice: DataSourceChoice): Promise<Endpoint> {
    const workspace = this.folder.settings();
    const { kind } = findDataSource(workspace, choice);
    return {
      dataSource: this.#dataSource(workspace, choice),
      connector: await (kind as ConnectorSpec).load(),
      capabilities: kind.capabilities,
    };
  }

  #dataSource(workspace: Workspace, choice: DataSourceChoice): DataSource {
    const { name, kind, definition } = findDataSource(workspace, choice);
    return {
      name,
      type: kind.type,
      settings: this.#filled(`data source "${name}"`, definition, secretsOf),
      workspace: this.folder.directory,
      timezone: workspace.timezone,
      storages: kind
        .storages?.(definition)
        .map(([, dataSourceName]) => this.#dataSource(workspace, { dataSourceName })),
    };
  }

  /** A channel or a service, as `penstock.yaml` has it now. */
  setting<Settings>(
    kind: 'channel' | 'service',
    name: string,
    among: (workspace: Workspace) => Readonly<Record<string, Settings>>,
    secretsIn: (settings: Settings) => readonly string[],
  ): Settings {
    const known = among(this.folder.settings());
    const missing = missingSetting(kind, name, known);
    if (missing) {
      throw new Failure('permanent', missing);
    }
    return this.#filled(`${kind} "${name}"`, known[name] as Settings, secretsIn);
  }

  #filled<Settings>(owner: string, written: Settings, secretsIn: (settings: Settings) => readonly string[]): Settings {
    const settings = fillEnvironment(owner, written, this.#environment);
    for (const secret of secretsIn(settings)) {
      this.#secrets.add(secret);
    }
    return settings;
  }

  /** The secret of the `hash` rule. */
  async maskingKey(): Promise<string> {
    const { maskingKey: written } = this.folder.settings();
    const key =
      written === undefined
        ? await this.store.secrets.ensure('masking')
        : fillEnvironment('"maskingKey"', written, this.#environment);
    this.#secrets.add(key);
    if (key.length < SHORTEST_MASKING_KEY) {
      throw new Failure(
        'permanent',
        `penstock.yaml: "maskingKey" could be guessed. Give it at least ${SHORTEST_MASKING_KEY} random characters`,
      );
    }
    return key;
  }

  /** For rows that were planned with a key, which every worker must have. */
  async maskingKeyFor({ keyDigest }: { readonly keyDigest?: string }): Promise<string | undefined> {
    const key = keyDigest && (await this.maskingKey());
    if (key && digest(key) !== keyDigest) {
      throw new Failure('startOver', 'this worker has another "maskingKey" than the one that planned the load');
    }
    return key;
  }

  /** For any text on its way to a log, the store, Temporal or an API answer. */
  redact(text: string): string {
    // PostgreSQL, as the store, cannot hold NUL.
    return redact(text, [...this.#secrets]).replaceAll('\0', '\\0');
  }

  /** How long a silent process keeps what it holds. */
  get leaseMillis(): number {
    return this.folder.settings().heartbeatTimeoutSeconds * 1000;
  }

  /** `streams` share the cores. */
  async openSpool(signal: AbortSignal, streams = 1): Promise<Spool> {
    const { Spool } = await import('../connectors/bulk/spool');
    const threads = Math.max(1, Math.floor(availableParallelism() / streams));
    return Spool.open(this.spoolArea.watched(), { threads, signal });
  }

  async withSpool<Result>(signal: AbortSignal, work: (spool: Spool) => Promise<Result>): Promise<Result> {
    const spool = await this.openSpool(signal);
    try {
      return await work(spool);
    } finally {
      await spool.close();
    }
  }
}
