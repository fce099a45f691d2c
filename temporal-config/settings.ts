import { join } from 'node:path';
import type { Environment } from '../definitions/secrets';

export const WORKFLOW_BUNDLE = join(__dirname, 'workflow-bundle.js');

/** Where a Temporal server is, and what Penstock's part of it is called. */
export interface TemporalSettings {
  readonly address: string;
  readonly namespace: string;
  readonly taskQueue: string;
  readonly uiUrl: string | undefined;
}

export function clusterSettings(environment: Environment): TemporalSettings {
  return {
    address: environment.TEMPORAL_ADDRESS || '127.0.0.1:7233',
    namespace: environment.TEMPORAL_NAMESPACE || 'default',
    taskQueue: environment.PENSTOCK_TASK_QUEUE || 'penstock',
    uiUrl: environment.TEMPORAL_UI_URL || 'http://localhost:8233',
  };
}

export function splitQueueOf({ taskQueue }: TemporalSettings): string {
  return `${taskQueue}-splits`;
}
