import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { accessSync, constants, readFileSync, statSync } from 'node:fs';
import { delimiter, resolve } from 'node:path';

/**
 * Names a running process by its pid and its start, so that a later process with the same pid is not taken for it.
 * A process that is gone, or is a zombie, has no identity.
 * @param {number} pid
 */
export function getProcessIdentity(pid) {
  const startTime = process.platform === 'linux' ? readStartTimeFromProc(pid) : readStartTimeFromPs(pid);
  return startTime && `${pid}-${createHash('sha256').update(startTime).digest('hex').slice(0, 16)}`;
}

/** @param {string} identity */
export const parsePid = (identity) => Number.parseInt(identity, 10);

/** @param {string} identity */
export const isRunning = (identity) => getProcessIdentity(parsePid(identity)) === identity;

/**
 * Sends a signal to a process (or, by a negative id, a group) that may have just ended.
 * @param {number} pid @param {NodeJS.Signals} name
 */
export function sendSignal(pid, name) {
  try {
    process.kill(pid, name);
  } catch (error) {
    if (/** @type {NodeJS.ErrnoException} */ (error).code !== 'ESRCH') throw error;
  }
}

/** The full paths of these programs on PATH, ordered by `names` and then by PATH. @param {string[]} names */
export function listPrograms(...names) {
  const directories = new Set((process.env.PATH ?? '').split(delimiter).filter(Boolean));
  return names.flatMap((name) => [...directories].map((directory) => resolve(directory, name))).filter(isProgram);
}

/** The full path of the first of these programs that is on PATH. @param {string[]} names */
export const findProgram = (...names) => listPrograms(...names).at(0);

/** @param {string} path */
function isProgram(path) {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** @param {number} pid */
function readStartTimeFromProc(pid) {
  let stat;
  try {
    stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  } catch (error) {
    if (['ENOENT', 'ESRCH'].includes(/** @type {NodeJS.ErrnoException} */ (error).code ?? '')) return undefined;
    throw error;
  }
  // Fields 3 (state) and 22 (start, in ticks since boot) of proc_pid_stat(5). The name before them may hold spaces.
  const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (fields[0] === 'Z' || fields[0] === 'X') return undefined;
  return `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8')}${fields[19]}`;
}

/** @param {number} pid */
function readStartTimeFromPs(pid) {
  const env = { LC_ALL: 'C', TZ: 'UTC' };
  const { stdout } = spawnSync('/bin/ps', ['-o', 'state=,lstart=', '-p', String(pid)], { encoding: 'utf8', env });
  return /^\s*[^Z\s]\S*\s+(.+\S)/.exec(stdout)?.[1];
}
