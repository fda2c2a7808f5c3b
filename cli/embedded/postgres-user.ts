// PostgreSQL refuses to run as root, so root runs it as `nobody`.
import { spawnSync } from 'node:child_process';
import { lchownSync, lstatSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readFileIfExists } from './files.ts';
import { requireProgram, type SpawnCommand } from './server.ts';

const NOBODY_UID = 65534;

const isRoot = () => process.getuid?.() === 0;

/** Under `unshare --map-root-user`, as used for a private network, root is the only user that there is. */
const isOnlyUser = () => /^\s*0\s+\d+\s+1\s*$/.test(readFileIfExists('/proc/self/uid_map') ?? '');

/** Recursively changes the owner of `path` to the user that PostgreSQL runs as. */
export function chownToPostgresUser(path: string): void {
  const stats = lstatSync(path);
  if (!isRoot() || stats.uid === NOBODY_UID || isOnlyUser()) return;
  if (stats.isDirectory()) for (const name of readdirSync(path)) chownToPostgresUser(join(path, name));
  lchownSync(path, NOBODY_UID, NOBODY_UID);
}

/**
 * Builds the command that runs `initdb` or `postgres` on `cluster`. The caller's environment has secrets, and is not
 * inherited.
 */
export function buildPostgresCommand(name: string, cluster: string, args: string[]): SpawnCommand {
  const program = requireProgram(name);
  const options = { cwd: cluster, env: { PATH: '/usr/bin:/bin', LC_ALL: 'C' } };
  if (!isRoot()) return { program, args: ['-D', cluster, ...args], options };
  if (isOnlyUser()) {
    return { program: 'unshare', args: [`--map-user=${NOBODY_UID}`, program, '-D', cluster, ...args], options };
  }

  const user = { uid: NOBODY_UID, gid: NOBODY_UID };
  if (spawnSync('/bin/sh', ['-c', 'test -x "$0"', program], user).status !== 0) {
    throw new Error(
      `PostgreSQL cannot run as root, and other users cannot reach ${dirname(program)}. ` +
        'Set SERVICE_CACHE_DIR to a directory that every user can enter, or run Assay as an ordinary user.',
    );
  }
  // The child changes to the cluster directory while it is still root, so /proc/self/cwd works even if a parent
  // directory is inaccessible.
  const path = process.platform === 'linux' ? '/proc/self/cwd' : cluster;
  return { program, args: ['-D', path, ...args], options: { ...options, ...user } };
}
