/** For tests that take too long for every run. */
export function describeSlow(title: string, tests: () => void) {
  if (process.env.PENSTOCK_TEST_SLOW) {
    describe(title, tests);
  } else {
    test.skip(`${title}: slow, so only \`npm run test:all\` runs it`, tests);
  }
}
