module.exports = {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  transform: { '\\.[jt]s$': ['@swc/jest', { jsc: { target: 'es2023' } }] },
  // The independent Parquet reader comes only as ES modules.
  transformIgnorePatterns: ['/node_modules/(?!hyparquet|hysnappy)', '/dist/'],
  globalSetup: '<rootDir>/test/support/start-servers.ts',
  globalTeardown: '<rootDir>/test/support/stop-servers.ts',
  // Most tests wait for other processes, so one worker for each core keeps the machine busy without starving them.
  maxWorkers: '100%',
  testTimeout: 120_000,
};
