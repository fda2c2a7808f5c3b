import { spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, existsSync, mkdtempSync, openSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { parsePid } from '../../lib/portable/processes.js';
import { readFileIfExists, renameDurably, writePrivateFile } from './files.ts';
import { isPortOpen, LOOPBACK } from './ports.ts';
import { buildPostgresCommand, chownToPostgresUser } from './postgres-user.ts';
import type { EmbeddedServer } from './server.ts';

const USER = 'assay';
const TEMP_CLUSTER_PREFIX = 'unfinished-';

export function createEmbeddedPostgres(dataDir: string) {
  const directory = join(dataDir, 'postgres');
  const cluster = join(directory, 'data');
  const passwordFile = join(directory, 'password');
  const pidFile = join(cluster, 'postmaster.pid');

  /**
   * The cluster is created in a temporary directory and then renamed, so an interrupted first start leaves no partial
   * cluster.
   */
  async function createCluster() {
    for (const name of readdirSync(directory).filter((entry) => entry.startsWith(TEMP_CLUSTER_PREFIX))) {
      rmSync(join(directory, name), { recursive: true, force: true, maxRetries: 10 });
    }
    const tempCluster = mkdtempSync(join(directory, TEMP_CLUSTER_PREFIX));
    writePrivateFile(passwordFile, randomBytes(24).toString('hex'));
    chownToPostgresUser(tempCluster);
    chownToPostgresUser(passwordFile);
    const locale = process.platform === 'linux' ? 'C.UTF-8' : 'en_US.UTF-8';
    const { program, args, options } = buildPostgresCommand('initdb', tempCluster, [
      ...['--encoding=UTF8', `--locale=${locale}`, '--no-instructions'],
      ...[`--username=${USER}`, '--auth=scram-sha-256', '--pwfile=/dev/stdin'],
    ]);
    const passwordFd = openSync(passwordFile, 'r');
    const initdb = spawn(program, args, { ...options, stdio: [passwordFd, 'ignore', 'pipe'] });
    closeSync(passwordFd);
    const [stderr, [code]] = await Promise.all([initdb.stderr && text(initdb.stderr), once(initdb, 'close')]);
    if (code !== 0) throw new Error(`PostgreSQL could not create its files in ${directory}:\n${stderr?.trim()}`);
    renameDurably(tempCluster, cluster);
  }

  /** Line 1 of postmaster.pid is the pid, and line 8 the status. */
  function readPostmasterFile() {
    const lines = readFileIfExists(pidFile)?.split('\n') ?? [];
    return { pid: Number(lines[0]), status: lines[7]?.trim() };
  }

  const server: EmbeddedServer = {
    name: 'PostgreSQL',
    directory,
    portCount: 1,
    async prepare(previous) {
      if (!existsSync(cluster)) await createCluster();
      chownToPostgresUser(cluster);
      // PostgreSQL would mistake a zombie, or an unrelated process that reused the pid, for a running server.
      if (previous && readPostmasterFile().pid === parsePid(previous.identity)) rmSync(pidFile);
    },
    buildCommand: ([port]) =>
      buildPostgresCommand('postgres', cluster, [
        ...[`--port=${port}`, `--listen_addresses=${LOOPBACK}`, '--unix_socket_directories='],
        ...['--max_connections=200', '--jit=off', '--timezone=UTC'],
      ]),
    async isReady({ identity, ports: [port = 0] }) {
      const { pid, status } = readPostmasterFile();
      return pid === parsePid(identity) && status === 'ready' && isPortOpen(port);
    },
    // The second pattern is PostgreSQL's check for backends that briefly outlive a killed server.
    transientErrorPattern: /Address already in use|shared memory block .* is still in use/,
    stopSignals: [
      ['SIGINT', 30_000],
      ['SIGQUIT', 6_000],
      ['SIGKILL', 5_000],
    ],
  };

  return {
    ...server,
    hasData: () => existsSync(cluster),
    getUrl: (port: number) =>
      `postgres://${USER}:${readFileSync(passwordFile, 'utf8').trim()}@${LOOPBACK}:${port}/postgres`,
  };
}
