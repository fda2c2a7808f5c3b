import { spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { extname, join } from 'node:path';

/**
 * Stops the servers if this process ends without closing the stack, even by `kill -9`.
 * It is only a shell that waits for its input to end, and Node starts only if that happens.
 */
export function startWatchdog(dataDir: string) {
  const script = join(import.meta.dirname, `after-exit${extname(import.meta.filename)}`);
  const shellScript = 'while read -r server; do set -- "$@" "$server"; done; exec "$@"';
  const shell = spawn('/bin/sh', ['-c', shellScript, 'assay-watchdog', process.execPath, script, dataDir], {
    cwd: '/',
    env: {},
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  shell.unref();
  (shell.stdin as Socket).unref().on('error', () => {});
  return {
    /**
     * The watchdog keeps its own copy of each server's identity, since the data directory may be deleted before it
     * runs.
     */
    watchServer: (name: string, identity: string) => void shell.stdin.write(`${name}=${identity}\n`),
    cancel: () => void shell.kill('SIGKILL'),
  };
}
