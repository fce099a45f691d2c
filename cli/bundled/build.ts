import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build, type Plugin } from 'esbuild';
import { loadGrammar } from '../../definitions/formula/grammar';
import { Output } from '../output';
import { BUNDLE, CODE_CACHE, runBundle } from './load';

const PACKAGE = join(__dirname, '../../..');

/** Ohm reads a grammar's recipe much faster than its text. */
const compiledGrammar: Plugin = {
  name: 'compiled grammar',
  setup(bundler) {
    const recipe = (loadGrammar() as unknown as { toRecipe(): string }).toRecipe();
    bundler.onLoad({ filter: /formula[/\\]grammar\.ts$/ }, () => ({
      contents: `export const loadGrammar = () => require('ohm-js').makeRecipe(${recipe});`,
    }));
  },
};

/** The command line tells wrong input by its class, so there must be only one. */
const sharedProblems: Plugin = {
  name: 'shared problems',
  setup(bundler) {
    bundler.onResolve({ filter: /\/problems$/ }, () => ({ path: '../../definitions/problems', external: true }));
  },
};

/** Zod's messages in sixty languages would be a third of the file. English comes in by another way. */
const noLocales: Plugin = {
  name: 'no locales',
  setup(bundler) {
    bundler.onLoad({ filter: /zod[/\\]v4[/\\]locales[/\\]index\.js$/ }, () => ({ contents: '' }));
  },
};

class SilentOutput extends Output {
  override result(): void {}
}

/** Part of the build. */
async function bundleValidate(): Promise<void> {
  await build({
    entryPoints: [join(PACKAGE, 'cli/commands/validate.ts')],
    outfile: BUNDLE,
    bundle: true,
    platform: 'node',
    target: 'node20',
    minifyWhitespace: true,
    // Zod would write and compile a parser for each object, which pays only where it is used many times.
    banner: { js: 'globalThis.__zod_globalConfig = { jitless: true };' },
    // Only patterns need the first, and validation loads no connector.
    external: ['re2js', './connector'],
    plugins: [compiledGrammar, sharedProblems, noLocales],
  });
  const { script, exports } = runBundle();
  // V8 compiles a function at its first call, and the cache holds only those that are compiled.
  await exports.validate({ workspace: join(PACKAGE, 'examples/quickstart'), output: new SilentOutput(false) });
  await writeFile(CODE_CACHE, script.createCachedData());
}

void bundleValidate();
