import { existsSync } from 'node:fs';
import { chmod, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fetchMicromamba, getPinnedRelease } from '../../../bin/launcher/micromamba.js';
import { findProgram } from '../../../lib/portable/processes.js';
import { runCommand } from './command.ts';

/** Outside root's home directory, because the servers run programs from it as `www-data`. */
export const CACHE_DIRECTORY = '/var/cache/assay-real-apps';

const COMMON_PACKAGES = ['nginx', 'iproute2', 'util-linux'];
const SERVICE_POLICY_PATH = '/usr/sbin/policy-rc.d';

async function getInstalledVersion(name: string): Promise<string | undefined> {
  const status = await runCommand(['dpkg-query', '--status', name]).catch(() => '');
  return /^Status: .* installed$/m.test(status) ? /^Version: (?<version>.+)/m.exec(status)?.groups?.version : undefined;
}

async function listServices(): Promise<string[]> {
  return existsSync('/etc/init.d') ? readdir('/etc/init.d') : [];
}

/** Runs `install` while `policy-rc.d` denies the start of services, and disables the new ones for the next boot. */
async function withServicesDenied(install: () => Promise<unknown>): Promise<void> {
  const original = existsSync(SERVICE_POLICY_PATH) ? await readFile(SERVICE_POLICY_PATH, 'utf8') : undefined;
  const existingServices = new Set(await listServices());
  await writeFile(SERVICE_POLICY_PATH, '#!/bin/sh\nexit 101\n');
  await chmod(SERVICE_POLICY_PATH, 0o755);
  try {
    await install();
    for (const service of await listServices()) {
      if (!existingServices.has(service)) await runCommand(['update-rc.d', service, 'disable']);
    }
  } finally {
    await (original === undefined ? rm(SERVICE_POLICY_PATH) : writeFile(SERVICE_POLICY_PATH, original));
  }
}

/** Installs those of `names` that are missing, and returns the version of the first. */
export async function installDebianPackages(names: [string, ...string[]]): Promise<string> {
  if (process.getuid?.() !== 0 || !existsSync('/etc/debian_version')) {
    throw new Error('The real-apps benchmark requires root on Debian: it installs packages and creates namespaces');
  }
  const required = [...COMMON_PACKAGES, ...names];
  const versions = await Promise.all(required.map(getInstalledVersion));
  const missing = required.filter((_, index) => !versions[index]);
  if (missing.length > 0) {
    console.error(`Installing ${missing.join(', ')}`);
    const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
    const options = ['--yes', '--no-install-recommends', '-o', 'DPkg::Lock::Timeout=600'];
    await runCommand(['apt-get', 'update'], env);
    await withServicesDenied(() => runCommand(['apt-get', 'install', ...options, ...missing], env));
  }
  return (await getInstalledVersion(names[0])) ?? '';
}

export function getCondaPrefix(name: string): string {
  return join(CACHE_DIRECTORY, `conda-${name}`);
}

/** Installs the conda-forge package `name`, which must have a program of the same name, if it is missing. */
export async function installCondaPackage(name: string): Promise<void> {
  const prefix = getCondaPrefix(name);
  if (existsSync(join(prefix, 'bin', name))) return;
  const micromamba = findProgram('micromamba') ?? (await fetchMicromamba(getPinnedRelease()));
  console.error(`Installing ${name} from conda-forge`);
  await runCommand([micromamba, 'create', '--yes', '-p', prefix, '--override-channels', '-c', 'conda-forge', name]);
}
