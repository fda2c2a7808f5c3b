import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync } from 'node:fs';
import { chmod, mkdir, mkdtemp, readFile, readlink, rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Command, runCommand, waitUntil } from './command.ts';

export const SERVER_USER = 'www-data';

export type Directories = ReturnType<typeof getDirectories>;

export function getDirectories(root: string) {
  const runtime = join(root, 'runtime');
  return {
    root,
    /** The application's code, data and database: all that a snapshot covers. */
    state: join(root, 'state'),
    /** Sockets, server logs, temporary files and generated server configuration. */
    runtime,
    accessLog: join(runtime, 'access.jsonl'),
    /** Serves the application to the benchmark itself, outside the namespace and the access log. */
    controlSocket: join(runtime, 'control.sock'),
  };
}

/** A temporary directory and a network namespace that has only loopback. */
export interface Host {
  directories: Directories;
  /** The prefix that runs a command in the namespace. */
  enterCommand: Command;
  /** Runs `command` in the namespace as `SERVER_USER`, and returns its standard output. */
  runCommand(command: Command, env?: NodeJS.ProcessEnv): Promise<string>;
  /** Like `runCommand`, in the background. Resolves once the server accepts connections on `socketPath`. */
  startServer(name: string, command: Command, socketPath: string, env?: NodeJS.ProcessEnv): Promise<void>;
  stopServers(): Promise<void>;
  destroy(): Promise<void>;
}

function isRunning(child: ChildProcess): boolean {
  return child.exitCode === null && child.signalCode === null;
}

async function stopProcess(child: ChildProcess): Promise<void> {
  if (!isRunning(child)) return;
  const timer = setTimeout(() => child.pid && process.kill(-child.pid, 'SIGKILL'), 15_000);
  child.kill('SIGTERM');
  await once(child, 'exit');
  clearTimeout(timer);
}

function acceptsConnections(socketPath: string): Promise<boolean> {
  const socket = connect(socketPath);
  return once(socket, 'connect')
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}

/** Starts a process that holds a new network namespace until its standard input closes. */
async function createNamespace(): Promise<{ holder: ChildProcess; enterCommand: Command }> {
  const holder = spawn('unshare', ['--net', 'cat'], { stdio: ['pipe', 'ignore', 'inherit'], detached: true });
  await once(holder, 'spawn');
  const namespacePath = `/proc/${holder.pid}/ns/net`;
  const ownNamespace = await readlink('/proc/self/ns/net');
  await waitUntil('the network namespace exists', async () => {
    if (!isRunning(holder)) throw new Error(`"unshare --net" exited with code ${holder.exitCode}`);
    return (await readlink(namespacePath).catch(() => ownNamespace)) !== ownNamespace;
  });
  const enterCommand: Command = ['nsenter', `--net=${namespacePath}`];
  await runCommand([...enterCommand, 'ip', 'link', 'set', 'lo', 'up']);
  return { holder, enterCommand };
}

export async function createHost(): Promise<Host> {
  const { holder, enterCommand } = await createNamespace();
  const directories = getDirectories(await mkdtemp(join(tmpdir(), 'assay-real-app-')));
  await chmod(directories.root, 0o755);
  await Promise.all([mkdir(directories.state), mkdir(directories.runtime)]);
  await runCommand(['chown', `${SERVER_USER}:`, directories.state, directories.runtime]);

  const servers: ChildProcess[] = [];
  // `--pdeathsig` stops the servers even if this process is killed.
  const userOptions = [`--reuid=${SERVER_USER}`, `--regid=${SERVER_USER}`, '--clear-groups', '--pdeathsig=TERM'];
  const prefix: Command = [...enterCommand, 'setpriv', ...userOptions];
  const baseEnv = { PATH: '/usr/sbin:/usr/bin:/sbin:/bin', LANG: 'C.UTF-8', HOME: directories.runtime };

  async function startServer(name: string, command: Command, socketPath: string, env?: NodeJS.ProcessEnv) {
    const logPath = join(directories.runtime, `${name}.log`);
    const log = openSync(logPath, 'a');
    const [program, ...args] = [...prefix, ...command];
    const server = spawn(program, args, {
      env: { ...baseEnv, ...env },
      cwd: directories.runtime,
      stdio: ['ignore', log, log],
      detached: true,
    });
    closeSync(log);
    servers.push(server);
    await waitUntil(`${name} listens on ${socketPath}`, async () => {
      if (!isRunning(server)) throw new Error(`${name} exited at start:\n${await readFile(logPath, 'utf8')}`);
      return acceptsConnections(socketPath);
    });
  }

  async function stopServers() {
    for (const server of servers.splice(0).reverse()) await stopProcess(server);
  }

  return {
    directories,
    enterCommand,
    runCommand: (command, env) => runCommand([...prefix, ...command], { ...baseEnv, ...env }),
    startServer,
    stopServers,
    async destroy() {
      await stopServers();
      await stopProcess(holder);
      await rm(directories.root, { recursive: true, force: true, maxRetries: 3 });
    },
  };
}

/** Copies a file or directory, following symbolic links, and makes `SERVER_USER` its owner. */
export async function copyForServer(source: string, destination: string): Promise<void> {
  await runCommand(['cp', '--recursive', '--dereference', '-T', source, destination]);
  await runCommand(['chown', '--recursive', `${SERVER_USER}:`, destination]);
}
