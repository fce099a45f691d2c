const { readFileSync } = require('node:fs');
const { availableParallelism } = require('node:os');
const { join } = require('node:path');
const { packages } = require('./package-lock.json');

const isModule = (folder) => JSON.parse(readFileSync(join(__dirname, folder, 'package.json'))).type === 'module';

// Jest's `require` cannot load these as they are, as Node's does.
const ES_MODULES = Object.keys(packages)
  .filter((folder) => folder && !packages[folder].optional && isModule(folder))
  .map((folder) => `${folder.split('node_modules/').at(-1)}/`);

// Whole files that take too long for every run. `npm run test:all` runs them.
const SLOW = ['hive/hive', 'contract/iceberg', 'iceberg/crashes', 'mysql/crashes', 'pipelines/large-table'];
const leftOut = process.env.PENSTOCK_TEST_SLOW ? [] : SLOW.map((name) => `<rootDir>/test/${name}.test.ts`);

module.exports = {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  // Those need programs that take minutes to install. `npm run test:interop` runs them.
  testPathIgnorePatterns: ['<rootDir>/test/interop/', ...leftOut],
  transform: { '\\.[jt]s$': ['@swc/jest', { jsc: { target: 'es2024' } }] },
  transformIgnorePatterns: [`/node_modules/(?!.*/node_modules/|${ES_MODULES.join('|')})`, '<rootDir>/dist/'],
  setupFiles: ['<rootDir>/test/support/each-file.js'],
  testSequencer: '<rootDir>/test/support/sequencer.js',
  globalSetup: '<rootDir>/test/support/start-servers.ts',
  globalTeardown: '<rootDir>/test/support/stop-servers.ts',
  // Many tests wait for a timeout or a schedule, and the further worker fills those gaps.
  maxWorkers: availableParallelism() + 1,
  testTimeout: 240_000,
};
