export default {
  roots: ['test'],
  testMatch: ['**/*.test.ts'],
  extensionsToTreatAsEsm: ['.ts'],
  transform: {
    '^.+\\.ts$': [
      '@swc/jest',
      { module: { type: 'es6' }, jsc: { target: 'esnext', parser: { syntax: 'typescript' } } },
    ],
  },
  globalSetup: './test/support/global-setup.js',
  globalTeardown: './test/support/global-teardown.js',
  testSequencer: './test/support/sequencer.js',
  // More than the two cores of CI, because most tests spend much of their time waiting for a server.
  maxWorkers: 4,
  // On a loaded machine, a worker with a large heap can take longer than the default 500 ms to exit.
  workerGracefulExitTimeout: 5000,
  testTimeout: 60_000,
};
