import { brotliCompressSync, gzipSync } from 'node:zlib';
import { createHttpClient } from '../../net/client.ts';
import { createDnsResolver } from '../../net/dns.ts';
import { shouldUseProxy } from '../../net/proxy.ts';
import { startDnsServer } from '../support/dns.ts';
import { startConnectProxy } from '../support/proxy.ts';
import { startRecorder } from '../support/recorder.ts';
import { createTestCa } from '../support/tls.ts';

let dns: Awaited<ReturnType<typeof startDnsServer>>;
const openResources = [];
beforeEach(async () => {
  dns = await startDnsServer();
  dns.a.set('shop.test', ['127.0.0.1']);
  openResources.push(dns);
});
afterEach(() => Promise.all(openResources.splice(0).map((resource) => resource.close())));

async function startServer(...args: Parameters<typeof startRecorder>) {
  const server = await startRecorder(...args);
  openResources.push(server);
  return server;
}

function createGetter(options = {}) {
  const client = createHttpClient({
    resolver: createDnsResolver([dns.server]),
    allowedCidrs: ['127.0.0.1/32'],
    servicePorts: [],
    ...options,
  });
  openResources.push(client);
  return (url: string, overrides = {}) =>
    client.request({ method: 'GET', url, timeoutMs: 30_000, maxBodyBytes: 1000, ...overrides });
}

test('TXT look-ups join chunks, see changes at once, and tell no record from a failure', async () => {
  const resolver = createDnsResolver([dns.server]);
  expect(await resolver.txt('_assay.shop.test')).toEqual([]);
  expect(await resolver.txt('shop.test')).toEqual([]);
  dns.txt.set('_assay.shop.test', ['x'.repeat(300), 'other']);
  expect(await resolver.txt('_assay.shop.test')).toEqual(['x'.repeat(300), 'other']);
  dns.failing.add('_assay.shop.test');
  await expect(resolver.txt('_assay.shop.test')).rejects.toThrow('The DNS look-up of _assay.shop.test failed');
  expect(() => createDnsResolver(['dns.internal'])).toThrow('DNS servers must be IP addresses');
});

test('localhost and literals need no look-up', async () => {
  const server = await startServer();
  for (const host of ['localhost', '127.0.0.1'])
    expect((await createGetter()(`http://${host}:${server.port}`)).status).toBe(200);
  expect(dns.queries).toEqual([]);
});

test('paths and repeated headers are sent unchanged over one connection, and redirects are not followed', async () => {
  const server = await startServer((_, response) =>
    response.writeHead(302, { location: '/next', 'set-cookie': ['a=1', 'b=2'] }).end(),
  );
  const get = createGetter();
  const response = await get(`http://shop.test:${server.port}/a/../%2e/b\\c?q=<'é '>#part`, {
    headers: [
      ['X-A', '1'],
      ['X-A', '2'],
    ],
  });
  await new Promise(setImmediate);
  await get(`http://shop.test:${server.port}?x`);
  expect(server.received.map(({ url }) => url)).toEqual(["/a/../%2e/b\\c?q=<'%C3%A9%20'>", '/?x']);
  expect(server.received[0].rawHeaders.join()).toContain('X-A,1,X-A,2');
  expect(response.headers.filter(([name]) => name === 'set-cookie')).toHaveLength(2);
  expect(server.connections()).toBe(1);
});

test('an address outside the allow-list, a mixed record set and a service port get no connection', async () => {
  const server = await startServer();
  dns.a.set('mixed.test', ['127.0.0.1', '127.0.0.2']);
  const strict = createGetter({ allowedCidrs: [] });
  for (const host of ['shop.test', 'localhost', '127.0.0.1', '2130706433', '[::ffff:127.0.0.1]']) {
    await expect(strict(`http://${host}:${server.port}/`)).rejects.toMatchObject({ code: 'address' });
  }
  await expect(createGetter()(`http://mixed.test:${server.port}/`)).rejects.toThrow(
    '127.0.0.2 is not a public address',
  );
  await expect(createGetter({ servicePorts: [server.port] })(`http://shop.test:${server.port}/`)).rejects.toThrow(
    "Assay's own",
  );
  expect(server.connections()).toBe(0);
});

test('each new connection is checked again, so a changed record cannot slip by', async () => {
  const server = await startServer((_, response) => response.writeHead(200, { connection: 'close' }).end());
  const get = createGetter();
  await get(`http://shop.test:${server.port}/`);
  dns.a.set('shop.test', ['127.0.0.2']);
  await expect(get(`http://shop.test:${server.port}/`)).rejects.toMatchObject({ code: 'address' });
});

test('endless, compressed and slow responses are bounded', async () => {
  const server = await startServer(({ url }, response) => {
    if (url === '/bomb') response.writeHead(200, { 'content-encoding': 'gzip' }).end(gzipSync(Buffer.alloc(500_000)));
    else if (url === '/br') response.writeHead(200, { 'content-encoding': 'br' }).end(brotliCompressSync('hello'));
    else response.write('x'.repeat(url === '/endless' ? 5000 : 1));
  });
  const get = createGetter();
  for (const path of ['/bomb', '/endless'])
    expect(await get(server.origin + path)).toMatchObject({ truncated: true, body: { length: 1000 } });
  expect((await get(`${server.origin}/br`)).body.toString()).toBe('hello');
  await expect(get(`${server.origin}/slow`, { timeoutMs: 100 })).rejects.toMatchObject({ code: 'timeout' });
});

