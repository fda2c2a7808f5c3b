import { execFile, spawn } from 'node:child_process';
import { existsSync, lstatSync, readdirSync, readlinkSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { findChromium } from '../../lib/portable/chromium.js';
import { listPrograms, sendSignal } from '../../lib/portable/processes.js';
import { type EngineBundle, markBundleUsed } from './bundle.ts';
import { buildEngineCommand, NOBODY_ID, SANDBOX_ENVIRONMENT, SANDBOX_LIMITS, type SandboxDriver } from './driver.ts';

/** Programs, libraries and fonts. Nothing else of /usr or /etc, where applications and their secrets may live. */
const SYSTEM_PATHS = [
  ...['bin', 'lib', 'lib64', 'libexec'].map((name) => `/usr/${name}`),
  ...['fonts', 'fontconfig', 'chromium', 'nodejs', 'zoneinfo'].map((name) => `/usr/share/${name}`),
  ...['fonts', 'chromium.d', 'ld.so.cache', 'alternatives'].map((name) => `/etc/${name}`),
  '/var/cache/fontconfig',
];

const bindReadOnly = (source: string, target = source) => ['--ro-bind', source, target];

function getSystemMounts(): string[] {
  const roots = ['/bin', '/lib', '/lib64'].filter(existsSync);
  return [
    ...SYSTEM_PATHS.filter(existsSync).flatMap((path) => bindReadOnly(path)),
    ...roots.flatMap((path) =>
      lstatSync(path).isSymbolicLink() ? ['--symlink', readlinkSync(path), path] : bindReadOnly(path),
    ),
  ];
}

function getNodeMounts(): string[] {
  const libraries = join(dirname(process.execPath), '..', 'lib');
  // conda's Node is linked against the libraries beside it.
  const linked = existsSync(libraries) && readdirSync(libraries).some((name) => name.startsWith('libnode.so'));
  return [
    ...bindReadOnly(process.execPath, '/opt/node/bin/node'),
    ...(linked ? bindReadOnly(libraries, '/opt/node/lib') : []),
  ];
}

function getChromiumMounts(): string[] {
  const chromiumPath = findChromium();
  if (!chromiumPath || !existsSync(chromiumPath)) return [];
  const path = realpathSync(chromiumPath);
  const isStandaloneInstall =
    !SYSTEM_PATHS.some((directory) => path.startsWith(`${directory}/`)) && existsSync(join(path, '..', 'icudtl.dat'));
  return [...bindReadOnly(isStandaloneInstall ? dirname(path) : path), '--setenv', 'CHROMIUM_PATH', path];
}

function buildCommonArguments(bundle: EngineBundle): string[] {
  return [
    ...['--die-with-parent', '--new-session', '--hostname', 'sandbox', '--cap-drop', 'ALL'],
    ...Object.entries({ ...SANDBOX_ENVIRONMENT, PATH: '/opt/node/bin:/usr/bin:/bin' }).flatMap((pair) => [
      '--setenv',
      ...pair,
    ]),
    ...[
      '--proc',
      '/proc',
      '--dev',
      '/dev',
      '--perms',
      '1777',
      '--size',
      String(SANDBOX_LIMITS.tmpBytes),
      '--tmpfs',
      '/tmp',
    ],
    ...[
      '/usr',
      '/usr/share',
      '/etc',
      '/var',
      '/var/cache',
      '/opt',
      '/opt/node',
      '/opt/node/bin',
      '/assay',
      '/assay/node_modules',
    ].flatMap((directory) => ['--dir', directory]),
    ...getSystemMounts(),
    ...getNodeMounts(),
    ...getChromiumMounts(),
    ...readdirSync(bundle.directory).flatMap((name) => bindReadOnly(join(bundle.directory, name), `/assay/${name}`)),
    ...bundle.packages.flatMap(({ name, directory }) => bindReadOnly(directory, `/assay/node_modules/${name}`)),
    ...['--remount-ro', '/dev', '--remount-ro', '/', '--chdir', '/tmp'],
  ];
}

interface PrivilegeMode {
  user?: { uid: number; gid: number };
  /** bubblewrap's last options, and any command that wraps the engine's. */
  trailingArguments: string[];
}

/** Returns the methods of running the engine unprivileged, in order of preference. */
function getPrivilegeModes(): PrivilegeMode[] {
  const id = String(NOBODY_ID);
  const trailingArguments = ['--unshare-all', '--unshare-user', '--disable-userns', '--uid', id, '--gid', id, '--'];
  if (process.getuid?.() !== 0) return [{ trailingArguments }];
  // Root's fallback for files that only it can reach, or a kernel that keeps user namespaces to root: mount, then drop.
  const mountThenDrop = [
    ...['--unshare-pid', '--unshare-net', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try'],
    ...['CAP_SETUID', 'CAP_SETGID', 'CAP_SETPCAP'].flatMap((capability) => ['--cap-add', capability]),
    ...['--', 'setpriv', '--reuid', id, '--regid', id, '--clear-groups', '--inh-caps=-all', '--bounding-set=-all'],
  ];
  return [{ user: { uid: NOBODY_ID, gid: NOBODY_ID }, trailingArguments }, { trailingArguments: mountThenDrop }];
}

/** Throws, with the reason, when bubblewrap cannot make a sandbox here. */
export async function createBubblewrapDriver(bundle: EngineBundle): Promise<SandboxDriver> {
  // Ubuntu's AppArmor profile covers only /usr/bin/bwrap, which comes after the launcher's own on PATH.
  const programs = listPrograms('bwrap');
  if (!programs.length) throw new Error('bwrap is not on PATH');
  const sharedArguments = buildCommonArguments(bundle);
  const limits = [
    'prlimit',
    `--nproc=${SANDBOX_LIMITS.processes}`,
    `--data=${2 * SANDBOX_LIMITS.memoryBytes}`,
    '--core=0',
  ];
  const buildArguments = (mode: PrivilegeMode, command: string[]) => [
    ...sharedArguments,
    ...mode.trailingArguments,
    ...limits,
    ...command,
  ];

  const candidates = getPrivilegeModes().flatMap((mode) => programs.map((bwrap) => ({ bwrap, mode })));
  const problems = new Set<string>();
  for (const { bwrap, mode } of candidates) {
    try {
      await promisify(execFile)(bwrap, buildArguments(mode, ['node', '--version']), {
        env: {},
        cwd: '/',
        ...mode.user,
      });
    } catch (error) {
      problems.add((error as { stderr?: string }).stderr?.trim() || (error as Error).message);
      continue;
    }
    return {
      name: 'bubblewrap',
      async start({ labels, deadline }) {
        // The engine ignores the labels; they tell an operator who runs `ps` whose sandbox this is.
        const command = [...buildEngineCommand(deadline), ...Object.entries(labels).map((pair) => pair.join('='))];
        const child = spawn(bwrap, buildArguments(mode, command), { env: {}, cwd: '/', detached: true, ...mode.user });
        const closed = new Promise((resolve) => child.once('close', resolve));
        await new Promise((resolve, reject) => child.once('spawn', resolve).on('error', reject));
        const { stdin, stdout, stderr } = child;
        return {
          stdin,
          stdout,
          stderr,
          async destroy() {
            stdin.destroy();
            // The whole group: in its first moments bubblewrap's child does not yet die with its parent.
            if (child.pid && child.exitCode === null && child.signalCode === null) sendSignal(-child.pid, 'SIGKILL');
            stdout.unpipe().resume();
            await closed;
          },
        };
      },
      // The kernel ends a sandbox's whole process namespace with its worker, so none is ever left over.
      reap: async () => 0,
      prune: async () => markBundleUsed(bundle),
    };
  }
  throw new Error([...problems].join('; '));
}
