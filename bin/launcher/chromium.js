import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { findChromium } from '../../lib/portable/chromium.js';
import { getCacheDirectory } from '../../lib/portable/directories.js';
import { findProgram } from '../../lib/portable/processes.js';
import { installOnce, logSetupProgress, runInstaller } from './install.js';

/**
 * Finds or installs Chromium, and returns its path. Most of Assay works without it, so a failure only warns.
 * @param {NodeJS.ProcessEnv} env
 */
export async function ensureChromium(env) {
  const browsers = join(getCacheDirectory(), 'browsers');
  const link = join(browsers, 'chromium');
  const findExecutable = () => findChromium() ?? (existsSync(link) ? realpathSync(link) : undefined);
  try {
    await installOnce(findExecutable, async () => {
      if (process.getuid?.() === 0 && findProgram('apt-get')) installByApt();
      if (findExecutable()) return;
      const program = await installByPlaywright(browsers, env);
      rmSync(link, { force: true });
      symlinkSync(program, link);
    });
  } catch (error) {
    logSetupProgress(/** @type {Error} */ (error).message);
    logSetupProgress('Checks that need a browser cannot run. Install Chromium, or set CHROMIUM_PATH to it.');
  }
  return findExecutable();
}

/** Not through `runInstaller`: killing apt along with the launcher would leave the system's packages half set up. */
function installByApt() {
  logSetupProgress('Installing Chromium with apt');
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  for (const args of [['update'], ['install', '--yes', '--no-install-recommends', 'chromium']]) {
    spawnSync('apt-get', ['-q', '-o', 'DPkg::Lock::Timeout=120', ...args], { env, stdio: ['ignore', 2, 2] });
  }
}

/** @param {string} browsers @param {NodeJS.ProcessEnv} env */
async function installByPlaywright(browsers, env) {
  logSetupProgress(`Installing Chromium with Playwright's installer into ${browsers}`);
  const installer = join(dirname(createRequire(import.meta.url).resolve('playwright-core/package.json')), 'cli.js');
  await runInstaller('node', [installer, 'install', '--only-shell', 'chromium'], {
    env: { ...env, PLAYWRIGHT_BROWSERS_PATH: browsers },
  });
  const files = readdirSync(browsers, { recursive: true, encoding: 'utf8' });
  const program = files.find((file) => /\/(chrome-headless-shell|headless_shell)$/.test(file));
  if (!program) throw new Error(`Playwright's installer left no Chromium in ${browsers}.`);
  return join(browsers, program);
}
