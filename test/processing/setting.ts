import { fromTable, toTable } from '../support/dev-workspace';

export const TOLERANT = { dirtyRecordsCleansing: { maxRatio: 1 } };

/** Runs a task from a table of the source into the target's of the same name. */
export function copyTable({ workspace }, name, operator, { from = {}, to = {}, mapping = undefined } = {}) {
  return workspace.copy({ from: fromTable(name, from), to: toTable(name, to), operator, mapping }, { name });
}

/** What `penstock validate` says of a task. */
export async function problemsOf({ workspace }, parts) {
  const { body } = await workspace.api('PUT', '/tasks/judged', workspace.taskText(parts));
  return body.error;
}

export async function replay({ workspace }, { id }) {
  const { body } = await workspace.api('POST', `/runs/${id}/dirty/replay`);
  return workspace.finished(body.id);
}

/** Changes `penstock.yaml` for as long as a test takes. */
export async function withSettings({ workspace }, settings, work) {
  workspace.configure(settings);
  try {
    await work();
  } finally {
    workspace.configure(Object.fromEntries(Object.keys(settings).map((key) => [key, undefined])));
  }
}

export const masks = (rules) => Object.entries(rules).map(([column, rule]) => ({ column, rule }));
