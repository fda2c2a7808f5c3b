import { createHash } from 'node:crypto';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { getCacheDirectory } from '../../lib/portable/directories.js';
import { findProgram } from '../../lib/portable/processes.js';
import { installOnce, logSetupProgress, runInstaller } from './install.js';
import { fetchMicromamba, getPinnedRelease } from './micromamba.js';

/**
 * Makes sure that the file's conda-forge environment exists, and returns its bin directory.
 * Each list of packages has its own directory, so an upgrade never changes the files under a running service.
 * @param {string} file
 */
export async function ensureEnvironment(file) {
  const packages = listCondaPackages(readFileSync(file, 'utf8'), process.platform);
  const prefix = join(
    getCacheDirectory(),
    `env-${createHash('sha256').update(packages.join()).digest('hex').slice(0, 12)}`,
  );
  const binDirectory = join(prefix, 'bin');
  const completionMarker = join(prefix, '.finished');

  await installOnce(
    () => existsSync(completionMarker) && existsSync(join(binDirectory, 'node')),
    async () => {
      logSetupProgress(`Installing ${packages.join(', ')} from conda-forge into ${prefix}. This happens once.`);
      const conda = findProgram('micromamba', 'mamba', 'conda') ?? (await fetchMicromamba(getPinnedRelease()));
      rmSync(prefix, { recursive: true, force: true });
      // A separate download directory, since packages are hard-linked from it and keep its permissions.
      const downloadDirectory = join(getCacheDirectory(), 'conda');
      const env = {
        MAMBA_ROOT_PREFIX: downloadDirectory,
        ...process.env,
        CONDA_PKGS_DIRS: join(downloadDirectory, 'pkgs'),
      };
      const channelFlags = ['--override-channels', '--channel', 'conda-forge'];
      await runInstaller(conda, ['create', '--yes', '--prefix', prefix, ...channelFlags, ...packages], { env });
      writeFileSync(completionMarker, '');
    },
  );
  return binDirectory;
}

/**
 * The packages that environment.yml lists for a platform. They go on the command line because
 * only micromamba understands the file's `sel(linux)`, and no YAML library is installed yet.
 * @param {string} text @param {string} platform
 */
export function listCondaPackages(text, platform) {
  const [, list = ''] = text.split(/^dependencies:/m);
  const system = platform === 'darwin' ? 'osx' : platform;
  return [...list.matchAll(/^ *- +(?:sel\((\w+)\): +)?([^\s#]+)/gm)].flatMap(([, selector = system, name = '']) =>
    selector === system ? [name] : [],
  );
}
