import { once } from 'node:events';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';

/** Starts an HTTP proxy that tunnels only to 127.0.0.1, and records the authority of each CONNECT request. */
export async function startConnectProxy({ userInfo = '' } = {}) {
  const authorities: string[] = [];
  const sockets = [];
  const server = createServer().on('connect', ({ url, headers }, socket) => {
    authorities.push(url);
    sockets.push(socket.on('error', () => {}));
    if (userInfo && headers['proxy-authorization'] !== `Basic ${btoa(userInfo)}`)
      return socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
    if (!url.startsWith('127.0.0.1:')) return socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    const upstream = connect(Number(url.split(':')[1]), '127.0.0.1', () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
    pipeline(socket, upstream, socket, () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${server.address().port}`,
    authorities,
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
