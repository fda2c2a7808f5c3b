import { mkdtempSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expectSuccess, startService } from '../support/service.ts';
import { waitUntil } from '../support/wait.ts';
import { createZip } from '../support/zip.ts';

const TOKEN = ['ghp', 'a1B2c3D4e5'.repeat(4)].join('_');
const ADVISORY = {
  id: 'TEST-2030-1',
  modified: '2030-01-01T00:00:00Z',
  summary: 'Pads on the wrong side',
  database_specific: { severity: 'HIGH' },
  affected: [
    {
      package: { ecosystem: 'npm', name: 'padder' },
      ranges: [{ type: 'SEMVER', events: [{ introduced: '0' }, { fixed: '1.2.0' }] }],
    },
  ],
};

const buildSourceFiles = ({ version = '1.1.0', report = 'eval(req.query.sum)' } = {}) => ({
  'app.js': `const app = require('express')();
app.get('/leave', (req, res) => {
  res.redirect(req.query.zz);
});
app.get('/report', (req, res) => {
  ${report};
});
`,
  'settings.js': `module.exports = '${TOKEN}';\n`,
  'worker.rb': 'puts 1\n',
  'package-lock.json': JSON.stringify(
    { lockfileVersion: 3, packages: { 'node_modules/padder': { version } } },
    null,
    2,
  ),
});

let service;
let server;
let url;
let redirects = true;
let servesLibrary = false;
const dataDir = mkdtempSync(join(tmpdir(), 'source-'));

beforeAll(async () => {
  const archive = await createZip({ 'TEST-2030-1.json': JSON.stringify(ADVISORY) });
  // Serves both the application and a mock of the advisory host.
  server = createServer((request, response) => {
    const { pathname, searchParams } = new URL(request.url, 'http://app');
    const redirectUrl = redirects && pathname === '/leave' && searchParams.get('zz');
    if (pathname === '/osv/npm/all.zip') response.end(archive);
    else if (pathname === '/' && servesLibrary)
      response
        .writeHead(200, { 'content-type': 'text/html' })
        .end('<h1>Shop</h1><script src="https://unpkg.com/padder@1.1.0"></script>');
    else if (redirectUrl) response.writeHead(302, { location: encodeURI(redirectUrl) }).end();
    else
      response
        .writeHead(['/', '/leave', '/report'].includes(pathname) ? 200 : 404, { 'content-type': 'text/plain' })
        .end(`Hello ${TOKEN}`);
  });
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  url = `http://127.0.0.1:${server.address().port}`;
  const env = {
    SERVICE_DATA_DIR: dataDir,
    SERVICE_ADVISORIES_URL: `${url}/osv`,
    SERVICE_INTEGRATION_ALLOWED_CIDRS: '127.0.0.0/8',
  };
  service = await startService({ worker: true, env });
}, 120_000);

afterAll(async () => {
  server.close();
  await service.close();
  rmSync(dataDir, { recursive: true });
});

const uploadZip = async ({ api }, files) =>
  expectSuccess(
    api.call('POST', '/repositories/zip?name=shop', await createZip(files), { 'content-type': 'application/zip' }),
  );

async function loadIssueLookup({ api }) {
  const details = await Promise.all(
    (await expectSuccess(api.get('/issues'))).map(({ id }) => expectSuccess(api.get(`/issues/${id}`))),
  );
  return (checkId) => details.filter((issue) => issue.checkId === checkId);
}

