import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { getPackageRoot } from '../../lib/paths.ts';
import { waitUntil } from './wait.ts';

/** Runs `assay ARGS` as a child process. */
export function startAssay(args: string[], env = {}, entry = join(getPackageRoot(), 'cli/main.ts')) {
  const child = spawn(process.execPath, [entry, ...args], {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const ended = once(child, 'close').then(([code]) => ({ code, ...output }));
  return {
    child,
    output,
    ended,
    /** Waits until stdout or stderr matches `pattern`, and returns the match. */
    waitForOutput: (pattern: RegExp) =>
      waitUntil(() => {
        const match = pattern.exec(output.stdout + output.stderr);
        if (!match && child.exitCode !== null) throw new Error(`assay ${args[0]} ended early:\n${output.stderr}`);
        return match;
      }, `${pattern}`),
    stop(signal: NodeJS.Signals = 'SIGTERM') {
      child.kill(signal);
      return ended;
    },
  };
}

export const runAssay = (args: string[], env = {}) => startAssay(args, env).ended;
