// These files are plain JavaScript because the launcher imports them under node_modules, where Node strips no types.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

/** Where programs and bundles are kept. The directory may not exist yet. */
export function getCacheDirectory() {
  if (process.env.SERVICE_CACHE_DIR) return resolve(process.env.SERVICE_CACHE_DIR);
  // Root runs these programs as an unprivileged user, who cannot enter root's home.
  if (process.getuid?.() === 0) return process.platform === 'darwin' ? '/Library/Caches/assay' : '/var/cache/assay';
  return getUserDirectory('XDG_CACHE_HOME', '.cache', 'Library/Caches');
}

/** Where embedded state is kept when SERVICE_DATA_DIR is not set. The directory may not exist yet. */
export function getDefaultDataDirectory() {
  return getUserDirectory('XDG_DATA_HOME', '.local/share', 'Library/Application Support');
}

/** The directory that holds Assay's package.json, from a checkout and from built code alike. */
export function getPackageRoot() {
  const moduleDirectory = dirname(fileURLToPath(import.meta.url));
  for (let directory = moduleDirectory; directory !== dirname(directory); directory = dirname(directory)) {
    if (existsSync(join(directory, 'package.json'))) return directory;
  }
  throw new Error(`No package.json was found above ${moduleDirectory}. Install Assay again.`);
}

/** @param {string} variable @param {string} onLinux @param {string} onMac */
function getUserDirectory(variable, onLinux, onMac) {
  const configured = process.env[variable];
  if (configured && isAbsolute(configured)) return join(configured, 'assay');
  return join(homedir(), process.platform === 'darwin' ? onMac : onLinux, 'assay');
}
