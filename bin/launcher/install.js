import { accessSync, constants, mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { withFileLock } from '../../lib/portable/claims.js';
import { getCacheDirectory } from '../../lib/portable/directories.js';
import { runChild } from './child.js';

/** Standard output belongs to the command, which may be printing JSON. @param {string} message */
export function logSetupProgress(message) {
  process.stderr.write(`assay: ${message}\n`);
}

/**
 * Calls `install` unless `isDone`, one process at a time.
 * @param {() => unknown} isDone @param {() => Promise<void>} install
 */
export async function installOnce(isDone, install) {
  if (isDone()) return;
  // What root installs is run by an unprivileged user.
  const umask = process.umask(0o022);
  try {
    await withFileLock(
      ensureLockDirectory(),
      async () => (isDone() ? undefined : install()),
      (pid) => logSetupProgress(`Waiting for process ${pid}, which is setting Assay up`),
    );
  } finally {
    process.umask(umask);
  }
}

/**
 * Runs an installer with all its output on standard error.
 * @param {string} program @param {string[]} args @param {{ env: NodeJS.ProcessEnv, cwd?: string }} options
 */
export async function runInstaller(program, args, options) {
  const { code, signal } = await runChild(program, args, { ...options, stdio: ['ignore', 2, 2] });
  if (signal) process.kill(process.pid, signal);
  if (code !== 0) {
    throw new Error(`${basename(program)} failed, for the reason above. Once that is fixed, run this again.`);
  }
}

function ensureLockDirectory() {
  const directory = join(getCacheDirectory(), 'lock');
  try {
    mkdirSync(directory, { recursive: true });
    accessSync(directory, constants.W_OK);
    return directory;
  } catch (error) {
    const reason = /** @type {NodeJS.ErrnoException} */ (error).code;
    throw new Error(
      `Cannot install into ${getCacheDirectory()} (${reason}). Set SERVICE_CACHE_DIR to a writable directory.`,
    );
  }
}
