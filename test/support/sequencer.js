const { default: Sequencer } = require('@jest/test-sequencer');

/** The longest first. Without the times of an earlier run Jest goes by size, and the longest files are the smallest. */
const ORDER = [
  /-worker\.|-kills\.|crashes\.test|large-table|\/(hive|iceberg)/,
  /\/(crashes|nightly|contract|mysql|interfaces|sync)\//,
  /\/(copy|pipelines|postgres)\//,
  /./,
];

const rankOf = ({ path, context }) =>
  ORDER.findIndex((pattern) => pattern.test(path.slice(context.config.rootDir.length)));

module.exports = class extends Sequencer {
  sort(tests) {
    return super.sort(tests).toSorted((left, right) => rankOf(left) - rankOf(right));
  }
};
