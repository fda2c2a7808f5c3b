import { type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, mkdirSync, openSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { findProgram, getProcessIdentity, isRunning, parsePid, sendSignal } from '../../lib/portable/processes.js';
import { readFileIfExists, writePrivateFile } from './files.ts';
import { findFreePorts } from './ports.ts';

const START_TIMEOUT_MS = 120_000;
const ADOPT_TIMEOUT_MS = 3_000;
const POLL_MS = 15;
/**
 * The server starts, with the shell's pid, only once its record is on disk. After a failed write or a crash the shell
 * reads end-of-file and exits, so no server runs without a record by which it can be stopped.
 */
const EXEC_AFTER_NEWLINE = 'read -r _ && exec "$@" </dev/null';

export interface SpawnCommand {
  program: string;
  args: string[];
  options: SpawnOptions;
}

/** The process that was last started for a server. It may have ended since. */
export interface ServerInstance {
  identity: string;
  ports: number[];
}

/** What differs between PostgreSQL and Temporal. */
export interface EmbeddedServer {
  name: string;
  directory: string;
  portCount: number;
  /** Prepares the directory for a start. The `previous` instance, if there was one, has ended. */
  prepare(previous: ServerInstance | undefined): Promise<void>;
  buildCommand(ports: number[]): SpawnCommand;
  isReady(instance: ServerInstance): Promise<boolean>;
  onReady?(): void;
  /** Matches the log of a failed start that a retry can fix. */
  transientErrorPattern: RegExp;
  /** Signals in order of escalation, each with its timeout in milliseconds. */
  stopSignals: [NodeJS.Signals, number][];
}

export interface EnsureRunningOptions {
  /** The other processes that have the stack open. */
  clientPids: number[];
  onInstance(instance: ServerInstance): void;
}

export function requireProgram(name: string): string {
  const program = findProgram(name);
  if (program) return program;
  throw new Error(
    `The program \`${name}\` is not on PATH. Start Assay with \`assay\` or \`npm start\`, which install it, ` +
      'or set DATABASE_URL and TEMPORAL_ADDRESS to use servers of your own.',
  );
}

/** Adopts the running server or starts one. The caller holds the data directory's lock. */
export async function ensureServerRunning(
  server: EmbeddedServer,
  { clientPids, onInstance }: EnsureRunningOptions,
): Promise<ServerInstance> {
  mkdirSync(server.directory, { recursive: true, mode: 0o700 });
  const previous = readLastInstance(server);
  if (previous && isRunning(previous.identity)) {
    onInstance(previous);
    if (await waitUntilReady(server, previous, ADOPT_TIMEOUT_MS)) return previous;
    if (clientPids.length > 0 && isRunning(previous.identity)) {
      throw new Error(
        `${server.name} is in use by process ${clientPids.join(', ')} but does not respond on port ${previous.ports[0]}. ` +
          'Run this command in the same network namespace, stop that process, or choose another SERVICE_DATA_DIR.',
      );
    }
    await stopServer(server, previous.identity);
  }

  const deadline = Date.now() + START_TIMEOUT_MS;
  for (;;) {
    await server.prepare(readLastInstance(server));
    const instance = await spawnServer(server, await choosePorts(server, previous, clientPids));
    onInstance(instance);
    if (await waitUntilReady(server, instance, deadline - Date.now())) return instance;
    await stopServer(server, instance.identity);
    const log = readFileIfExists(getLogFile(server)) ?? '';
    if (Date.now() > deadline || !server.transientErrorPattern.test(log)) {
      throw new Error(`${server.name} did not start. The end of ${getLogFile(server)}:\n${log.slice(-1500).trim()}`);
    }
    await sleep(200);
  }
}

export function readLastInstance(server: EmbeddedServer): ServerInstance | undefined {
  const text = readFileIfExists(getInstanceFile(server));
  return text ? JSON.parse(text) : undefined;
}

/** Keeps the last instance's record, but marks its process as ended. */
export function markInstanceEnded(server: EmbeddedServer): void {
  const instance = readLastInstance(server);
  if (instance) saveInstance(server, { ...instance, identity: formatEndedIdentity(parsePid(instance.identity)) });
}

export async function stopServer(server: EmbeddedServer, identity: string): Promise<void> {
  for (const [name, timeoutMs] of server.stopSignals) {
    if (isRunning(identity)) sendSignal(parsePid(identity), name);
    const deadline = Date.now() + timeoutMs;
    while (isRunning(identity) && Date.now() < deadline) await sleep(POLL_MS);
  }
  if (isRunning(identity)) throw new Error(`${server.name} (process ${parsePid(identity)}) does not stop.`);
}

/** The previous ports are reused where possible, so that links stay valid and other processes reconnect. */
async function choosePorts(
  server: EmbeddedServer,
  previous: ServerInstance | undefined,
  clientPids: number[],
): Promise<number[]> {
  const ports = await findFreePorts(previous?.ports ?? new Array(server.portCount).fill(0));
  // Every port must stay the same, since a running worker blocks scans of the ports that it knows.
  const busyPort = previous?.ports.find((port, index) => port !== ports[index]);
  if (busyPort && clientPids.length > 0) {
    throw new Error(
      `Port ${busyPort}, where process ${clientPids.join(', ')} expects ${server.name}, is busy. ` +
        'Stop the program that took the port, or stop that process, and try again.',
    );
  }
  return ports;
}

async function spawnServer(server: EmbeddedServer, ports: number[]): Promise<ServerInstance> {
  const { program, args, options } = server.buildCommand(ports);
  if (existsSync(getLogFile(server))) renameSync(getLogFile(server), `${getLogFile(server)}.1`);
  const logFd = openSync(getLogFile(server), 'a', 0o600);
  // In a session of its own, so that Ctrl-C reaches only the caller, which still needs the server while it drains.
  const child = spawn('/bin/sh', ['-c', EXEC_AFTER_NEWLINE, 'assay-server', program, ...args], {
    ...options,
    detached: true,
    stdio: ['pipe', logFd, logFd],
  });
  closeSync(logFd);
  child.unref();
  if (child.pid === undefined) throw (await once(child, 'error'))[0];
  const instance = { identity: getProcessIdentity(child.pid) ?? formatEndedIdentity(child.pid), ports };
  // If the shell has already exited, `waitUntilReady` reports it.
  child.stdin?.on('error', () => {});
  try {
    saveInstance(server, instance);
    child.stdin?.write('\n');
  } finally {
    child.stdin?.end();
  }
  return instance;
}

async function waitUntilReady(server: EmbeddedServer, instance: ServerInstance, timeoutMs: number): Promise<boolean> {
  const deadline = Date.now() + timeoutMs;
  while (isRunning(instance.identity)) {
    if (await server.isReady(instance)) {
      server.onReady?.();
      return true;
    }
    if (Date.now() > deadline) break;
    await sleep(POLL_MS);
  }
  return false;
}

const formatEndedIdentity = (pid: number) => `${pid}-ended`;
const saveInstance = (server: EmbeddedServer, instance: ServerInstance) =>
  writePrivateFile(getInstanceFile(server), JSON.stringify(instance));
const getInstanceFile = (server: EmbeddedServer) => join(server.directory, 'instance.json');
const getLogFile = (server: EmbeddedServer) => join(server.directory, 'server.log');
