// A claim is an empty file named after the process that made it, so it expires as soon as that process exits.
import { randomInt, randomUUID } from 'node:crypto';
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { getProcessIdentity, isRunning, parsePid } from './processes.js';

/** Creates a claim, and returns the function that releases it. @param {string} directory */
export function createClaim(directory) {
  mkdirSync(directory, { recursive: true });
  const file = join(directory, `${getProcessIdentity(process.pid)}.${randomUUID()}`);
  writeFileSync(file, '');
  return () => rmSync(file, { force: true });
}

/** Returns the pid of each active claim. Expired claims are removed. @param {string} directory */
export function listClaimantPids(directory) {
  mkdirSync(directory, { recursive: true });
  return readdirSync(directory).flatMap((name) => {
    const [identity = ''] = name.split('.');
    if (isRunning(identity)) return [parsePid(identity)];
    rmSync(join(directory, name), { force: true });
    return [];
  });
}

/**
 * Runs `work` while no other process, and no other call in this one, holds the lock.
 * A caller holds the lock if its claim is the only one: of two concurrent callers, at least one sees both and retries.
 * @template T
 * @param {string} directory @param {() => Promise<T>} work
 * @param {(pid: number) => void} [onWait] called once, if the wait grows long
 * @returns {Promise<T>}
 */
export async function withFileLock(directory, work, onWait) {
  for (let attempt = 1; ; attempt++) {
    const releaseClaim = createClaim(directory);
    try {
      const pids = listClaimantPids(directory);
      if (pids.length === 1) return await work();
      if (attempt === 50) onWait?.(pids.find((pid) => pid !== process.pid) ?? process.pid);
    } finally {
      releaseClaim();
    }
    await sleep(randomInt(10, 60));
  }
}
