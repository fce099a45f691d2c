import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Script } from 'node:vm';

type ValidateModule = typeof import('../commands/validate');

export const BUNDLE = join(__dirname, '../commands/validate.bundle.js');
export const CODE_CACHE = `${BUNDLE}.cache`;

/**
 * `validate` as one file that V8 has compiled before. Finding and compiling its two hundred modules takes several times
 * as long as checking a workspace. Another version of Node refuses the cache, and compiles the file itself.
 */
export function loadValidate(): ValidateModule {
  return runBundle(readFileSync(CODE_CACHE)).exports;
}

export function runBundle(cachedData?: Buffer): { script: Script; exports: ValidateModule } {
  const source = `(function (module, require) {${readFileSync(BUNDLE, 'utf8')}\n})`;
  const script = new Script(source, { filename: BUNDLE, cachedData });
  const bundled = { exports: {} as ValidateModule };
  script.runInThisContext()(bundled, createRequire(BUNDLE));
  return { script, exports: bundled.exports };
}
