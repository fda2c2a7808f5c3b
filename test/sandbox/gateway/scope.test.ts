import * as fc from 'fast-check';
import { alice, setUpGateway, startTestServer } from './harness.ts';

test('an origin that is not verified gets no connection, however it is named', async () => {
  const other = await startTestServer();
  const { getDecision, server } = await setUpGateway({}, (_, response) =>
    response.writeHead(302, { location: other.origin }).end(),
  );
  expect(await getDecision('GET /redirect')).toBe('sent');
  expect(await getDecision(`GET ${other.origin}/`)).toBe('scope');
  expect(await getDecision(`GET ${other.origin}/`, undefined, { purpose: 'browser' })).toBe('scope');
  expect(await getDecision(`GET https://127.0.0.1:${server.port}/`)).toBe('scope');
  expect(await getDecision(`GET ${server.origin}@127.0.0.1:${other.port}/`)).toBe('invalid');
  expect(await getDecision('GET /', undefined, { headers: [['Host', 'intranet']] })).toBe('scope');
  expect(await getDecision('GET /', undefined, { headers: [['Host', 'marker.invalid']] })).toBe('sent');
  expect(other.connections()).toBe(0);
});

test('a verified origin at an address that is not allowed leaves coverage incomplete', async () => {
  const { send, server, gateway } = await setUpGateway({ allowedCidrs: [] });
  expect(await send('GET /')).toMatchObject({ rule: 'scope', incomplete: true });
  expect([server.connections(), gateway.getSentCount()]).toEqual([0, 0]);
});

test("a path is sent unchanged, with the domain's headers", async () => {
  const { send, server } = await setUpGateway({ headers: { 'X-Firewall': 'let-assay-in-1', Cookie: 'gate=open' } });
  await send('GET /a/../b/%2e%2e/c', undefined, {
    headers: [
      ['x-firewall', 'other'],
      ['cookie', 'sid=1'],
    ],
  });
  expect(server.received[0]).toMatchObject({
    url: '/a/../b/%2e%2e/c',
    headers: { 'x-firewall': 'let-assay-in-1', cookie: 'sid=1; gate=open' },
  });
});

test('a support origin serves the browser and the sign-in only, and gets no configured token', async () => {
  const support = await startTestServer();
  const credentials = [alice, { role: 'api', type: 'bearer', token: 'tok-123456789' }];
  const { getDecision } = await setUpGateway({
    supportOrigins: [support.origin],
    credentials,
    headers: { 'X-Firewall': 'let-assay-in-1' },
  });
  const login = { user: alice.username, password: alice.password };
  expect(
    await getDecision(`GET ${support.origin}/app.js`, undefined, {
      purpose: 'browser',
      headers: [['authorization', 'Bearer tok-123456789']],
    }),
  ).toBe('sent');
  expect(await getDecision(`POST ${support.origin}/login`, login, { purpose: 'sign-in' })).toBe('sent');
  for (const purpose of ['check', 'discover'])
    expect(await getDecision(`GET ${support.origin}/`, undefined, { purpose })).toBe('scope');
  expect(await getDecision(`POST ${support.origin}/track`, { a: 1 }, { purpose: 'browser' })).toBe('scope');
  expect(support.received).toHaveLength(2);
  expect(JSON.stringify(support.received)).not.toMatch(/tok-123456789|let-assay-in/);
});

