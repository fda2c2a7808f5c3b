import { constants } from 'node:os';
import { delimiter, join } from 'node:path';
import { getCacheDirectory, getPackageRoot } from '../../lib/portable/directories.js';
import { exitWhenNpmExits, runChild } from './child.js';
import { ensureChromium } from './chromium.js';
import { ensureEnvironment } from './environment.js';
import { logSetupProgress } from './install.js';
import { ensurePackages } from './packages.js';

/** Exit code 1 would tell a CI job that issues were found. */
const EXIT_NO_VERDICT = 2;
const MIN_NODE_MAJOR = 26;

/** Runs `callback`, and turns a failure into a message and an exit code. @param {() => Promise<void>} callback */
export async function runLauncher(callback) {
  exitWhenNpmExits();
  try {
    // An older Node must reach this check, so the launcher's static imports use only APIs that it has.
    if (Number.parseInt(process.versions.node, 10) < MIN_NODE_MAJOR) {
      throw new Error(
        `Node ${MIN_NODE_MAJOR} or later is required, but ${process.execPath} is ${process.versions.node}. Install it from https://nodejs.org.`,
      );
    }
    await callback();
  } catch (error) {
    logSetupProgress(/** @type {Error} */ (error).message);
    process.exit(EXIT_NO_VERDICT);
  }
}

/**
 * Installs whatever is missing, and returns the variables to run under.
 * @param {{ browser: boolean }} needs
 * @returns {Promise<NodeJS.ProcessEnv>}
 */
export async function setUpEnvironment({ browser }) {
  const root = getPackageRoot();
  const binDirectory = await ensureEnvironment(join(root, 'environment.yml'));
  const env = {
    NODE_COMPILE_CACHE: join(getCacheDirectory(), 'compiled'),
    ...process.env,
    PATH: [binDirectory, process.env.PATH].filter(Boolean).join(delimiter),
  };
  await ensurePackages(root, env);
  const chromium = browser && (await ensureChromium(env));
  return chromium ? { ...env, CHROMIUM_PATH: chromium } : env;
}

/**
 * Runs `program`, then exits with its exit code or signal.
 * @param {NodeJS.ProcessEnv} env @param {string} program @param {string[]} args
 */
export async function runAndExit(env, program, args) {
  const { code, signal } = await runChild(program, args, { env, stdio: 'inherit' });
  if (!signal) process.exit(code);
  process.kill(process.pid, signal);
  process.exit(128 + constants.signals[signal]);
}
