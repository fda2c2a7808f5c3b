import { createHash } from 'node:crypto';
import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { getCacheDirectory } from '../../lib/portable/directories.js';
import { logSetupProgress } from './install.js';

const RELEASE_URL = 'https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0';
/** @type {Record<string, [string, string]>} Each machine's build, and its SHA-256. */
const BUILDS = {
  'linux-x64': ['linux-64', '366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3'],
  'linux-arm64': ['linux-aarch64', '9f93b974adcb4d166996af969b6cd371287d1a3e52733704727884d9b74cb7a7'],
  'darwin-x64': ['osx-64', '1e71054bb3ac9a076e21f7ec48acfef536f9b3f1408f371a942784bf5ef83d8a'],
  'darwin-arm64': ['osx-arm64', 'ec2a072f028e1a7cf20f3e2e74d5a8127cf5a5f27636375b5359811565f4e5be'],
};
const REMEDY = 'Put micromamba, mamba or conda on PATH and run this again.';

export function getPinnedRelease(platform = `${process.platform}-${process.arch}`) {
  const build = BUILDS[platform];
  if (!build) throw new Error(`Assay's servers run on Linux (also under WSL) and macOS, not on ${platform}.`);
  return { url: `${RELEASE_URL}/micromamba-${build[0]}`, sha256: build[1] };
}

/**
 * Downloads micromamba into the cache directory, and returns its path. Nothing is kept unless the digest matches.
 * @param {{ url: string, sha256: string }} release
 */
export async function fetchMicromamba({ url, sha256 }, directory = getCacheDirectory()) {
  const program = join(directory, `micromamba-${sha256.slice(0, 12)}`);
  if (existsSync(program)) return program;

  logSetupProgress(`Downloading ${url}`);
  const bytes = await downloadFile(url).catch((error) => {
    throw new Error(`Could not download ${url} (${error.cause?.message ?? error.message}). ${REMEDY}`);
  });
  const digest = createHash('sha256').update(bytes).digest('hex');
  if (digest !== sha256) throw new Error(`${url} has the SHA-256 ${digest}, not the expected ${sha256}. ${REMEDY}`);
  writeFileSync(`${program}.new`, bytes, { mode: 0o755, flush: true });
  renameSync(`${program}.new`, program);
  return program;
}

/** @param {string} url */
async function downloadFile(url) {
  const response = await fetch(url, { signal: AbortSignal.timeout(600_000) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}