test('a disallowed path never reaches the target, however it is encoded', async () => {
  const { getDecision } = await setUpGateway({ disallowedActions: 'Stay out of /billing/*' });
  const encode = (path: string) => path.replace(/[bi%]/g, (char) => `%${char.charCodeAt(0).toString(16)}`);
  const obfuscations = fc.array(
    fc.constantFrom(
      encode,
      (path) => path.toUpperCase(),
      (path) => `/${path}`,
      (path) => `/x/..${path}`,
      (path) => `/x/%2e%2e${path}`,
      (path) => `/x/..;${path}`,
      (path) => `/.${path}`,
      (path) => path.replace(/(?<=g)\//i, '\\'),
      (path) => path.replace(/(?<=g)\//i, '%2f'),
      (path) => path.replace(/(?<=g)\//i, ';v=1/'),
    ),
    { maxLength: 3 },
  );
  await fc.assert(
    fc.asyncProperty(
      obfuscations,
      async (steps) =>
        (await getDecision(`GET ${steps.reduce((path, step) => step(path), '/billing/plans')}`)) !== 'sent',
    ),
    { seed: 1, numRuns: 200 },
  );
  for (const path of [
    '/billing',
    '/billing.json',
    '/billing/../x',
    '/billing%00.png',
    '/index.php/billing',
    '/%u0062illing',
  ]) {
    expect([path, await getDecision(`GET ${path}`)]).toEqual([path, 'disallowed']);
  }
  expect(await getDecision('GET /', undefined, { headers: [['X-Original-URL', '/billing/a']] })).toBe('disallowed');
  expect(await getDecision('GET /billings?next=/billing/')).toBe('sent');
  expect(await getDecision(`GET /files/${'..%252f'.repeat(8)}etc%252fpasswd%2500.png`)).toBe('sent');
  expect(await getDecision('GET /files/....//....//..%5c..%5cwindows/win.ini;x')).toBe('sent');
});

test('a disallowed method never reaches the target, however it is overridden', async () => {
  const { getDecision } = await setUpGateway({
    disallowedActions: 'Never call PUT. Do not GET /report',
    allowedActions: ['* /**'],
  });
  const multipart = '--b\r\nContent-Disposition: form-data; name="_method"\r\n\r\nPUT\r\n--b--';
  expect([
    await getDecision('PUT /me'),
    await getDecision('POST /me?_method=put'),
    await getDecision('POST /me', '%5fmethod=PUT'),
    await getDecision('POST /me', { _method: 'Put' }),
    await getDecision('POST /me', multipart, { headers: [['content-type', 'multipart/form-data; boundary=b']] }),
    await getDecision('GET /me', undefined, { headers: [['X-HTTP-Method-Override', ' put']] }),
    await getDecision('HEAD /report'),
  ]).toEqual(Array(7).fill('disallowed'));
  expect(await getDecision('POST /me', 'method=card')).toBe('sent');
});

test('an excluded endpoint or GraphQL operation gets no request', async () => {
  const server = await startTestServer();
  const { origin } = server;
  const excluded = [
    { origin, method: 'GET', path: '/orders/{id}' },
    { origin, method: 'POST', path: '/graphql#query.salaries' },
  ];
  const { getDecision } = await setUpGateway({ origin, excluded });
  expect(await getDecision(`GET ${origin}/Orders/3/`)).toBe('disallowed');
  expect(await getDecision(`POST ${origin}/graphql`, { query: '{ ...F } fragment F on Query { s: salaries }' })).toBe(
    'disallowed',
  );
  expect(await getDecision(`GET ${origin}/orders`)).toBe('sent');
  expect(await getDecision(`POST ${origin}/graphql`, { query: '{ orders }' })).toBe('sent');
  expect(server.received).toHaveLength(2);
});

test('the log holds each exchange and denial, and no secret', async () => {
  const { send, exchanges } = await setUpGateway(
    { headers: { 'X-Firewall': 'let-assay-in-1' } },
    ({ url }, response) => {
      if (url === '/login')
        return response.setHeader('set-cookie', 'sid=s3ssion-0123456789; Path=/').end('{"t":"fresh-t0ken"}');
      response.end(`let-assay-in-1 s3ssion-0123456789 {"access_token":"unkn0wn-value"}\0`.padEnd(992) + alice.password);
    },
  );
  await send('POST /login', new URLSearchParams({ u: alice.username, password: alice.password }).toString(), {
    purpose: 'sign-in',
  });
  await send(`GET /echo?p=${encodeURIComponent(alice.password)}`, undefined, {
    targetId: 't',
    headers: [['cookie', 'a=hidd3n']],
  });
  await send('GET /logout');
  expect(exchanges.map(({ targetId, level }) => [targetId, level])).toEqual([
    [null, 'debug'],
    ['t', 'debug'],
    [null, 'info'],
  ]);
  expect(exchanges[1].message).toMatch(/^GET http:.*\/echo\?p=\[masked\] → 200/);
  expect(JSON.stringify(exchanges)).not.toMatch(/c0rr|s3ssion|fresh-t0ken|let-assay|hidd3n|unkn0wn|\\u0000/);
});
