import { execFileSync } from 'node:child_process';
import { hash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { Worker } from '@temporalio/worker';
import { Report } from '../../contracts/report.ts';
import { Domain } from '../../core/inventory/domains/model.ts';
import { computeEndpointKey } from '../../core/inventory/endpoints/model.ts';
import { computeFindingFingerprint } from '../../core/issues/fingerprint.ts';
import { describeWrites } from '../../core/scans/writes/writes.ts';
import { buildWorkflowBundle } from '../../worker/bundle.ts';
import { createDatabase, createRestClient, expectSuccess, startService } from '../support/service.ts';

const SNAPSHOT_DIRECTORY = 'test/releases/saved';

const readSnapshot = (file) => JSON.parse(gunzipSync(readFileSync(`${SNAPSHOT_DIRECTORY}/${file}`)).toString());

async function restoreDatabase(dump: string) {
  const databaseUrl = await createDatabase();
  execFileSync('psql', ['--quiet', '--set=ON_ERROR_STOP=1', '--single-transaction', '--file=-', databaseUrl], {
    input: dump,
  });
  return databaseUrl;
}

/** In the saved data, VULN-2 was closed as a duplicate of VULN-1 after every run had ended. */
async function expectReportsToOpen(api, pentests) {
  const { id } = pentests.at(-1);
  const getReport = (query) => expectSuccess(api.get(`/pentests/${id}/report?${query}`));
  const report = Report.parse(await getReport('format=json'));
  expect(report.issues).toHaveLength((await expectSuccess(api.get(`/issues?scanId=${id}`))).length);
  expect(report.issues.map(({ status }) => status)).not.toContain('closed');
  expect(report.current.issues).toContainEqual(expect.objectContaining({ closedDisposition: 'duplicate' }));
  expect(report.checks).toBeNull();
  for (const query of ['format=html', 'format=md', 'format=sarif']) expect(await getReport(query)).toContain('VULN-1');
  for (const kind of ['full', 'attestation']) expect(await getReport(`format=pdf&kind=${kind}`)).toMatch(/^%PDF-/);
  const period = await expectSuccess(api.get('/reports/period?from=2020-01-01&format=json'));
  expect(period.runs[0]).toMatchObject({ id, issuesCount: report.issues.length });
}

describe.each(readdirSync(SNAPSHOT_DIRECTORY))('what was stored with %s', (file) => {
  const snapshot = readSnapshot(file);

  test('its database migrates without loss: the same responses, and secrets that decrypt', async () => {
    const DATABASE_URL = await restoreDatabase(snapshot.database);
    const service = await startService({ env: { DATABASE_URL, SERVICE_MASTER_KEY: snapshot.masterKey } });
    try {
      const api = createRestClient(service.baseUrl, { 'x-api-key': snapshot.apiKey });
      const responses = JSON.parse(JSON.stringify(snapshot.replies).replaceAll(snapshot.origin, service.origin));
      for (const [path, expected] of Object.entries(responses))
        expect(await expectSuccess(api.get(path))).toMatchObject(expected);
      await expectReportsToOpen(api, responses['/pentests']);
      const domain = await Domain.query(service.core.db).findById(snapshot.domainId);
      expect(domain.decryptSecrets(service.core.vault).credentials[0].token).toBe('a-saved-token');
    } finally {
      await service.close();
    }
  });

  test("its workflows' histories replay", async () => {
    const options = { workflowBundle: { codePath: await buildWorkflowBundle() } };
    const results = await Array.fromAsync(Worker.runReplayHistories(options, snapshot.histories));
    expect(results.map(({ error }) => error)).toEqual(snapshot.histories.map(() => undefined));
  });
});

test('the test objects that a released version stored become resources that were left behind', async () => {
  const snapshot = readSnapshot('2.7.0-migration-730.json.gz');
  const resource = { request: 'POST https://shop.test/notes', role: 'alice', ids: ['7'] };
  const DATABASE_URL = await restoreDatabase(`${snapshot.database}
    insert into public.test_objects (workspace_id, part_id, object)
    select workspace_id, id, '${JSON.stringify(resource)}' from public.pentest_apps limit 1;`);
  const service = await startService({ env: { DATABASE_URL, SERVICE_MASTER_KEY: snapshot.masterKey } });
  try {
    const { db } = service.core;
    expect(await describeWrites(db, await db('createdResources').first('workspaceId', 'runId'))).toEqual({
      accepted: 1,
      created: 1,
      removed: 0,
      leftBehind: [{ ...resource, url: null, marker: null, reason: expect.stringContaining('no clean-up step') }],
      modified: [],
    });
  } finally {
    await service.close();
  }
});

test.each(readdirSync(SNAPSHOT_DIRECTORY))('the triage that was stored with %s is kept', async (file) => {
  const snapshot = readSnapshot(file);
  const DATABASE_URL = await restoreDatabase(`${snapshot.database}
    update public.issues set status = 'false-positive', closed_at = now(), closed_reason = 'A test page',
      closed_method = 'user-flagged-false-positive' where number = 3;
    update public.issues set status = 'closed', closed_at = now(), closed_reason = 'VPN only', closed_method = 'manual',
      closed_disposition = 'risk-accepted' where number = 4;`);
  const service = await startService({ env: { DATABASE_URL, SERVICE_MASTER_KEY: snapshot.masterKey } });
  try {
    const api = createRestClient(service.baseUrl, { 'x-api-key': snapshot.apiKey });
    const issues = await Promise.all([1, 2, 3, 4].map((number) => expectSuccess(api.get(`/issues/VULN-${number}`))));
    const dueAt = new Date(Date.parse(issues[0].createdAt) + 90 * 86_400_000).toISOString();
    expect(issues).toMatchObject([
      { status: 'open', severity: 'medium', dueAt, assigneeId: null, detectedSeverity: null },
      { closedDisposition: 'duplicate', duplicateOf: issues[0].id, dueAt: null },
      { closedReason: 'A test page', closedMethod: 'api', closedVia: 'user-flagged-false-positive' },
      { closedDisposition: 'risk-accepted', closedReason: 'VPN only', closedMethod: 'manual', riskAcceptedUntil: null },
    ]);
  } finally {
    await service.close();
  }
});

test('the coverage gaps that a released version stored get a code and keep their checks', async () => {
  const snapshot = readSnapshot('2.7.0-migration-730.json.gz');
  const gaps = [
    { item: 'GET /a', reason: 'The check exhausted its request budget (cors, sql-injection)', incomplete: true },
    { item: 'GET /\0', reason: 'No role is authorized (403)', incomplete: false },
  ];
  const coverage = { complete: false, tested: 1, total: 2, notTested: gaps };
  const DATABASE_URL = await restoreDatabase(`${snapshot.database}
    update public.targets set not_tested = '${JSON.stringify(gaps)}';
    update public.pentests set coverage = '${JSON.stringify(coverage)}';`);
  const service = await startService({ env: { DATABASE_URL, SERVICE_MASTER_KEY: snapshot.masterKey } });
  try {
    const notTested = gaps.map((gap) => ({ ...gap, code: 'unclassified', cause: gap.reason }));
    notTested[0].checkIds = ['cors', 'sql-injection'];
    expect(await service.core.db('targets').first('notTested')).toEqual({ notTested });
    expect(await service.core.db('pentests').first('coverage')).toEqual({
      coverage: { ...coverage, known: 2, notTested },
    });
  } finally {
    await service.close();
  }
});

test('sibling forms that a released version stored become one endpoint, whose issues keep matching', async () => {
  const snapshot = readSnapshot('2.7.0-migration-730.json.gz');
  const [{ id: applicationId }] = snapshot.replies['/apps'].apps;
  const input = { position: 'form', name: 'mail' };
  const paths = ['/me#mail,phone', '/me#photo', '/me#action=note,text', '/me#action=close,reason'];
  const getShape = (path) => computeEndpointKey('', 'POST', path);
  const fingerprint = hash(
    'sha256',
    JSON.stringify([applicationId, getShape(paths[0]), 'form', 'mail', 'xss']),
    'base64url',
  );
  const insertEndpoint = (path) => `
    insert into public.endpoints (workspace_id, application_id, origin, method, path, shape, description, type, recipe, excluded_from_scan)
    select workspace_id, id, '', 'POST', '${path}', '${getShape(path)}', '', 'web-endpoint',
      '{"inputs":[],"label":"${path}"}', ${path.includes('close')} from public.apps where id = '${applicationId}';`;
  const DATABASE_URL = await restoreDatabase(`${snapshot.database} ${paths.map(insertEndpoint).join('')}
    update public.issues set application_id = '${applicationId}', method = 'POST', path = '${paths[0]}', flaw_class = 'xss',
      input = '${JSON.stringify(input)}', fingerprint = '${fingerprint}' where number = 1;`);
  const service = await startService({ env: { DATABASE_URL, SERVICE_MASTER_KEY: snapshot.masterKey } });
  try {
    const { db } = service.core;
    const rows = await db('endpoints').whereLike('path', '/me%').orderBy('position');
    expect(rows.map(({ path, shape, excludedFromScan }) => [path, shape === getShape(path), excludedFromScan])).toEqual(
      [
        ['/me', true, false],
        ['/me#action=note', true, false],
        ['/me#action=close,reason', true, true],
      ],
    );
    expect(rows[0].recipe).toEqual({ inputs: [], label: paths[0], alternatives: [{ inputs: [], label: paths[1] }] });
    const finding = { origin: 'https://shop.test', endpoint: { method: 'POST', path: '/me' }, input, flawClass: 'xss' };
    expect(await db('issues').where({ number: 1 }).first('fingerprint')).toEqual({
      fingerprint: computeFindingFingerprint(applicationId, finding.origin, finding),
    });
  } finally {
    await service.close();
  }
});
