import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { sendSignal } from '../../lib/portable/processes.js';

/** @type {NodeJS.Signals[]} */
const FORWARDED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2'];
const SIGNAL_THROTTLE_MS = 300;

/**
 * Runs a program as if it were this process: it gets our signals, and dies with us, even on `kill -9`.
 * @param {string} program @param {string[]} args @param {import('node:child_process').SpawnOptions} options
 * @returns {Promise<{ code: number | null, signal: NodeJS.Signals | null }>}
 */
export async function runChild(program, args, options) {
  // One Ctrl-C would arrive three times, from the terminal, npm and this process, and a second one means "stop at
  // once". In its own session the child receives only the signals that are forwarded here, one for each burst.
  const child = spawn(program, args, { ...options, detached: true });
  const { pid } = child;
  if (pid === undefined) throw (await once(child, 'error'))[0];

  // This shell's stdin closes when this process exits for any reason, and it then kills the child's process group.
  const watchdog = spawn('/bin/sh', ['-c', `read _; kill -s KILL -- -${pid}`], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });

  /** @type {Map<NodeJS.Signals, () => void>} */
  const handlers = new Map(FORWARDED_SIGNALS.map((name) => [name, throttleSignalHandler(() => child.kill(name))]));
  handlers.set('SIGWINCH', () => child.kill('SIGWINCH'));
  handlers.set('SIGCONT', () => sendSignal(-pid, 'SIGCONT'));
  handlers.set('SIGTSTP', () => {
    sendSignal(-pid, 'SIGSTOP');
    process.kill(process.pid, 'SIGSTOP');
  });
  for (const [name, handler] of handlers) process.on(name, handler);

  const [code, exitSignal] = await once(child, 'exit');
  for (const [name, handler] of handlers) process.off(name, handler);
  watchdog.stdin.end();
  return { code, signal: exitSignal };
}

/**
 * `kill -9` of npm tells its script nothing, so watch for it. Only Assay's own scripts do:
 * `assay serve &` in a shell is meant to outlive that shell.
 */
export function exitWhenNpmExits() {
  if (!process.env.npm_lifecycle_script?.startsWith('exec node bin/')) return;
  delete process.env.npm_lifecycle_script;
  const npmPid = process.ppid;
  setInterval(() => process.ppid !== npmPid && process.kill(process.pid, 'SIGKILL'), 100).unref();
}

/** @param {() => unknown} handler */
function throttleSignalHandler(handler) {
  let lastCalledAt = Number.NEGATIVE_INFINITY;
  return () => {
    if (performance.now() - lastCalledAt < SIGNAL_THROTTLE_MS) return;
    lastCalledAt = performance.now();
    handler();
  };
}
