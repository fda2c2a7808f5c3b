import type { EngineApi, HostApi } from '../contracts/engine.ts';
import { createBubblewrapDriver } from './drivers/bubblewrap.ts';
import { bundleEngine, ENGINE_ENTRY } from './drivers/bundle.ts';
import { createDockerDriver, type DockerOptions } from './drivers/docker.ts';
import type { SandboxDriver } from './drivers/driver.ts';
import { connectEngine } from './engine-channel.ts';

export type { SandboxDriver };

export interface DriverOptions extends Pick<DockerOptions, 'connection' | 'baseImage'> {
  /** The module that runs inside; the engine unless given. */
  entry?: string;
}

/** For each driver, the first hint whose pattern matches its error applies. */
const SETUP_HINTS: Record<SandboxDriver['name'], [pattern: RegExp, hint: string][]> = {
  docker: [
    [/EACCES/, "add this user to the group that owns Docker's socket"],
    [/^/, 'start Docker (or set DOCKER_HOST), and set SERVICE_SANDBOX_BASE_IMAGE if it cannot pull images'],
  ],
  bubblewrap: [
    [
      /RTM_NEWADDR|setting up uid map: Permission denied/,
      "let it past AppArmor's user namespace restriction (Ubuntu 24.04 and later): " +
        '`sudo apt install bubblewrap apparmor-profiles && ' +
        'sudo cp -n /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/; ' +
        'sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`',
    ],
    [/^/, 'on Linux, install bubblewrap 0.8 or later and allow unprivileged user namespaces'],
  ],
};

/** The first driver that really works here. Call it once and keep the result: it bundles the engine. */
export async function chooseDriver(
  setting: 'auto' | 'docker' | 'bubblewrap',
  options: DriverOptions = {},
): Promise<SandboxDriver> {
  const bundle = await bundleEngine(options.entry ?? ENGINE_ENTRY);
  const names = setting === 'auto' ? (['docker', 'bubblewrap'] as const) : [setting];
  const problems: string[] = [];
  for (const name of names) {
    try {
      if (name === 'bubblewrap') return await createBubblewrapDriver(bundle);
      return await createDockerDriver(bundle, {
        connection: options.connection,
        baseImage: options.baseImage ?? process.env.SERVICE_SANDBOX_BASE_IMAGE,
        timeoutMs: setting === 'auto' && process.platform === 'linux' ? 4000 : 60_000,
      });
    } catch (error) {
      const { message } = error as Error;
      const hint = SETUP_HINTS[name].find(([pattern]) => pattern.test(message))?.[1];
      problems.push(`${name}: ${message}. To use it, ${hint}.`);
    }
  }
  throw new Error(`No sandbox can be started, and Assay never tests without one. ${problems.join(' ')}`);
}

export class SandboxDeadlineError extends Error {
  override name = 'SandboxDeadlineError';
  override message = 'The sandbox reached its deadline';
}

export interface SandboxOptions {
  host: HostApi;
  /** Ids only: labels are visible to everyone on the machine. */
  labels: Record<string, string>;
  deadline: Date;
  signal?: AbortSignal;
}

/**
 * Creates a sandbox, runs `work` with its engine and always destroys it. Rejects with the signal's reason on
 * cancellation, and with `SandboxDeadlineError` at the deadline.
 */
export async function withSandbox<T>(
  driver: SandboxDriver,
  { host, labels, deadline, signal }: SandboxOptions,
  work: (engine: EngineApi) => Promise<T>,
): Promise<T> {
  signal?.throwIfAborted();
  if (deadline.getTime() <= Date.now()) throw new SandboxDeadlineError();
  const sandbox = await driver.start({ labels, deadline });

  const { promise: interrupted, reject: interrupt } = Promise.withResolvers<never>();
  const cancel = () => interrupt(signal?.reason);
  const timer = setTimeout(
    () => interrupt(new SandboxDeadlineError()),
    Math.min(Math.max(deadline.getTime() - Date.now(), 0), 2 ** 31 - 1),
  );
  signal?.addEventListener('abort', cancel);

  let output = '';
  sandbox.stderr.setEncoding('utf8').on('data', (text) => {
    output = (output + text).slice(-4000);
  });
  // What the engine printed may quote a target, so it is the cause and stays out of the message.
  sandbox.stdout.once('end', () => interrupt(new Error('The sandbox ended unexpectedly', { cause: output })));
  const { engine, close } = connectEngine(sandbox, host, interrupt);
  try {
    signal?.throwIfAborted();
    return await Promise.race([interrupted, work(engine)]);
  } finally {
    interrupted.catch(() => {});
    clearTimeout(timer);
    signal?.removeEventListener('abort', cancel);
    close(new Error('The sandbox is gone'));
    await sandbox.destroy();
  }
}
