import { once } from 'node:events';
import { createServer } from 'node:http';
import { ParseOption, XmlDocument, xmlRegisterInputProvider } from 'libxml2-wasm';
import { createCallbackUrl } from '../../core/scans/callbacks.ts';
import { createTestApp } from '../support/checks.ts';
import { expectSuccess, startService } from '../support/service.ts';
import { waitUntil } from '../support/wait.ts';

let service;
let tenant;
let issues;
let pentest;
const state = { fixed: false, listenerUp: true };
const servers = [];

async function startServer(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  servers.push(server);
  await once(server, 'listening');
  return `http://127.0.0.1:${server.address().port}`;
}

beforeAll(async () => {
  // The operator's proxy, which publishes the listener and nothing else of the API.
  const listener = await startServer(async (request, response) => {
    const status = state.listenerUp ? (await fetch(service.origin + request.url)).status : 502;
    response.writeHead(status).end();
  });
  /** A blind fetch: nothing appears in the response. It connects only to this test's listener. */
  const fetchInBackground = (url) => String(url).startsWith(`${listener}/`) && void fetch(url).catch(() => {});
  xmlRegisterInputProvider({
    match: (url) => fetchInBackground(url) && false,
    open() {},
    read: () => 0,
    close: () => true,
  });
  function parseXml(xml, option) {
    try {
      XmlDocument.fromString(xml, { option: ParseOption.XML_PARSE_NOENT | option }).dispose();
    } catch {}
  }
  const renderForm = (path, name, value) =>
    `<form method=post action=${path}><input name=${name} value="${value}"></form>`;
  const page = [
    ...['/ping', '/keep', '/filtered'].map((path) => `<a href="${path}?url=https://news.invalid/">go</a>`),
    ...['/feed', '/strict'].map((path) => renderForm(path, 'xml', '&lt;a>1&lt;/a>')),
  ];
  const url = await startServer(
    createTestApp((app) => {
      app.get('/', (_request, response) => response.send(page.join('')));
      app.use(({ path, query, body }, response, next) => {
        if (path === '/ping' && !state.fixed) fetchInBackground(query.url);
        // A filter that fetches every URL in a request, whatever the application does with it.
        if (path === '/filtered') Object.values(query).forEach(fetchInBackground);
        if (path === '/feed') parseXml(body?.xml, 0);
        if (path === '/strict') parseXml(body?.xml, ParseOption.XML_PARSE_NO_XXE);
        return /^\/(ping|keep|filtered|feed|strict)$/.test(path) ? response.json({ ok: true }) : next();
      });
    }),
  );
  service = await startService({ worker: true, env: { SERVICE_CALLBACK_URL: `${listener}/` } });
  tenant = await service.createTenant();
  await tenant.createTestableApp({ url, domain: { environment: 'disposable' } });
  pentest = await tenant.runPentest({ scanLevel: 'full' }, 150_000);
  const listed = await expectSuccess(tenant.api.get('/issues'));
  const allIssues = await Promise.all(listed.map(({ id }) => expectSuccess(tenant.api.get(`/issues/${id}`))));
  issues = allIssues.filter(({ cwe }) => ['CWE-918', 'CWE-611'].includes(cwe));
}, 180_000);

afterAll(async () => {
  await service?.close();
  for (const server of servers) server.close().closeAllConnections();
});

async function runRetest() {
  const { id } = issues.find(({ cwe }) => cwe === 'CWE-918');
  const { sessionId } = await expectSuccess(tenant.api.post(`/issues/${id}/retest`));
  const isEnded = (retest) => retest.id === sessionId && retest.completedAt;
  return waitUntil(
    async () => (await expectSuccess(tenant.api.get(`/issues/${id}/retests`))).find(isEnded),
    'the retest',
  );
}

test('blind SSRF and blind XXE are proven, and a filter that fetches every URL is not reported', () => {
  expect(issues.map(({ cwe, endpoint, status }) => `${cwe} ${endpoint} ${status}`).sort()).toEqual([
    'CWE-611 /feed open',
    'CWE-918 /ping open',
  ]);
  expect(pentest.coverage.complete).toBe(true);
});

test('the proof replays against any listener', () => {
  for (const { poc } of issues) expect(poc).toMatch(/^: 'Set assay_callback to the URL of a listener/m);
});

test('a missing callback proves a fix only while the listener works', async () => {
  expect(await runRetest()).toMatchObject({ status: 'still-vulnerable' });
  Object.assign(state, { fixed: true, listenerUp: false });
  expect(await runRetest()).toMatchObject({
    status: 'error',
    error: expect.stringMatching(/listener .* responded with 502/),
  });
  state.listenerUp = true;
  expect(await runRetest()).toMatchObject({ status: 'fixed' });
}, 120_000);

test('only a callback URL that the service signed is recorded, whatever the application appends to it', async () => {
  const token = createCallbackUrl(service.core).slice(-32);
  const forged = `${token[0] === '0' ? '1' : '0'}${token.slice(1)}`;
  const postCallback = async (pathSuffix) =>
    (await fetch(`${service.origin}/callback/${pathSuffix}`, { method: 'POST' })).status;
  expect(await Promise.all([forged, 'short', `${token}.json`, `${token}/feed?a=1`].map(postCallback))).toEqual([
    404, 404, 200, 200,
  ]);
  expect(await service.core.db('callbacks').whereIn('token', [token, forged]).pluck('token')).toEqual([token]);
});
