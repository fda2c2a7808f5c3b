import { execFileSync, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import {
  existsSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, dirname, join, normalize } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import Docker from 'dockerode';
import { findProgram } from '../../lib/portable/processes.js';
import { waitUntil } from './wait.ts';

const isDockerReachable = (docker: Docker) =>
  docker.ping().then(
    () => true,
    () => false,
  );

/** The engine leaves its empty control groups behind, one for each controller. */
function removeCgroups(name: string) {
  for (const line of readFileSync('/proc/self/cgroup', 'utf8').trim().split('\n')) {
    const [, controller, path] = line.split(':');
    for (const root of [controller.replace('name=', ''), 'unified']) {
      const directory = join('/sys/fs/cgroup', root, path, name);
      if (!existsSync(directory)) continue;
      for (const entry of readdirSync(directory, { withFileTypes: true })) {
        if (entry.isDirectory()) rmdirSync(join(directory, entry.name));
      }
      rmdirSync(directory);
    }
  }
}

/**
 * Starts a Docker engine in its own namespaces, so that it affects neither the host's network nor another engine's
 * files.
 */
async function startPrivateEngine() {
  if (process.getuid() !== 0) throw new Error('The Docker tests need DOCKER_HOST, or root to start a private engine');
  if (!findProgram('dockerd') && !existsSync('/usr/sbin/dockerd')) {
    const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
    execFileSync('apt-get', ['update', '-q'], { env });
    execFileSync('apt-get', ['install', '-qy', '--no-install-recommends', 'docker.io'], { env });
  }
  const directory = mkdtempSync(join(tmpdir(), 'assay-docker-'));
  const socketPath = join(directory, 'docker.sock');
  writeFileSync(join(directory, 'daemon.json'), JSON.stringify({ 'deprecated-key-path': join(directory, 'key.json') }));
  let engine;
  let closed;
  let output = '';

  async function start() {
    engine = spawn(
      'setpriv',
      [
        ...'--pdeathsig KILL unshare --net --mount --pid --fork --kill-child --mount-proc'.split(' '),
        ...['sh', '-c', 'mount -t tmpfs tmpfs /run && dockerd "$@"', 'sh'],
        ...'--iptables=false --ip6tables=false --ip-forward=false --ip-masq=false --bridge=none'.split(' '),
        ...[`--data-root=${directory}/data`, `--exec-root=${directory}/exec`, `--pidfile=${directory}/pid`],
        ...[
          `--config-file=${directory}/daemon.json`,
          `--host=unix://${socketPath}`,
          `--cgroup-parent=${basename(directory)}`,
        ],
      ],
      { stdio: ['ignore', 'pipe', 'pipe'], env: { PATH: `${process.env.PATH}:/usr/sbin:/sbin` } },
    );
    for (const stream of [engine.stdout, engine.stderr]) stream.on('data', (chunk) => (output += chunk));
    closed = once(engine, 'close');

    try {
      await waitUntil(
        () => engine.exitCode !== null || isDockerReachable(new Docker({ socketPath })),
        'dockerd',
        240_000,
      );
      if (engine.exitCode !== null) throw new Error(`dockerd exited with code ${engine.exitCode}`);
    } catch (cause) {
      await stop();
      throw new Error(`The private Docker engine did not start:\n${output.slice(-2000)}`, { cause });
    }
  }

  async function stop() {
    engine.kill('SIGKILL');
    await closed;
    rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
    // A group stays busy until the kernel has finished with its last process.
    for (let attempt = 0; ; attempt++) {
      try {
        return removeCgroups(basename(directory));
      } catch (error) {
        if (attempt === 100) throw error;
        await sleep(50);
      }
    }
  }

  /** Kills the engine with all its containers, and starts it on the same files. */
  async function restart() {
    engine.kill('SIGKILL');
    await closed;
    for (const staleName of ['pid', 'exec']) rmSync(join(directory, staleName), { recursive: true, force: true });
    await start();
  }

  await start();
  return { connection: { socketPath }, stop, restart, log: () => output };
}

/** Lists Node, Debian's Chromium, the tools that its start script uses, and their shared libraries. */
function listBaseImageFiles(): string[] {
  const browser = readdirSync('/usr/lib/chromium')
    .filter((name) => !/vk|vulkan/i.test(name))
    .map((name) => `/usr/lib/chromium/${name}`);
  const tools = [
    '/bin/sh',
    ...['timeout', 'uname', 'grep', 'expr', 'tr', 'cut', 'cat', 'df', 'findmnt'].map((name) => findProgram(name)),
  ];
  const multiarch = readdirSync('/usr/lib').find((name) => name.endsWith('-linux-gnu'));
  const plugins = readdirSync(`/usr/lib/${multiarch}`)
    .filter((name) => /^lib(softokn3|freebl|nssckbi)/.test(name))
    .map((name) => `/usr/lib/${multiarch}/${name}`);
  const programs = [
    process.execPath,
    '/usr/lib/chromium/chromium',
    ...tools,
    ...plugins.filter((path) => path.endsWith('.so')),
  ];
  const libraries = execFileSync('ldd', programs, { encoding: 'utf8' }).match(/\/\S+(?= \(0x)/g);
  const configPaths = ['/usr/bin/chromium', '/etc/chromium.d', '/etc/fonts', '/usr/share/fonts/truetype/dejavu'];
  return [
    ...new Set([...programs, ...browser, ...plugins, ...libraries.map(normalize), ...configPaths.filter(existsSync)]),
  ];
}

/** No registry is needed: the base image is made of this machine's own files. */
async function importBaseImage(docker: Docker): Promise<string> {
  const files = listBaseImageFiles();
  const tag = createHash('sha256')
    .update(files.map((path) => `${path} ${statSync(path).size}`).join())
    .digest('hex')
    .slice(0, 12);
  const image = `assay-test-base:${tag}`;
  if (
    await docker
      .getImage(image)
      .inspect()
      .catch(() => null)
  )
    return image;

  // Node is moved to /opt/node, because the sandbox's /tmp or an unreadable home directory could hide the original
  // path.
  const prefix = dirname(dirname(process.execPath)).slice(1);
  const moveNode = prefix === 'usr' ? [] : [`--transform=s|^${prefix}/|opt/node/|`];
  const tar = spawn('tar', [
    '--create',
    '--dereference',
    '--blocking-factor=2048',
    '--directory=/',
    ...moveNode,
    ...files.map((path) => path.slice(1)),
  ]);
  const changes = 'ENV PATH=/opt/node/bin:/usr/bin:/bin';
  const progress = await docker.importImage(tar.stdout, { repo: 'assay-test-base', tag, changes });
  await new Promise((resolve) => docker.modem.followProgress(progress, resolve));
  await docker.getImage(image).inspect();
  return image;
}

/** A real Docker engine with a base image. Pass `connection` and `baseImage` to `chooseDriver`. Fails, never skips.
 * An `isolated` one is never the engine at DOCKER_HOST, so it may be killed. */
export async function startDocker({ isolated = false } = {}) {
  const hasExternalEngine = !isolated && process.env.DOCKER_HOST && (await isDockerReachable(new Docker()));
  const { connection, stop, restart, log } = hasExternalEngine
    ? { connection: undefined, stop: async () => {} }
    : await startPrivateEngine();
  try {
    const docker = new Docker(connection);
    return { docker, connection, baseImage: await importBaseImage(docker), stop, restart, log };
  } catch (error) {
    await stop();
    throw error;
  }
}
