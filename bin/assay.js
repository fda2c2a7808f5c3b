#!/usr/bin/env node
// The `assay` command. It needs no npm packages, installs what is missing, and runs the CLI.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { getPackageRoot } from '../lib/portable/directories.js';
import { addMemorySettings } from '../lib/portable/memory.js';
import { runAndExit, runLauncher, setUpEnvironment } from './launcher/launch.js';
import { ensurePackages, isCheckout } from './launcher/packages.js';

const args = process.argv.slice(2);
const [command = 'help'] = args;
const root = getPackageRoot();
const entry = join(root, isCheckout(root) ? 'cli/main.ts' : 'dist/cli/main.js');

const needsNoServer = ['help', '--version', '-V'].includes(command) || args.includes('--help') || args.includes('-h');

if (command === 'run-pentest') {
  // The client reads its arguments from here, and needs nothing installed.
  process.argv.splice(2, 1);
  await runLauncher(() => import(pathToFileURL(join(root, 'bin/ci-client.mjs')).href));
} else if (needsNoServer) {
  await runLauncher(() => ensurePackages(root, process.env));
  await import(pathToFileURL(entry).href);
} else {
  await runLauncher(async () => {
    const env = await setUpEnvironment({ browser: ['serve', 'demo', 'scan', 'worker', 'doctor'].includes(command) });
    await runAndExit(['serve', 'worker'].includes(command) ? addMemorySettings(env) : env, 'node', [entry, ...args]);
  });
}
