import { spawn } from 'node:child_process';
import type { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { SourceFailure } from '../../contracts/repository.ts';

const TIMEOUT_MS = 15 * 60_000;
const MAX_STDERR_LENGTH = 2000;

/**
 * Disables hooks, credential helpers, submodules and transports, so that git runs nothing from a repository and never
 * prompts.
 */
const SAFE_CONFIG = {
  'core.hooksPath': '/dev/null',
  'core.fsmonitor': 'false',
  'core.quotePath': 'false',
  'credential.helper': '',
  'protocol.allow': 'never',
  'fetch.recurseSubmodules': 'false',
  'gc.autoDetach': 'false',
};

export interface GitOptions {
  /** Passed in the environment, which other users cannot read, and never in arguments. */
  config?: Record<string, string>;
  env?: Record<string, string>;
  input?: string;
  signal?: AbortSignal;
  timeoutMs?: number;
  /** A write past this size fails with "File too large". */
  maxFileBytes?: number;
}

/** git exited with an error. The message is the end of its stderr. */
export class GitError extends Error {}

function buildEnvironment({ config, env }: GitOptions) {
  const settings = Object.entries({ ...SAFE_CONFIG, ...config });
  return {
    PATH: process.env.PATH,
    LC_ALL: 'C',
    GIT_CONFIG_NOSYSTEM: '1',
    GIT_CONFIG_GLOBAL: '/dev/null',
    GIT_TERMINAL_PROMPT: '0',
    GIT_LITERAL_PATHSPECS: '1',
    GIT_NO_REPLACE_OBJECTS: '1',
    GIT_CONFIG_COUNT: String(settings.length),
    ...Object.fromEntries(
      settings.flatMap(([key, value], index) => [
        [`GIT_CONFIG_KEY_${index}`, key],
        [`GIT_CONFIG_VALUE_${index}`, value],
      ]),
    ),
    ...env,
  };
}

/**
 * git cannot limit the size of a fetch, so `ulimit -f` does. The script is constant, and the arguments are only
 * forwarded.
 */
const FILE_SIZE_LIMIT_SCRIPT = 'trap "" XFSZ; ulimit -f "$0"; exec git "$@"';
const BLOCK_BYTES = 512;

export function startGit(cwd: string, args: string[], options: GitOptions = {}) {
  const { input, signal, maxFileBytes, timeoutMs = TIMEOUT_MS } = options;
  const spawnOptions = { cwd, env: buildEnvironment(options), signal };
  const child = maxFileBytes
    ? spawn(
        '/bin/sh',
        ['-c', FILE_SIZE_LIMIT_SCRIPT, String(Math.ceil(maxFileBytes / BLOCK_BYTES)), ...args],
        spawnOptions,
      )
    : spawn('git', args, spawnOptions);
  // Not spawn's own `timeout`, which keeps the process alive for its whole length when git cannot be started.
  const timer = setTimeout(() => child.kill(), timeoutMs).unref();
  let stderr = '';
  child.stderr.setEncoding('utf8').on('data', (text) => {
    stderr = (stderr + text).slice(-MAX_STDERR_LENGTH);
  });
  child.stdin.on('error', () => undefined).end(input);
  const completion = new Promise<void>((resolve, reject) => {
    child.on('error', (error: NodeJS.ErrnoException) =>
      reject(error.code === 'ENOENT' ? new SourceFailure('git is not installed where Assay runs') : error),
    );
    child.on('exit', (_code, killedBy) => {
      if (!killedBy) return;
      // A transport helper may outlive git and keep the pipes open.
      child.stderr.destroy();
      child.stdout.destroy();
    });
    child.on('close', (code) => {
      clearTimeout(timer);
      if (code === 0) resolve();
      else reject(new GitError(code === null ? `git exceeded its timeout of ${timeoutMs} ms` : stderr.trim()));
    });
  });
  completion.catch(() => undefined);
  return { output: child.stdout as Readable, completion, stop: () => void child.kill() };
}

export async function runGit(cwd: string, args: string[], options?: GitOptions): Promise<string> {
  const { output, completion } = startGit(cwd, args, options);
  const text = buffer(output);
  text.catch(() => undefined);
  await completion;
  return (await text).toString();
}

/** Returns undefined instead of rejecting with `GitError`, for commands that report "not found" by their exit code. */
export const ignoreGitError = <Value>(result: Promise<Value>) =>
  result.catch((error) => (error instanceof GitError ? undefined : Promise.reject(error)));
