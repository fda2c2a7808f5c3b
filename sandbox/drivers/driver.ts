import type { Readable, Writable } from 'node:stream';

export interface Sandbox {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** Resolves once nothing of the sandbox is left. */
  destroy(): Promise<void>;
}

export interface SandboxDriver {
  name: 'docker' | 'bubblewrap';
  /** Starts the engine. The sandbox ends itself at the deadline, whatever becomes of the worker. */
  start(options: { labels: Record<string, string>; deadline: Date }): Promise<Sandbox>;
  /**
   * Removes sandboxes that are past their deadline, or were not running at both this call and the previous one. Returns
   * their count.
   */
  reap(): Promise<number>;
  /** Marks this driver's bundle and image as in use, and removes images that no worker has marked after `since`. */
  prune(since: Date): Promise<void>;
}

export const SANDBOX_LIMITS = {
  memoryBytes: 2 * 1024 ** 3,
  heapMegabytes: 1024,
  processes: 1024,
  tmpBytes: 512 * 1024 ** 2,
};

/** The `nobody` user and group. */
export const NOBODY_ID = 65_534;

export const SANDBOX_ENVIRONMENT = { HOME: '/tmp', LANG: 'C.UTF-8' };

/** The worker ends a sandbox at its deadline; `timeout` does so a moment later when the worker cannot. */
export function buildEngineCommand(deadline: Date): string[] {
  const seconds = Math.max(0, Math.ceil((deadline.getTime() - Date.now()) / 1000)) + 1;
  const node = ['node', `--max-old-space-size=${SANDBOX_LIMITS.heapMegabytes}`, '/assay/engine.mjs'];
  return ['timeout', '--signal=KILL', String(seconds), ...node];
}