test('a private authority is trusted by its own client only, and for the name in the URL only', async () => {
  const ca = createTestCa();
  const server = await startServer(undefined, ca.issue('shop.test'));
  dns.a.set('other.test', ['127.0.0.1']);
  const get = createGetter({ caCertificate: ca.certificate });
  expect((await get(`https://shop.test:${server.port}/`)).certificate).toMatchObject({
    subject: 'CN=shop.test',
    protocol: 'TLSv1.3',
  });
  await expect(createGetter()(`https://shop.test:${server.port}/`)).rejects.toMatchObject({ code: 'tls' });
  await expect(get(`https://other.test:${server.port}/`, { headers: [['host', 'shop.test']] })).rejects.toMatchObject({
    code: 'tls',
  });
});

test('bad requests name their cause and are not sent', async () => {
  const server = await startServer();
  const get = createGetter();
  for (const url of ['/path', 'ftp://shop.test/', `http://user:pw@127.0.0.1:${server.port}/`])
    await expect(get(url)).rejects.toMatchObject({ code: 'invalid' });
  await expect(get(server.origin, { headers: [['a', 'b\r\nc: d']] })).rejects.toMatchObject({ code: 'invalid' });
  await expect(get('http://missing.test/')).rejects.toThrow('missing.test has no address in DNS');
  expect(server.received).toEqual([]);
});

test.each(['TLSv1.2', 'TLSv1.3'])(
  'a client certificate is presented, and its absence explained, in %s',
  async (maxVersion) => {
    const ca = createTestCa();
    const tls = { ...ca.issue('shop.test'), ca: ca.certificate, requestCert: true, maxVersion };
    const server = await startServer(
      (_, response) => response.end(response.socket.getPeerCertificate().subject.CN),
      tls,
    );
    const getWithCertificate = ({ cert: certificate, key } = {}) =>
      createGetter({ caCertificate: ca.certificate, clientCertificate: key && { certificate, key } })(
        `https://shop.test:${server.port}/`,
      );
    expect((await getWithCertificate(ca.issue('scanner'))).body.toString()).toBe('scanner');
    await expect(getWithCertificate()).rejects.toThrow(/requires? a client certificate/);
    await expect(getWithCertificate(createTestCa().issue('other'))).rejects.toThrow(
      /(rejected|not trust) the client certificate/,
    );
  },
);

test('a TLS failure names its cause', async () => {
  const ca = createTestCa();
  const [tlsServer, plainServer] = [await startServer(undefined, ca.issue('other.test')), await startServer()];
  const get = createGetter({ caCertificate: ca.certificate });
  await expect(createGetter()(`https://shop.test:${tlsServer.port}/`)).rejects.toThrow(
    'not from a trusted certificate authority',
  );
  await expect(get(`https://shop.test:${tlsServer.port}/`)).rejects.toThrow('is for other.test, and not for this host');
  await expect(get(`https://shop.test:${plainServer.port}/`)).rejects.toThrow('does not speak TLS');
});

test('a proxy is asked to CONNECT to the checked address, for HTTP and HTTPS', async () => {
  const ca = createTestCa();
  const [tlsServer, plainServer] = [await startServer(undefined, ca.issue('shop.test')), await startServer()];
  const proxy = await startConnectProxy({ userInfo: 'assay:p@ss' });
  openResources.push(proxy);
  const proxyUrl = proxy.url.replace('//', '//assay:p%40ss@');
  const get = createGetter({ caCertificate: ca.certificate, proxyUrl });
  expect((await get(`https://shop.test:${tlsServer.port}/`)).certificate.subject).toBe('CN=shop.test');
  for (const path of ['/a', '/b']) await get(`http://shop.test:${plainServer.port}${path}`);
  expect(plainServer.received[1]).toMatchObject({ url: '/b', headers: { host: `shop.test:${plainServer.port}` } });
  expect(plainServer.received[1].headers).not.toHaveProperty('proxy-authorization');
  await expect(createGetter({ proxyUrl, allowedCidrs: [] })(plainServer.origin)).rejects.toMatchObject({
    code: 'address',
  });
  expect(new Set(proxy.authorities)).toEqual(new Set([tlsServer, plainServer].map(({ port }) => `127.0.0.1:${port}`)));
  expect(proxy.authorities).toHaveLength(tlsServer.connections() + plainServer.connections());

  await expect(createGetter({ proxyUrl: proxy.url })(plainServer.origin)).rejects.toThrow(
    /407.*SERVICE_OUTBOUND_PROXY/,
  );
  proxy.close();
  await expect(createGetter({ proxyUrl })(plainServer.origin)).rejects.toThrow(
    /outbound proxy [\d.:]+ cannot be reached/,
  );
  expect(plainServer.received).toHaveLength(2);
});

test("a loopback address bypasses a proxy on another host, where it would be that host's", () => {
  expect(shouldUseProxy('http://proxy.example:3128', ['127.0.0.1'])).toBe(false);
  expect(shouldUseProxy('http://proxy.example:3128', ['192.0.2.1'])).toBe(true);
});
