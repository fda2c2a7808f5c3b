import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { Pool } from 'undici';

export const CONNECTIONS = 8;

/** Starts a server in a child process, and waits for the URL that it prints. */
export async function startBenchServer(args: string[], env: Record<string, string>, key = '') {
  const child = spawn(process.execPath, args, { env: { ...process.env, ...env } });
  const exited = once(child, 'exit');
  const origin = await new Promise<string>((resolve, reject) => {
    let output = '';
    const onOutput = (chunk: Buffer) => {
      output += chunk;
      const url = /http:\/\/127\.0\.0\.1:\d+/.exec(output)?.[0];
      if (url) resolve(url);
    };
    child.stdout.on('data', onOutput);
    child.stderr.on('data', onOutput);
    exited.then(() => reject(new Error(`${args.join(' ')} ended early:\n${output}`)));
  });
  const pool = new Pool(origin, { connections: CONNECTIONS });

  return {
    origin,
    /**
     * Sends a GET, or a POST if `json` is given, reads the whole response, and returns the duration in milliseconds.
     */
    async timeRequest(path: string, json?: object): Promise<number> {
      const start = performance.now();
      const { statusCode, body } = await pool.request({
        method: json ? 'POST' : 'GET',
        path: `/api/v1${path}`,
        headers: { 'x-api-key': key },
        body: json && JSON.stringify(json),
      });
      if (statusCode !== 200) throw new Error(`${path} returned HTTP ${statusCode}: ${await body.text()}`);
      await once(body.resume(), 'end');
      return performance.now() - start;
    },
    async getMemoryMegabytes() {
      return Number((await promisify(execFile)('ps', ['-o', 'rss=', '-p', String(child.pid)])).stdout) / 1024;
    },
    async stop() {
      await pool.destroy();
      child.kill();
      await exited;
    },
  };
}
export type BenchServer = Awaited<ReturnType<typeof startBenchServer>>;
