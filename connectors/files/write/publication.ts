import { Failure } from '../../../definitions/failure';
import type { Outcome, Turn } from '../../contract';
import { inBatches, mapConcurrently } from '../concurrently';
import { loadKeyOf, PUBLISHING_FLAG, SUCCESS_MARKER } from '../file-names';
import { joinPath, nameOf, parentOf } from '../storage/paths';
import type { Destination } from './destination';
import type { Intent } from './intent';
import { stagingGone } from './stage';

const FILES_PER_STEP = 200;

/**
 * Carries out an intent. Every step can be repeated, and none heeds the abort signal.
 *
 * A frozen publisher can wake between asking for the turn and acting. So all that a step creates is a copy of a staged
 * file, which is gone once the publish has finished, and the files that it deletes have names that no later load uses.
 * `_SUCCESS` is the exception, which `#mendMarkers` makes up for.
 */
export class Publication {
  readonly #destination: Destination;
  readonly #key: string;
  readonly #intent: Intent;
  readonly #turn: Turn;

  constructor(destination: Destination, key: string, intent: Intent, turn: Turn) {
    this.#destination = destination;
    this.#key = key;
    this.#intent = intent;
    this.#turn = turn;
  }

  /** Makes the load count as published. */
  async begin(): Promise<void> {
    const { storage, path } = this.#destination;
    await this.#checkTurn();
    await storage.write(this.#intent.token, markerText(this.#key));
    try {
      await this.#turn.remember(this.#intent);
    } catch (error) {
      // While the staging area is open the intent may have been stored after all, and then it needs its token.
      if (!(await storage.stat(this.#destination.openMarker(this.#key)))) {
        await storage.remove([this.#intent.token]);
        await storage.prune(this.#destination.staging(this.#key), path);
      }
      throw error;
    }
  }

  async rollForward(): Promise<Outcome> {
    const { storage, base } = this.#destination;
    const { token, marked, emptied, remove, outcome } = this.#intent;
    if (await this.#isUnfinished()) {
      await this.#eachStep(marked, (folder) => storage.copy(token, this.#flag(folder)));
      await this.#removeMarkers();
      await this.#reveal();
      await this.#removeInSteps(remove);
      await this.#eachStep(marked.slice(1), (folder) => this.#mark(folder));
      await this.#eachStep([base], (folder) => this.#mark(folder));
    }
    await this.#checkTurn();
    await this.#destination.clearStaging(this.#key, [token]);
    await storage.remove(marked.map((folder) => this.#flag(folder)));
    for (const folder of new Set([...remove.map(parentOf), ...emptied])) {
      await storage.prune(folder, base);
    }
    return outcome;
  }

  /** The token goes last of all, unless someone has deleted the staging area. Then it is made again. */
  async #isUnfinished(): Promise<boolean> {
    const { storage, base } = this.#destination;
    const { token, earlierMarker } = this.#intent;
    if (await storage.stat(token)) {
      return true;
    }
    const marker = await storage.stat(joinPath(base, SUCCESS_MARKER));
    if (marker && marker.version !== earlierMarker) {
      return false;
    }
    await this.#checkTurn();
    await storage.write(token, markerText(this.#key));
    await this.#checkStaged();
    return true;
  }

  async #removeMarkers(): Promise<void> {
    const { marked, emptied } = this.#intent;
    for (const folders of inBatches([...marked, ...emptied], FILES_PER_STEP)) {
      await this.#checkTurn();
      try {
        await this.#destination.storage.remove(folders.map((folder) => joinPath(folder, SUCCESS_MARKER)));
      } finally {
        if (!(await this.#turn.held())) {
          await this.#mendMarkers(folders);
        }
      }
    }
  }

  /** Puts back the markers that were removed too late, unless a publish that will write them is under way. */
  async #mendMarkers(folders: readonly string[]): Promise<void> {
    const { storage } = this.#destination;
    await mapConcurrently(folders, async (folder) => {
      const files = await storage.list(folder);
      const names = files.filter((file) => parentOf(file.path) === folder).map((file) => nameOf(file.path));
      if (names.some((name) => name === SUCCESS_MARKER || name.startsWith(PUBLISHING_FLAG))) {
        return;
      }
      const [newest] = files.filter((file) => loadKeyOf(file.path)).sort((left, right) => right.arrived - left.arrived);
      if (newest || (folder === this.#destination.base && this.#intent.reveal.length === 0)) {
        await storage.write(joinPath(folder, SUCCESS_MARKER), markerText(loadKeyOf(newest?.path ?? '') ?? this.#key));
      }
    });
  }

  async #reveal(): Promise<void> {
    const { storage } = this.#destination;
    let moved = 0;
    await this.#eachStep(this.#intent.reveal, async ({ staged, final }) => {
      const found = await storage.move(staged, final);
      moved += Number(found);
    });
    if (moved < this.#intent.reveal.length) {
      await this.#checkStaged();
    }
  }

  /** Old files are deleted only after the last new one shows, so a load that has lost a file can still step back. */
  async #checkStaged(): Promise<void> {
    const { storage } = this.#destination;
    const { token, reveal, marked, emptied, earlierMarker } = this.#intent;
    const found = await mapConcurrently(
      reveal,
      async (file) => (await storage.stat(file.staged)) ?? storage.stat(file.final),
    );
    if (found.every((file) => file !== undefined)) {
      return;
    }
    await this.#checkTurn();
    // Without its token, a repeated call would take the load for finished.
    await storage.write(token, markerText(this.#key));
    await this.#removeInSteps(reveal.map((file) => file.final));
    await this.#removeInSteps(marked.map((folder) => this.#flag(folder)));
    if (earlierMarker !== null) {
      await this.#mendMarkers([...marked, ...emptied]);
    }
    throw stagingGone(this.#destination, this.#key);
  }

  async #mark(folder: string): Promise<void> {
    if (!(await this.#destination.storage.copy(this.#intent.token, joinPath(folder, SUCCESS_MARKER)))) {
      throw new Failure('transient', `${this.#destination.place(folder)}: its staged ${SUCCESS_MARKER} is gone.`);
    }
  }

  #flag(folder: string): string {
    return joinPath(folder, PUBLISHING_FLAG + this.#key);
  }

  async #eachStep<Item>(items: readonly Item[], act: (item: Item) => Promise<unknown>): Promise<void> {
    for (const batch of inBatches(items, FILES_PER_STEP)) {
      await this.#checkTurn();
      await mapConcurrently(batch, act);
    }
  }

  async #removeInSteps(paths: readonly string[]): Promise<void> {
    for (const batch of inBatches(paths, FILES_PER_STEP)) {
      await this.#checkTurn();
      await this.#destination.storage.remove(batch);
    }
  }

  async #checkTurn(): Promise<void> {
    if (!(await this.#turn.held())) {
      const place = this.#destination.place(this.#destination.base);
      throw new Failure('transient', `${place}: this attempt lost its turn to publish.`);
    }
  }
}

function markerText(key: string): string {
  return `${JSON.stringify({ load: key })}\n`;
}
