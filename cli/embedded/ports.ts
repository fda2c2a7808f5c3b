import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server } from 'node:net';

export const LOOPBACK = '127.0.0.1';

/** Below the ephemeral port range, where an outgoing connection could take a port while its server restarts. */
const PORT_RANGE = [20_000, 32_768] as const;
const MAX_ATTEMPTS = 50;

const listenOnRandomPort = (remainingAttempts = MAX_ATTEMPTS): Promise<Server> =>
  listenOnPort(randomInt(...PORT_RANGE)).catch((error) =>
    remainingAttempts > 1 ? listenOnRandomPort(remainingAttempts - 1) : Promise.reject(error),
  );

/**
 * Returns distinct free ports, one for each of `preferredPorts`. A port that is 0 or in use is replaced with a random
 * one.
 */
export async function findFreePorts(preferredPorts: number[]): Promise<number[]> {
  const servers = await Promise.all(
    preferredPorts.map((port) => (port ? listenOnPort(port).catch(() => listenOnRandomPort()) : listenOnRandomPort())),
  );
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return ports;
}

export async function isPortOpen(port: number): Promise<boolean> {
  const socket = connect(port, LOOPBACK);
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ENETUNREACH') return false;
    throw new Error('The loopback interface is down. Bring it up with `ip link set lo up`.');
  } finally {
    socket.destroy();
  }
}

async function listenOnPort(port: number) {
  const server = createServer((socket) => socket.destroy()).listen(port, LOOPBACK);
  await once(server, 'listening');
  return server;
}
