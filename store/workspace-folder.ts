import { CONNECTORS } from '../connectors/registry';
import { parseWorkspace, type Workspace } from '../definitions/workspace';
import { WorkspaceFiles } from './workspace-files';

export const SETTINGS_FILE = 'penstock.yaml';

/** One small load asks for the settings dozens of times. */
const FRESH_MILLIS = 50;

/** A workspace with its settings. They are read again and again, so a mended password needs no restart. */
export class WorkspaceFolder extends WorkspaceFiles {
  #parsed: { readonly text: string; readonly workspace: Workspace } | undefined;
  #readAt = 0;

  /** For work in progress, which goes on under the last good settings while the file is being edited. */
  settings(): Workspace {
    if (this.#parsed && performance.now() - this.#readAt < FRESH_MILLIS) {
      return this.#parsed.workspace;
    }
    try {
      return this.checkedSettings();
    } catch (error) {
      if (!this.#parsed) {
        throw error;
      }
      return this.#parsed.workspace;
    }
  }

  /** For a new request, which is told of a mistake in the file. */
  checkedSettings(): Workspace {
    const source = this.read(SETTINGS_FILE, `${this.directory} is not a workspace. Make one with: penstock init`);
    if (this.#parsed?.text !== source.text) {
      this.#parsed = { text: source.text, workspace: parseWorkspace(source, CONNECTORS) };
    }
    this.#readAt = performance.now();
    return this.#parsed.workspace;
  }
}
