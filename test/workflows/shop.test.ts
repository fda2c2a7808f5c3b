import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { startShop } from '../../demo/index.ts';
import { expectSuccess, startService } from '../support/service.ts';

let service;
let shop;
let tenant;
let app;
let pentest;
let issues;

beforeAll(async () => {
  [service, shop] = await Promise.all([startService({ worker: true }), startShop({ safe: false })]);
  tenant = await service.createTenant();
  const domain = { environment: 'disposable', credentials: shop.credentials };
  ({ app } = await tenant.createTestableApp({ url: shop.url, domain, endpoints: [] }));
  const { id } = await expectSuccess(tenant.api.post(`/apps/${app.id}/discoveries`));
  expect(await tenant.waitForRunEnd(`/discoveries/${id}`)).toMatchObject({ status: 'completed', errorMessage: null });
  pentest = await tenant.runPentest({ scanLevel: 'full' });
  const listed = await expectSuccess(tenant.api.get(`/issues?scanId=${pentest.id}`));
  issues = await Promise.all(listed.map(({ issueLabel }) => expectSuccess(tenant.api.get(`/issues/${issueLabel}`))));
}, 150_000);

afterAll(() => Promise.all([service.close(), shop.close()]));

test('discovery gives each endpoint a risk score and objectives', async () => {
  const { endpoints } = await expectSuccess(tenant.api.get(`/apps/${app.id}/endpoints`));
  const order = endpoints.find(({ endpoint }) => endpoint === '/orders/{id}');
  expect(order).toMatchObject({ method: 'GET', authRequired: true });
  expect(order.riskScore).toBeGreaterThan(0);
  expect(order.objectives.length).toBeGreaterThan(0);
});

test('a pentest proves the five vulnerability classes and completes its coverage', () => {
  expect(pentest).toMatchObject({ status: 'completed', label: 'PEN-1', reportReady: true, issuesCount: issues.length });
  expect(pentest.coverage.complete).toBe(true);
  expect(issues.map(({ cwe }) => cwe)).toEqual(
    expect.arrayContaining(['CWE-89', 'CWE-79', 'CWE-22', 'CWE-601', 'CWE-639']),
  );
  for (const issue of issues) {
    expect(issue.cvss.score).toBeGreaterThan(0);
    expect([issue.evidence, issue.remediation, issue.poc]).not.toContain('');
  }
});

test('a proof works when pasted into a shell', async () => {
  const { poc, origin } = issues.find(({ cwe }) => cwe === 'CWE-22');
  const { stdout } = await promisify(execFile)('bash', ['-c', poc.replaceAll(origin, shop.url)]);
  expect(stdout).toContain('root:x:0:0');
});

test("an issue's log holds the exchanges of its target", async () => {
  const { id, endpoint } = issues.find(({ cwe }) => cwe === 'CWE-89');
  const { logs, totalLogs } = await expectSuccess(tenant.api.get(`/issues/${id}/logs?role=tool-call&limit=2`));
  expect(totalLogs).toBeGreaterThan(2);
  expect(logs.map(({ message }) => message.includes(endpoint))).toEqual([true, true]);
});

test.each(['html', 'md', 'json'])('the %s report names every issue', async (format) => {
  const body = await expectSuccess(tenant.api.get(`/pentests/${pentest.id}/report?format=${format}`));
  for (const { issueLabel } of issues) expect(JSON.stringify(body)).toContain(issueLabel);
});

test('the report lists the checks that ran, which include those that found something', async () => {
  const { checks } = await expectSuccess(tenant.api.get(`/pentests/${pentest.id}/report?format=json`));
  expect(checks.map(({ id }) => id)).toEqual(expect.arrayContaining(issues.map(({ checkId }) => checkId)));
  expect(checks).toContainEqual(
    expect.objectContaining({ id: 'cors', owaspApiTop10: 'API8:2023', endpointCount: null }),
  );
});

test('no password is in the database or in workflow history', async () => {
  const { stdout: dump } = await promisify(execFile)('pg_dump', [service.env.DATABASE_URL], { maxBuffer: 2 ** 28 });
  const history = await service.core.temporal.workflow.getHandle(`pentest-${pentest.id}`).fetchHistory();
  const payloads = JSON.stringify(history.events.map((event) => event.toJSON())).replace(
    /"data":"([^"]*)"/g,
    (_, data) => Buffer.from(data, 'base64').toString(),
  );
  expect(dump).toContain('/orders/');
  expect(payloads).toContain(app.id);
  for (const { password } of shop.credentials) expect(dump + payloads).not.toContain(password);
});

test('a second run finds the same issues and creates none', async () => {
  const secondRun = await tenant.runPentest({ scanLevel: 'full' });
  const listIssueIds = async (query) => (await expectSuccess(tenant.api.get(`/issues${query}`))).map(({ id }) => id);
  expect(await listIssueIds(`?scanId=${secondRun.id}`)).toEqual(issues.map(({ id }) => id));
  expect(await listIssueIds('')).toHaveLength(issues.length);
});
