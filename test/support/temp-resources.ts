import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { waitUntil } from './wait.ts';

/** Creates temporary directories and child processes that are removed after each test of the calling file. */
export function useTempResources() {
  const cleanups = [];
  afterEach(async () => {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  });

  function createDirectory() {
    const path = mkdtempSync(join(tmpdir(), 'assay-temp-'));
    cleanups.push(() => rmSync(path, { recursive: true, force: true, maxRetries: 10 }));
    return path;
  }

  /** Starts a program as a shell starts a job: in a process group of its own. */
  function startProcess(program, args, options = {}) {
    const child = spawn(program, args, { detached: true, ...options });
    const output = { stdout: '', stderr: '' };
    for (const name of ['stdout', 'stderr']) {
      child[name].on('data', (chunk) => {
        output[name] += chunk;
      });
    }
    const ended = once(child, 'close').then(([code, signal]) => ({ code, signal, ...output }));
    cleanups.push(() => child.kill('SIGKILL'));

    /** The first line of standard output, as JSON. */
    async function readFirstLine() {
      await Promise.race([waitUntil(() => output.stdout.includes('\n') || !child.stdout.readable), ended]);
      if (!output.stdout) throw new Error(`${program} printed nothing: ${(await ended).stderr}`);
      return JSON.parse(output.stdout.split('\n')[0]);
    }
    return { child, output, ended, readFirstLine, pressCtrlC: () => process.kill(-child.pid, 'SIGINT') };
  }

  return { createDirectory, start: startProcess, onCleanup: (cleanup) => cleanups.push(cleanup) };
}
