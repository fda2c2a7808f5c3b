// Saves this release's database, API responses and workflow histories, which every later release must open and replay.
// Run it once per release, with the launcher's programs on PATH: node test/releases/save.ts [NAME]
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import proto from '@temporalio/common/lib/proto-utils';
import { startWebhookFixture } from '../../bench/webhooks/fixture.ts';
import { startRedirectSite } from '../../bench/workers/site.ts';
import { openEmbeddedStack } from '../../cli/embedded/stack.ts';
import { readManifest } from '../../lib/manifest.ts';
import { expectSuccess } from '../support/service.ts';
import { waitUntil } from '../support/wait.ts';
import { createZip } from '../support/zip.ts';

const SOURCE = "require('express')().get('/away', (req, res) => {\n  res.redirect(req.query.next);\n});\n";

const dataDir = mkdtempSync(join(tmpdir(), 'assay-release-'));
const [stack, site] = await Promise.all([openEmbeddedStack({ dataDir }), startRedirectSite(0)]);
Object.assign(process.env, { TEST_DATABASE_URL: stack.databaseUrl, TEST_TEMPORAL_ADDRESS: stack.temporalAddress });
const fixture = await startWebhookFixture();
try {
  await fixture.startWorker();
  const tenant = await fixture.createTenant();
  const { api, waitForRunEnd } = tenant;
  const inbox = await fixture.subscribe(tenant);
  const repository = await expectSuccess(
    api.post('/repositories/zip?name=site', await createZip({ 'server.js': SOURCE })),
  );
  const { app, domain } = await tenant.createTestableApp({
    url: site.url,
    domain: { credentials: [{ role: 'reader', type: 'bearer', token: 'a-saved-token' }] },
    app: { repositoryId: repository.id },
  });
  await waitForRunEnd(`/discoveries/${(await expectSuccess(api.post(`/apps/${app.id}/discoveries`))).id}`);
  await waitForRunEnd(
    `/discoveries/${(await expectSuccess(api.post(`/repositories/${repository.id}/discoveries`))).id}`,
  );
  await expectSuccess(api.post(`/apps/${app.id}/sign-in-tests`));
  const pentest = await tenant.runPentest({ scanLevel: 'full' });
  await waitForRunEnd(
    `/pentests/${(await expectSuccess(api.post('/ci/dispatch', { repositoryId: repository.id }))).scanId}`,
  );
  await expectSuccess(
    api.patch('/issues/VULN-2', { status: 'closed', closedDisposition: 'duplicate', duplicateOf: 'VULN-1' }),
  );
  await expectSuccess(api.post('/issues/VULN-1/retest'));
  await waitUntil(() => inbox.received.some(({ event }) => event.event === 'retest.completed'), 'the retest');
  const { workflow } = fixture.core.temporal;
  await waitUntil(
    async () => (await workflow.count("ExecutionStatus = 'Running'")).count === 0,
    'the workflows to end',
  );

  const paths = [
    ...['/domains', '/apps', '/pentests', '/issues', '/repositories', '/webhook-endpoints', inbox.path],
    ...[`/apps/${app.id}/endpoints`, `/pentests/${pentest.id}`, `/pentests/${pentest.id}/targets`],
    ...['/issues/VULN-1', '/issues/VULN-2', '/issues/VULN-1/retests', '/issues/VULN-1/fixes', '/issues/VULN-1/logs'],
  ];
  const responses = Object.fromEntries(
    await Promise.all(paths.map(async (path) => [path, await expectSuccess(api.get(path))])),
  );
  const histories = {};
  for await (const { type, workflowId } of workflow.list()) {
    const text = proto.historyToJSON(await workflow.getHandle(workflowId).fetchHistory());
    // Temporal names each worker, and its sticky queue, after the machine.
    histories[type] ??= { workflowId, history: JSON.parse(text.replace(/"\d+@[^"]*"/g, '"worker"')) };
  }
  const snapshot = {
    ...{ masterKey: fixture.env.SERVICE_MASTER_KEY, apiKey: tenant.key, origin: fixture.origin, domainId: domain.id },
    database: execFileSync('pg_dump', ['--no-owner', '--no-acl', '--inserts', fixture.env.DATABASE_URL], {
      encoding: 'utf8',
      maxBuffer: 2 ** 28,
    }),
    replies: responses,
    histories: Object.values(histories),
  };
  mkdirSync(join(import.meta.dirname, 'saved'), { recursive: true });
  writeFileSync(
    join(import.meta.dirname, 'saved', `${process.argv[2] ?? readManifest().version}.json.gz`),
    gzipSync(JSON.stringify(snapshot)),
    { flag: 'wx' },
  );
  console.log(`Saved ${paths.length} responses and the histories of ${Object.keys(histories).join(', ')}`);
} finally {
  await Promise.all([fixture.close(), site.close()]);
  await stack.close();
  rmSync(dataDir, { recursive: true });
}