test('a source finding is recorded as in-review, becomes one issue when proven, and is retested by its rule', async () => {
  const tenant = await service.createTenant();
  const { api } = tenant;
  const repository = await uploadZip(tenant, buildSourceFiles());
  const { app } = await tenant.createTestableApp({ url, app: { repositoryId: repository.id } });

  redirects = false;
  const first = await tenant.runPentest({ scanLevel: 'full' });
  expect(first).toMatchObject({ status: 'completed', scanType: 'whitebox' });
  expect(first.coverage.notTested).toContainEqual(expect.objectContaining({ item: 'Ruby source (worker.rb)' }));
  const { endpoints } = await expectSuccess(api.get(`/apps/${app.id}/endpoints`));
  const leaveEndpoint = endpoints.find(({ endpoint }) => endpoint === '/leave');
  expect(leaveEndpoint).toMatchObject({
    location: 'app.js',
    startLineNumber: 2,
    endLineNumber: 4,
    inputs: [{ name: 'zz' }],
    riskScore: 9,
  });
  let findIssues = await loadIssueLookup(tenant);
  const [unproven] = findIssues('open-redirect');
  expect(unproven).toMatchObject({
    status: 'in-review',
    location: 'app.js',
    lineRange: '3',
    endpointId: leaveEndpoint.id,
  });
  expect(findIssues('committed-secret')).toMatchObject([{ status: 'in-review', location: 'settings.js' }]);
  expect(findIssues('vulnerable-dependency')).toMatchObject([
    { severity: 'high', lineRange: '4', evidence: expect.stringContaining('fixed in 1.2.0') },
  ]);

  redirects = true;
  await tenant.runPentest({ endpointIds: [leaveEndpoint.id] });
  findIssues = await loadIssueLookup(tenant);
  expect(findIssues('open-redirect')).toMatchObject([
    { id: unproven.id, status: 'open', lineRange: '3', poc: expect.stringContaining('curl') },
  ]);
  const fixes = await expectSuccess(api.get(`/issues/${unproven.issueLabel}/fixes`));
  expect(fixes).toMatchObject([
    { filePath: 'app.js', diff: expect.stringContaining('+  res.redirect(localPath(req.query.zz));') },
  ]);
  expect(await expectSuccess(api.get(`/fixes/${fixes[0].id}`))).toEqual(fixes[0]);
  expect(await (await service.createTenant()).api.get(`/fixes/${fixes[0].id}`)).toMatchObject({
    status: 404,
    body: { error: 'Fix not found or not in this workspace' },
  });
  for (const table of ['issues', 'logs', 'fixes', 'sourceAnalyses'])
    expect(JSON.stringify(await service.core.db(table))).not.toContain(TOKEN);

  await uploadZip(
    tenant,
    buildSourceFiles({ version: '1.2.0', report: 'const moved = () => eval(req.query.sum); moved()' }),
  );
  const verdicts = ['code-injection', 'vulnerable-dependency'].map(async (checkId) => {
    const [{ id }] = findIssues(checkId);
    await expectSuccess(api.post(`/issues/${id}/retest`));
    const { status } = await waitUntil(
      async () => (await expectSuccess(api.get(`/issues/${id}/retests`))).find(({ completedAt }) => completedAt),
      'a verdict',
    );
    return [status, (await expectSuccess(api.get(`/issues/${id}`))).status];
  });
  expect(await Promise.all(verdicts)).toEqual([
    ['still-vulnerable', 'in-review'],
    ['fixed', 'closed'],
  ]);
}, 180_000);

test('a finding from before there was source gets its location and a fix when the app is given some', async () => {
  const tenant = await service.createTenant();
  const { app, endpoints } = await tenant.createTestableApp({ url, endpoints: ['/leave?zz=/home'] });
  redirects = true;
  await tenant.runPentest({ endpointIds: [endpoints[0].id] });
  const [issue] = (await loadIssueLookup(tenant))('open-redirect');
  expect(issue.location).toBeNull();

  await expectSuccess(
    tenant.api.patch(`/apps/${app.id}`, { repositoryId: (await uploadZip(tenant, buildSourceFiles())).id }),
  );
  await waitUntil(
    async () => (await expectSuccess(tenant.api.get(`/issues/${issue.id}`))).lineRange === '3',
    'its source location',
  );
  expect(await expectSuccess(tenant.api.get(`/issues/${issue.id}/fixes`))).toHaveLength(1);
  expect(JSON.stringify(await expectSuccess(tenant.api.get('/audit-log')))).toContain('issue.updated');
}, 120_000);

test('a front-end library is checked against the same advisories, without a repository', async () => {
  servesLibrary = true;
  const tenant = await service.createTenant();
  await tenant.createTestableApp({ url });
  await tenant.runPentest({});
  servesLibrary = false;
  expect((await loadIssueLookup(tenant))('vulnerable-library')).toMatchObject([
    {
      status: 'in-review',
      cwe: 'CWE-1395',
      evidence: expect.stringContaining('TEST-2030-1 Pads on the wrong side (fixed in 1.2.0)'),
    },
  ]);
}, 120_000);
