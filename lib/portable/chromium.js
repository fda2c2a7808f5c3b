import { readFileSync, realpathSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { listPrograms } from './processes.js';

const PROGRAM_NAMES = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome', 'chrome'];
const MAX_WRAPPER_BYTES = 64 * 1024;

/**
 * Whether the existing program `path` starts a snap, as Ubuntu's Chromium does through a link or a wrapper script.
 * A snap needs snapd, which a sandbox cannot reach.
 * @param {string} path
 */
export function isSnap(path) {
  if (basename(realpathSync(path)) === 'snap') return true;
  return statSync(path).size <= MAX_WRAPPER_BYTES && readFileSync(path, 'utf8').includes('/snap/bin/');
}

/** The Chromium that `CHROMIUM_PATH` names, else the first on PATH that is not a snap. */
export function findChromium() {
  return process.env.CHROMIUM_PATH || listPrograms(...PROGRAM_NAMES).find((path) => !isSnap(path));
}
