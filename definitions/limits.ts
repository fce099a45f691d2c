/** Input past these is refused. docs/operations.md lists them. */
export const LIMITS = {
  definitionBytes: 1024 * 1024,
  nesting: 64,
  yamlAliases: 100,
  nodes: 500,
  forEachItems: 100_000,
  concurrency: 100,
  retries: 100,
  parallelism: 64,
  tables: 10_000,
  splits: 1000,
  formulaCharacters: 4000,
  formulaDepth: 40,
  patternCharacters: 1000,
  rowBytes: 64 * 1024 * 1024,
} as const;
