import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { installOnce, logSetupProgress, runInstaller } from './install.js';

/** npm never publishes the lockfile. @param {string} root */
export const isCheckout = (root) => existsSync(join(root, 'package-lock.json'));

/** @param {string} root */
const getHiddenLockfilePath = (root) => join(root, 'node_modules/.package-lock.json');

/** Installs a checkout's npm packages unless they match its lockfile. @param {string} root @param {NodeJS.ProcessEnv} env */
export async function ensurePackages(root, env) {
  await installOnce(
    () => !isCheckout(root) || isInstallUpToDate(root),
    async () => {
      logSetupProgress('Installing npm packages');
      // `ci` starts from nothing, which after a small change of the lockfile is many times slower.
      const command = existsSync(getHiddenLockfilePath(root)) ? ['install', '--no-save'] : ['ci'];
      // `--loglevel` is set because `npm run -s` would be inherited, and hide the cause of a failure.
      const args = [...command, '--include=dev', '--no-audit', '--no-fund', '--loglevel=notice'];
      await runInstaller('npm', args, { env, cwd: root });
    },
  );
}

/**
 * npm writes its own record of node_modules last, so the record also shows that the install ran to its end.
 * @param {string} root
 */
function isInstallUpToDate(root) {
  const hiddenLockfile = getHiddenLockfilePath(root);
  if (!existsSync(hiddenLockfile)) return false;
  const installed = readLockedPackages(hiddenLockfile);
  return Object.entries(readLockedPackages(join(root, 'package-lock.json'))).every(
    ([path, { version, optional }]) =>
      path === '' || (installed[path] ? installed[path].version === version : optional),
  );
}

/** @param {string} lockfile @returns {Record<string, { version?: string, optional?: boolean }>} */
function readLockedPackages(lockfile) {
  try {
    return JSON.parse(readFileSync(lockfile, 'utf8')).packages;
  } catch (error) {
    throw new Error(`Cannot read ${lockfile}: ${/** @type {Error} */ (error).message}`);
  }
}
