import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { mkdir, mkdtempDisposable, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findProgram } from '../../lib/portable/processes.js';
import { parseOsvReport } from './advisories.ts';
import { getBaseName } from './program/program.ts';

export type Lockfile = [path: string, text: string];

export function findOsvScanner(): string | undefined {
  const bundledPath = fileURLToPath(new URL('node_modules/osv-scanner/osv-scanner', import.meta.url));
  return existsSync(bundledPath) ? bundledPath : findProgram('osv-scanner');
}

/**
 * Runs osv-scanner offline on `lockfiles`, with `archive` as the advisories of `ecosystem`. Returns its report, or
 * undefined if it fails to read any of them.
 */
export async function runOsvScanner(scannerPath: string, ecosystem: string, archive: Buffer, lockfiles: Lockfile[]) {
  await using workDirectory = await mkdtempDisposable(join(tmpdir(), 'osv-'));
  const databaseDirectory = join(workDirectory.path, 'database');
  await mkdir(join(databaseDirectory, 'osv-scanner', ecosystem), { recursive: true });
  await writeFile(join(databaseDirectory, 'osv-scanner', ecosystem, 'all.zip'), archive);
  // From version 2.5, it reads this directory instead.
  await symlink('osv-scanner', join(databaseDirectory, 'osv-scalibr'));
  const tempPaths = await Promise.all(
    lockfiles.map(async ([path, text], index) => {
      const directory = join(workDirectory.path, String(index));
      const tempPath = join(directory, getBaseName(path).replace(/^requirements.*/, 'requirements.txt'));
      await mkdir(directory);
      await writeFile(tempPath, text.replace(/^\uFEFF/, ''));
      return tempPath;
    }),
  );
  const args = [
    ...['scan', 'source', '--offline', '--no-resolve', '--allow-no-lockfiles', '--all-packages', '--format=json'],
    ...tempPaths.map((path) => `--lockfile=${path}`),
  ];
  // Version 2.5.0 ignores the first variable, and falls back to the user's cache directory.
  const env = { OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY: databaseDirectory, XDG_CACHE_HOME: databaseDirectory };
  const options = { env, cwd: workDirectory.path, maxBuffer: 2 ** 28 };
  // Exit code 1 means that something was found.
  const output = await new Promise<string | undefined>((resolve) =>
    execFile(scannerPath, args, options, (error, stdout) => resolve(!error || error.code === 1 ? stdout : undefined)),
  );
  if (output === undefined) return undefined;
  return parseOsvReport(output, (path) => lockfiles[tempPaths.indexOf(path)]);
}
