// Brings a fresh clone to a built one. It runs before any dependency is there, so it is plain JavaScript.
const { execFileSync } = require('node:child_process');
const { statSync } = require('node:fs');
const { join } = require('node:path');

const root = join(__dirname, '..');
const changedAt = (file) => statSync(join(root, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
const npm = (...args) => execFileSync('npm', args, { cwd: root, stdio: ['ignore', process.stderr, process.stderr] });

try {
  if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
    npm('ci', '--include=dev', '--no-audit', '--no-fund');
  }
  npm('run', '--silent', 'build');
} catch {
  process.exitCode = 1;
}
