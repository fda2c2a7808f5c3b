import { existsSync, readdirSync, rmSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { SEARCH_ATTRIBUTES } from '../../contracts/workflows.ts';
import { writePrivateFile } from './files.ts';
import { isPortOpen, LOOPBACK } from './ports.ts';
import { type EmbeddedServer, requireProgram } from './server.ts';

const DATABASE_FILE = 'temporal.db';

/** Its ports are, in order: gRPC, web UI, HTTP API, metrics. */
export function createEmbeddedTemporal(dataDir: string): EmbeddedServer {
  const directory = join(dataDir, 'temporal');
  // Temporal creates its tables only with the file, so it cannot resume a first start that was interrupted.
  const firstStartMarker = join(directory, 'unfinished');

  return {
    name: 'Temporal',
    directory,
    portCount: 4,
    async prepare() {
      if (existsSync(firstStartMarker)) {
        for (const name of readdirSync(directory)) if (name.startsWith(DATABASE_FILE)) rmSync(join(directory, name));
      } else if (!existsSync(join(directory, DATABASE_FILE))) writePrivateFile(firstStartMarker, '');
    },
    buildCommand: ([grpc, ui, http, metrics]) => ({
      program: requireProgram('temporal'),
      args: [
        ...['server', 'start-dev', '--log-level=error', `--ip=${LOOPBACK}`, `--ui-ip=${LOOPBACK}`],
        ...[`--port=${grpc}`, `--ui-port=${ui}`, `--http-port=${http}`, `--metrics-port=${metrics}`],
        ...[`--db-filename=${DATABASE_FILE}`, '--sqlite-pragma=journal_mode=WAL', '--sqlite-pragma=synchronous=FULL'],
        ...Object.values(SEARCH_ATTRIBUTES).map((name) => `--search-attribute=${name}=Keyword`),
      ],
      // A separate HOME keeps the user's Temporal profiles from being loaded.
      options: { cwd: directory, env: { HOME: directory, TEMPORAL_VERSION_CHECK_DISABLED: '1' } },
    }),
    isReady: async ({ ports: [grpc = 0, ui = 0, http = 0] }) =>
      (await isPortOpen(grpc)) && (await isPortOpen(ui)) && isNamespaceReady(http),
    // A stale marker would make the next start delete real workflows, so every process that finds the server ready
    // removes it.
    onReady: () => rmSync(firstStartMarker, { force: true }),
    transientErrorPattern: /address already in use/,
    // Every commit is already on disk, and an orderly stop only waits for long polls to run out.
    stopSignals: [['SIGKILL', 10_000]],
  };
}

function isNamespaceReady(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const options = { agent: false, signal: AbortSignal.timeout(2_000) };
    get(`http://${LOOPBACK}:${port}/api/v1/namespaces/default`, options, (response) => {
      resolve(response.resume().statusCode === 200);
    }).on('error', () => resolve(false));
  });
}
