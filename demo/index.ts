import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { AddressInfo } from 'node:net';
import type { Credential } from '../contracts/credentials.ts';
import { createShopApp } from './app.ts';
import { openShopDatabase } from './database.ts';

export interface Shop {
  url: string;
  credentials: Credential[];
  close(): Promise<void>;
}

/** Starts the sample shop on loopback: the vulnerable variant, or the fixed one if `safe` is true. */
export async function startShop({ safe, port = 0 }: { safe: boolean; port?: number }): Promise<Shop> {
  const accounts = ['alice', 'bob', 'admin'].map((username) => ({
    username,
    password: randomBytes(12).toString('base64url'),
  }));
  const db = openShopDatabase(accounts);
  const server = createShopApp(db, safe).listen(port, '127.0.0.1');
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    credentials: accounts.map((account) => ({
      role: account.username,
      type: 'password',
      ...account,
      loginUrl: '/login',
      ...(account.username === 'admin' && { privileged: true }),
    })),
    async close() {
      if (!server.listening) return;
      server.close().closeAllConnections();
      await once(server, 'close');
      db.close();
    },
  };
}
