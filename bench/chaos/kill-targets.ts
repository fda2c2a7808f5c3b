import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type Docker from 'dockerode';
import { withFileLock } from '../../lib/portable/claims.js';
import { isRunning, parsePid } from '../../lib/portable/processes.js';
import { startAssay, waitUntil } from '../webhooks/fixture.ts';

export interface KillTarget {
  name: string;
  /** Sends SIGKILL and lets the target restart. Returns false if nothing was running. */
  kill(): Promise<boolean>;
  /** Returns its log output across all restarts. */
  getLog?(): string;
}

/** An `assay` process that is started again whenever it ends, as a container's restart policy would. */
export function superviseProcess(command: string, env: object) {
  let current = startAssay([command], env);
  const instances = [current];
  const crashes: string[] = [];
  let stopping = false;
  const wasReady = () => / ready/.test(current.output.stdout);
  const loop = (async () => {
    for (await current.ended; !stopping; await current.ended) {
      // A process that starts while its servers are down is expected to exit. One that was already running must
      // survive the outage.
      if (!current.child.killed && wasReady())
        crashes.push(`assay ${command} crashed: ${current.output.stderr.slice(-600)}`);
      await delay(200);
      if (stopping) break;
      current = startAssay([command], env);
      instances.push(current);
    }
  })();
  const isReady = () => current.child.exitCode === null && !current.child.killed && wasReady();
  return {
    name: command,
    crashes,
    waitUntilReady: () => waitUntil(isReady, `assay ${command}`, 600_000),
    kill: async () => isReady() && Boolean(await current.stop('SIGKILL')),
    getLog: () => instances.map(({ output }) => output.stdout + output.stderr).join(''),
    async stop() {
      stopping = true;
      await Promise.all([current.stop('SIGKILL'), loop]);
    },
  };
}

/** One of the embedded servers. The stack starts it again, as it does under `assay serve`. */
export function createServerKillTarget(dataDir: string, name: 'postgres' | 'temporal'): KillTarget {
  const readServerFile = (file: string) => readFileSync(join(dataDir, name, file), 'utf8');
  const readIdentity = (): string => JSON.parse(readServerFile('instance.json')).identity;
  let earlierLogs = '';
  return {
    name,
    getLog: () => earlierLogs + readServerFile('server.log'),
    async kill() {
      const killed = readIdentity();
      earlierLogs += readServerFile('server.log');
      process.kill(-parsePid(killed), 'SIGKILL');
      await waitUntil(() => readIdentity() !== killed && isRunning(readIdentity()), `${name} to start`, 600_000);
      // The stack holds its lock until the server is ready.
      return withFileLock(join(dataDir, 'run', 'lock'), async () => true);
    },
  };
}

export const listSandboxContainers = (docker: Docker) =>
  docker.listContainers({ all: true, filters: { label: ['assay.run'] } });

export const createSandboxKillTarget = (docker: Docker, random: () => number): KillTarget => ({
  name: 'sandbox',
  async kill() {
    const running = (await listSandboxContainers(docker)).filter(({ State }) => State === 'running');
    const chosen = running[Math.floor(random() * running.length)];
    return chosen
      ? docker
          .getContainer(chosen.Id)
          .kill()
          .then(
            () => true,
            () => false,
          )
      : false;
  },
});
