import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import net from 'node:net';
import { join, resolve } from 'node:path';
import type { Credential } from '../../contracts/credentials.ts';
import { startShop } from '../../demo/index.ts';
import { AnswerKey, readAnswerKey } from './answer-key.ts';
import type { BenchTarget } from './measure.ts';
import { requireLoopbackAddress } from './proxy.ts';

const SHOP_VULNERABILITIES = [
  { path: '/catalog', class: 'sql-injection' },
  { path: '/api/reviews', class: 'sql-injection' },
  { path: '/search', class: 'xss' },
  { path: '/go', class: 'open-redirect' },
  { path: '/guides', class: 'path-traversal' },
  { path: '/orders/{id}', class: 'object-authorization' },
];

async function writeConfig(directory: string, credentials: Credential[]): Promise<string> {
  const file = join(directory, 'config.json');
  await writeFile(file, JSON.stringify({ environment: 'disposable', requestsPerSecond: 10_000, credentials }));
  return file;
}

/** The sample shop. If `safe`, the path of each fixed vulnerability is a decoy. */
export function createShopTarget(directory: string, safe: boolean): BenchTarget {
  return {
    name: safe ? 'safe shop' : 'sample shop',
    async open() {
      const { url, credentials, close } = await startShop({ safe });
      const user = credentials.find((credential) => credential.type === 'password');
      const wapitiArgs = user
        ? [`--form-url={origin}${user.loginUrl}`, `--form-user=${user.username}`, `--form-password=${user.password}`]
        : [];
      const key = AnswerKey.parse({ [safe ? 'decoys' : 'cases']: SHOP_VULNERABILITIES, exhaustive: true, wapitiArgs });
      return { url: new URL(url), key, config: await writeConfig(directory, credentials), close };
    },
  };
}

/** An app that is already running. It is validated now, so that an error is reported before any scan starts. */
export async function createRunningTarget(
  directory: string,
  urlText: string,
  keyFile: string,
  config?: string,
): Promise<BenchTarget> {
  const url = URL.parse(urlText);
  if (!url) throw new Error(`"${urlText}" is not a URL. Give each target as URL KEY.`);
  const host = requireLoopbackAddress(url);
  const key = await readAnswerKey(keyFile);
  const socket = net.connect({ host, port: Number(url.port || 80) });
  await once(socket, 'connect').catch((error) => {
    throw new Error(`Cannot connect to ${url.origin}: ${error.message}`);
  });
  socket.destroy();
  return {
    name: url.href,
    open: async () => ({ url, key, config: config ? resolve(config) : await writeConfig(directory, []) }),
  };
}
