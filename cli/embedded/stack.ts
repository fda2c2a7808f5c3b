import { existsSync, mkdirSync, realpathSync, rmSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { getErrorMessage } from '../../lib/errors.ts';
import { createClaim, listClaimantPids, withFileLock } from '../../lib/portable/claims.js';
import { isRunning } from '../../lib/portable/processes.js';
import { readFileIfExists, writePrivateFile } from './files.ts';
import { loadMasterKey } from './master-key.ts';
import { LOOPBACK } from './ports.ts';
import { createEmbeddedPostgres } from './postgres.ts';
import {
  type EmbeddedServer,
  ensureServerRunning,
  markInstanceEnded,
  readLastInstance,
  type ServerInstance,
  stopServer,
} from './server.ts';
import { createEmbeddedTemporal } from './temporal.ts';
import { startWatchdog } from './watchdog.ts';

export interface EmbeddedStack {
  /** Connects as a superuser. */
  databaseUrl: string;
  /** Serves the namespace `default`. */
  temporalAddress: string;
  temporalUiUrl: string;
  /** 32 bytes in base64. */
  masterKey: string;
  /** The loopback ports of both servers, which no run may be pointed at. */
  ports: number[];
  /** Stops the servers unless another process still has them open. Safe to call twice. */
  close(): Promise<void>;
}

export interface EmbeddedStackOptions {
  dataDir: string;
  /** Receives progress messages for slow steps. */
  log?: (message: string) => void;
  /** Restarts a server on the same ports whenever it exits while the stack is open. */
  autoRestart?: boolean;
}

const HEALTH_CHECK_INTERVAL_MS = 250;
const RESTART_BACKOFF_MS = 3000;

const createServers = (dataDir: string) => [createEmbeddedPostgres(dataDir), createEmbeddedTemporal(dataDir)];
const getRunDirectory = (dataDir: string) => join(dataDir, 'run');
const getLockDirectory = (dataDir: string) => join(getRunDirectory(dataDir), 'lock');
const getClientsDirectory = (dataDir: string) => join(getRunDirectory(dataDir), 'users');

/** Starts PostgreSQL and Temporal in the data directory, or attaches to those that already run there. */
export async function openEmbeddedStack({
  dataDir: requestedDataDir,
  log,
  autoRestart,
}: EmbeddedStackOptions): Promise<EmbeddedStack> {
  const dataDir = resolve(requestedDataDir);
  prepareDataDir(dataDir);
  const postgres = createEmbeddedPostgres(dataDir);
  const watchdog = startWatchdog(dataDir);
  const identities = new Map<string, string>();
  let releaseClaim = () => {};
  let closing: Promise<void> | undefined;

  function close() {
    releaseClaim();
    closing ??= stopServersIfUnused(dataDir, identities).then(watchdog.cancel);
    return closing;
  }

  function ensureStarted(server: EmbeddedServer, clientPids: number[]) {
    function onInstance({ identity }: ServerInstance) {
      identities.set(server.name, identity);
      watchdog.watchServer(server.name, identity);
    }
    return ensureServerRunning(server, { clientPids, onInstance });
  }

  async function superviseServer(server: EmbeddedServer) {
    while (!closing) {
      await sleep(HEALTH_CHECK_INTERVAL_MS, undefined, { ref: false });
      // If the data directory was deleted, a restart would silently replace the database with an empty one.
      if (closing || isRunning(identities.get(server.name) ?? '') || !postgres.hasData()) continue;
      log?.(`${server.name} has stopped, and is being started again`);
      try {
        await withFileLock(getLockDirectory(dataDir), async () => {
          if (!closing) await ensureStarted(server, listClaimantPids(getClientsDirectory(dataDir)));
        });
      } catch (error) {
        log?.(getErrorMessage(error));
        await sleep(RESTART_BACKOFF_MS, undefined, { ref: false });
      }
    }
  }

  async function openStack(): Promise<EmbeddedStack> {
    resetIfCopied(dataDir);
    const clientPids = listClaimantPids(getClientsDirectory(dataDir));
    releaseClaim = createClaim(getClientsDirectory(dataDir));
    const masterKey = loadMasterKey(dataDir, postgres.hasData());
    if (!postgres.hasData()) log?.(`Creating a database in ${dataDir}`);
    const starts = createServers(dataDir).map((server) => ensureStarted(server, clientPids));
    // If one fails, the other must have finished starting before it can be stopped.
    await Promise.allSettled(starts);
    const ports = (await Promise.all(starts)).flatMap((instance) => instance.ports);
    if (autoRestart) createServers(dataDir).forEach(superviseServer);
    const [databasePort = 0, grpcPort, uiPort] = ports;
    return {
      databaseUrl: postgres.getUrl(databasePort),
      temporalAddress: `${LOOPBACK}:${grpcPort}`,
      temporalUiUrl: `http://${LOOPBACK}:${uiPort}`,
      masterKey,
      ports,
      close,
    };
  }

  try {
    return await withFileLock(getLockDirectory(dataDir), openStack, (pid) =>
      log?.(`Waiting for process ${pid} to finish starting`),
    );
  } catch (error) {
    await close();
    throw error;
  }
}

/** `identities` maps each server's name to its process identity, in case the data directory has been deleted. */
export async function stopServersIfUnused(dataDir: string, identities: Map<string, string>): Promise<void> {
  async function stopAll(getIdentity: (server: EmbeddedServer) => string | undefined) {
    await Promise.all(createServers(dataDir).map((server) => stopServer(server, getIdentity(server) ?? '')));
  }

  if (!existsSync(getRunDirectory(dataDir))) return stopAll((server) => identities.get(server.name));
  await withFileLock(getLockDirectory(dataDir), async () => {
    if (listClaimantPids(getClientsDirectory(dataDir)).length > 0) return;
    await stopAll((server) => readLastInstance(server)?.identity ?? identities.get(server.name));
  });
}

/**
 * A copy of a data directory in use still refers to the original's processes, and attaching to them would serve the
 * wrong data.
 */
function resetIfCopied(dataDir: string): void {
  const file = join(getRunDirectory(dataDir), 'place.json');
  const current = { path: realpathSync(dataDir), inode: statSync(dataDir).ino };
  const recorded = readFileIfExists(file);
  if (recorded === JSON.stringify(current)) return;
  const previous: typeof current = recorded ? JSON.parse(recorded) : current;
  // With the same inode, the directory was only moved or mounted elsewhere.
  if (previous.path !== current.path && previous.inode !== current.inode) {
    rmSync(getClientsDirectory(dataDir), { recursive: true, force: true });
    createServers(dataDir).forEach(markInstanceEnded);
  }
  writePrivateFile(file, JSON.stringify(current));
}

function prepareDataDir(dataDir: string): void {
  try {
    mkdirSync(getRunDirectory(dataDir), { recursive: true, mode: 0o700 });
  } catch (cause) {
    const reason = (cause as NodeJS.ErrnoException).code;
    throw new Error(`Cannot use ${dataDir} for data (${reason}). Set SERVICE_DATA_DIR to a writable directory.`);
  }
  const ownerUid = statSync(getRunDirectory(dataDir)).uid;
  if (ownerUid !== process.getuid?.()) {
    throw new Error(
      `${dataDir} contains the data of user ${ownerUid}. Run Assay as that user, or set SERVICE_DATA_DIR.`,
    );
  }
}
