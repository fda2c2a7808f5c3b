// One embedded service with real data is backed up, restored into a database of its own, and given new keys.
import { randomBytes, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { restoreBackup, writeBackup } from '../../cli/operations/backup.ts';
import {
  acquireSharedDatabaseLock,
  connectClient,
  withExclusiveDatabaseLock,
} from '../../core/operations/database-lock.ts';
import { applyRetention } from '../../core/operations/retention.ts';
import { rotateMasterKey } from '../../core/operations/rotation.ts';
import { readSettings } from '../../core/platform/config.ts';
import { createVault } from '../../core/platform/vault.ts';
import { saveZipUpload } from '../../core/scans/uploads.ts';
import { getPackageRoot } from '../../lib/paths.ts';
import { createTestIssues } from '../api/findings.ts';
import { runAssay, startAssay } from '../support/assay-process.ts';
import { createDatabase, createRestClient, expectSuccess, startService } from '../support/service.ts';
import { createSignedInUser } from '../support/users.ts';
import { waitUntil } from '../support/wait.ts';

const directory = fs.mkdtempSync(join(tmpdir(), 'assay-operations-'));
const file = join(directory, 'first.backup');
const keyFile = join(directory, 'data/master.key');
const embedded = {
  SERVICE_DATA_DIR: join(directory, 'data'),
  DATABASE_URL: '',
  TEMPORAL_ADDRESS: '',
  SERVICE_MASTER_KEY: '',
};
const generateKey = () => randomBytes(32).toString('base64');
const credentials = [{ role: 'user', type: 'bearer', token: 'marker-token-4711' }];

let source, tenant, user, domain, paths, originalResponses, masterKey, client;

async function fetchResponses({ baseUrl, origin }) {
  const api = createRestClient(baseUrl, { 'x-api-key': tenant.key });
  const bodies = await Promise.all(paths.map((path) => expectSuccess(api.get(path))));
  return JSON.parse(JSON.stringify(bodies).replaceAll(origin, 'ORIGIN'));
}

async function runQuery(databaseUrl, text, values = []) {
  const connection = await connectClient(databaseUrl);
  return (await connection.query(text, values).finally(() => connection.end())).rows;
}

async function restoreIntoNewDatabase() {
  const databaseUrl = await createDatabase();
  await restoreBackup({ databaseUrl, masterKey, file });
  return databaseUrl;
}

const createDatabaseEnv = (DATABASE_URL, SERVICE_MASTER_KEY = masterKey) => ({
  DATABASE_URL,
  SERVICE_MASTER_KEY,
  TEMPORAL_ADDRESS: process.env.TEST_TEMPORAL_ADDRESS,
});

beforeAll(async () => {
  source = await startService({ env: { ...embedded, SERVICE_METRICS_PORT: '0' } });
  masterKey = fs.readFileSync(keyFile, 'utf8').trim();
  tenant = await source.createTenant();
  user = await createSignedInUser(source, tenant);
  const created = await tenant.createTestableApp({ domain: { credentials }, endpoints: ['/', '/caf%C3%A9'] });
  domain = created.domain;
  const [issue] = await createTestIssues(source, tenant, [{ evidence: 'tab\t, \\. and ünïcode' }, { severity: 'low' }]);
  await saveZipUpload(source.core, tenant.actor, 'shop', randomBytes(300_000));
  const id = randomUUID();
  const hook = { id, workspaceId: tenant.workspace.id, url: 'https://hooks.example.com/', events: ['issue.created'] };
  const [sealedSecret, sealedPreviousSecret] = ['new', 'old'].map((secret) => source.core.vault.seal(secret, id));
  await source.core.db('webhookEndpoints').insert({ ...hook, sealedSecret, sealedPreviousSecret });
  const { registration_endpoint } = await expectSuccess(
    createRestClient(source.origin, {}).get('/.well-known/oauth-authorization-server'),
  );
  const registration = {
    redirect_uris: ['https://client.example.com/back'],
    token_endpoint_auth_method: 'client_secret_post',
  };
  client = await expectSuccess(createRestClient(registration_endpoint, {}).post('', registration));

  paths = [
    '/auth/validate',
    '/domains',
    '/apps',
    `/apps/${created.app.id}/endpoints`,
    '/issues',
    `/issues/${issue.id}`,
  ];
  paths.push('/pentests', '/repositories', '/webhook-endpoints', '/search/apps?q=app', '/audit-log');
  originalResponses = await fetchResponses(source);
  expect(await runAssay(['backup', file], embedded)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining(keyFile),
  });
}, 180_000);

afterAll(async () => {
  await source?.close();
  fs.rmSync(directory, { recursive: true, force: true });
});

describe('backup and restore', () => {
  test('an embedded backup, restored on servers of your own, gives the same responses', async () => {
    const env = createDatabaseEnv(await createDatabase());
    expect((await runAssay(['migrate'], env)).stdout).toMatch(/^Applied 010_workspaces/);
    expect(await runAssay(['restore', file], env)).toMatchObject({ code: 0, stderr: '' });
    const restored = await startService({ env });
    try {
      expect(await fetchResponses(restored)).toEqual(originalResponses);
      await expectSuccess(
        createRestClient(restored.baseUrl, { 'x-api-key': tenant.key }).patch(`/domains/${domain.id}`, { headers: {} }),
      );
      const secondRestore = restoreBackup({ databaseUrl: env.DATABASE_URL, masterKey, file, replace: true });
      await expect(secondRestore).rejects.toThrow(/Stop every API/);
    } finally {
      await restored.close();
    }
  }, 120_000);

  test('a backup is private, and never overwrites a file', async () => {
    expect(fs.statSync(file).mode & 0o077).toBe(0);
    await expect(writeBackup(source.core.config.databaseUrl, file)).rejects.toThrow(/exists/);
    await expect(writeBackup(await createDatabase(), join(directory, 'none'))).rejects.toThrow(/no Assay data/);
  });

  test('a restore that is not asked to replace, or that fails, changes nothing', async () => {
    const databaseUrl = await restoreIntoNewDatabase();
    await runQuery(databaseUrl, `update workspaces set name = 'Changed since'`);
    const restoreWith = (overrides) => restoreBackup({ databaseUrl, masterKey, file, replace: true, ...overrides });
    const [truncatedFile, invalidFile] = [join(directory, 'cut'), join(directory, 'junk')];
    fs.writeFileSync(truncatedFile, fs.readFileSync(file).subarray(0, -30));
    fs.writeFileSync(invalidFile, 'not a backup');

    await expect(restoreWith({ replace: false })).rejects.toThrow(/--replace/);
    await expect(restoreWith({ masterKey: generateKey() })).rejects.toThrow(/needs the master key/);
    await expect(restoreWith({ file: invalidFile })).rejects.toThrow(/not a complete backup/);
    await expect(restoreWith({ file: truncatedFile })).rejects.toThrow(/the database is unchanged/);
    expect(await runQuery(databaseUrl, 'select name from workspaces')).toEqual([{ name: 'Changed since' }]);

    await restoreWith({});
    expect(await runQuery(databaseUrl, 'select name from workspaces')).toEqual([{ name: 'Test workspace' }]);
  }, 120_000);

  test("another program's database is rejected, even with --replace", async () => {
    const databaseUrl = await createDatabase();
    await runQuery(databaseUrl, 'create table orders (id integer)');
    await expect(restoreBackup({ databaseUrl, masterKey, file, replace: true })).rejects.toThrow(/not Assay's/);
  });
});

describe('a running service', () => {
  test('responds with a request id, which it generates unless the request has a valid one', async () => {
    const getRequestId = async (headers) =>
      (await fetch(`${source.origin}/nowhere`, { headers })).headers.get('x-request-id');
    expect(await getRequestId({ 'x-request-id': 'from-the-proxy' })).toBe('from-the-proxy');
    expect(await getRequestId({ 'x-request-id': '<script>alert(1)' })).toMatch(/^[\da-f-]{36}$/);
  });

  test("serves metrics on a port of their own, which counts among Assay's", async () => {
    const { metricsPort, ownPorts } = source.core.config;
    const text = await (await fetch(`http://127.0.0.1:${metricsPort}/metrics`)).text();
    expect(text).toMatch(
      /^assay_http_request_duration_seconds_count{method="GET",route="\/issues\/:\w+",status="200"} 1$/m,
    );
    expect(text).toMatch(/^assay_pentests_running 0$/m);
    expect(ownPorts).toContain(metricsPort);
    expect((await fetch(`${source.origin}/metrics`)).status).toBe(404);
    expect(readSettings({}).metricsPort).toBeUndefined();
  });

  test('passes `assay doctor`, which fails with a different master key or a snap Chromium', async () => {
    const env = { ...embedded, SERVICE_SANDBOX: 'bubblewrap' };
    // Ubuntu's /usr/bin/chromium-browser is such a script. It is executable, but the sandbox has no /snap.
    const snapWrapper = join(directory, 'chromium-browser');
    fs.writeFileSync(snapWrapper, '#!/bin/sh\nexec /snap/bin/chromium "$@"\n', { mode: 0o755 });
    const [healthy, unhealthy] = await Promise.all([
      runAssay(['doctor', '--json'], env),
      runAssay(['doctor'], { ...env, SERVICE_MASTER_KEY: generateKey(), CHROMIUM_PATH: snapWrapper }),
    ]);
    expect(JSON.parse(healthy.stdout)).toMatchObject({
      ok: true,
      checks: expect.arrayContaining([
        { name: 'Temporal', status: 'warning', detail: expect.stringContaining('no worker') },
        { name: 'Sandbox', status: 'ok', detail: 'bubblewrap' },
        { name: 'Chromium', status: 'ok', detail: 'ran a page in the sandbox' },
      ]),
    });
    expect(unhealthy).toMatchObject({ code: 1, stdout: expect.stringMatching(/^failed +PostgreSQL +The master key/m) });
    expect(unhealthy.stdout).toMatch(/^failed +Chromium .* is a snap.*Unset CHROMIUM_PATH/m);
  }, 120_000);

  test('drops old logs and zips, and keeps what an open issue or a repository needs', async () => {
    const { db, config } = source.core;
    const other = await source.createTenant();
    const workspaceId = other.workspace.id;
    const [open, closed] = await createTestIssues(source, other, [{}, { status: 'closed' }]);
    for (const { id } of [open, closed]) await db('issues').where({ id }).update({ logSubjectId: id });
    const getDateDaysAgo = (days) => new Date(Date.now() - days * 86_400_000);
    const createLogRow = (subjectId, message, days) => ({
      workspaceId,
      subjectId,
      message,
      createdAt: getDateDaysAgo(days),
      level: 'info',
      role: 'system',
    });
    await db('logs').insert([
      createLogRow(open.id, 'evidence', 200),
      createLogRow(closed.id, 'old', 91),
      createLogRow(closed.id, 'recent', 89),
    ]);
    await db.raw(
      `insert into logs (workspace_id, subject_id, level, role, message, created_at)
       select ?, ?, 'info', 'system', 'many', ? from generate_series(1, 5001)`,
      [workspaceId, closed.id, getDateDaysAgo(100)],
    );
    const { id: repositoryId } = await saveZipUpload(source.core, other.actor, 'shop', Buffer.from('current'));
    await db('archives').insert({ workspaceId, repositoryId, bytes: Buffer.from('replaced') });
    await db('archives')
      .where({ workspaceId })
      .update({ createdAt: getDateDaysAgo(400) });
    const listZips = async () => (await db('archives').where({ workspaceId })).map(({ bytes }) => String(bytes));

    await applyRetention({ db, config: { ...config, ...readSettings({ SERVICE_LOG_RETENTION_DAYS: 'off' }) } });
    expect(await db('logs').where({ workspaceId }).pluck('id')).toHaveLength(5004);
    await applyRetention(source.core);
    expect(await db('logs').where({ workspaceId }).orderBy('message').pluck('message')).toEqual(['evidence', 'recent']);
    expect(await listZips()).toEqual(['current']);
    await applyRetention({ db, config: { ...config, uploadRetentionDays: 365 } });
    expect(await listZips()).toEqual([]);
  });
});

describe('a new master key', () => {
  test('is applied atomically, and covers an encrypted column that is not listed anywhere', async () => {
    const databaseUrl = await restoreIntoNewDatabase();
    const [nextKey, owner] = [generateKey(), randomUUID()];
    const rotateKey = () =>
      withExclusiveDatabaseLock(databaseUrl, (connection) => rotateMasterKey(connection, masterKey, nextKey));
    const readEncryptedSecrets = () => runQuery(databaseUrl, 'select sealed_secrets from domains');
    await runQuery(databaseUrl, 'create table zz (id uuid default gen_random_uuid(), run_id uuid, sealed_new text)');
    await runQuery(databaseUrl, `insert into zz (run_id, sealed_new) values ($1, 'damaged')`, [owner]);
    const original = await readEncryptedSecrets();
    await expect(rotateKey()).rejects.toThrow(/zz.sealed_new .* nothing was changed/);
    expect(await readEncryptedSecrets()).toEqual(original);

    await runQuery(databaseUrl, 'update zz set sealed_new = $1', [createVault(masterKey).seal('secret', owner)]);
    expect(await rotateKey()).toBe(5);
    const [{ sealed_new }] = await runQuery(databaseUrl, 'select sealed_new from zz');
    expect(createVault(nextKey).open(sealed_new, owner)).toBe('secret');
    await expect(acquireSharedDatabaseLock(databaseUrl, masterKey)).rejects.toThrow(/master key is not the one/);
  });

  test('stops a process that was disconnected while the key changed', async () => {
    const databaseUrl = await restoreIntoNewDatabase();
    const { lost, release } = await acquireSharedDatabaseLock(databaseUrl, masterKey);
    const errorMessage = lost.catch((error) => error.message);
    await runQuery(databaseUrl, `update master_key set fingerprint = 'another'`);
    await runQuery(
      databaseUrl,
      'select pg_terminate_backend(pid) from pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()',
    );
    expect(await errorMessage).toMatch(/master key is not the one/);
    await release();
  });

  test('the source seals only into columns that rotation finds, and derives nothing from the key elsewhere', () => {
    const files = fs.globSync('{activities,agent,api,cli,core,worker}/**/*.ts', { cwd: getPackageRoot() });
    const lines = files.flatMap((name) =>
      fs
        .readFileSync(join(getPackageRoot(), name), 'utf8')
        .split('\n')
        .map((line) => `${name}: ${line}`),
    );
    const seals = lines.filter((line) => line.includes('vault.seal('));
    expect(seals.length).toBeGreaterThan(5);
    expect(seals.filter((line) => !/\bsealed\w*(:| =) .*vault\.seal\(/.test(line))).toEqual([]);
    const owners =
      /^(cli\/|core\/(platform\/vault|platform\/config|create-core)\.ts|core\/operations\/)|deriveSessionSecret/;
    expect(lines.filter((line) => line.includes('masterKey') && !owners.test(line))).toEqual([]);
  });

  test('`assay rotate-key` keeps credentials and OAuth clients, ends sessions and keeps the old key', async () => {
    expect((await runAssay(['rotate-key'], embedded)).stderr).toMatch(/Stop every API/);
    await source.close();
    expect(await runAssay(['rotate-key'], embedded)).toMatchObject({ code: 0, stderr: '' });
    source = await startService({ env: embedded });

    expect(source.core.config.masterKey).not.toBe(masterKey);
    const [oldKeyFile] = fs.globSync(`${keyFile}.*`);
    expect(fs.readFileSync(oldKeyFile, 'utf8').trim()).toBe(masterKey);
    const { sealedSecrets } = await source.core.db('domains').where({ id: domain.id }).first();
    expect(source.core.vault.open(sealedSecrets, domain.id)).toMatchObject({ credentials });
    const session = createRestClient(source.baseUrl, {
      authorization: `Bearer ${user.token}`,
      'x-workspace-id': tenant.workspace.id,
    });
    expect((await session.get('/apps')).status).toBe(401);

    const { revocation_endpoint } = await expectSuccess(
      createRestClient(source.origin, {}).get('/.well-known/oauth-authorization-server'),
    );
    const revokeWithSecret = async (client_secret) => {
      const body = new URLSearchParams({ client_id: client.client_id, client_secret, token: 'unknown' });
      return (await fetch(revocation_endpoint, { method: 'POST', body })).text();
    };
    expect(await revokeWithSecret('wrong')).toContain('invalid_client');
    expect(await revokeWithSecret(client.client_secret)).not.toMatch(/invalid_client|server/i);
  }, 120_000);
});

test("the API's log names the request, and leaves out its query", async () => {
  const api = startAssay(['api'], { ...createDatabaseEnv(await createDatabase()), PORT: '0' });
  try {
    const [, origin] = await api.waitForOutput(/ready at (\S+)/);
    const { headers } = await fetch(`${origin}/api/v1/issues?token=marker`);
    const [line] = await api.waitForOutput(new RegExp(`^.*${headers.get('x-request-id')}.*\n`, 'm'));
    expect(JSON.parse(line)).toMatchObject({ route: '/issues', status: 401 });
    expect(line).not.toContain('marker');
  } finally {
    await api.stop();
  }
});

test("a worker's log names the run", async () => {
  const service = await startService();
  try {
    const worker = await service.startWorker({ SERVICE_LOG_LEVEL: 'debug' });
    worker.child.stderr.removeAllListeners('data').on('data', (text) => (worker.output.stderr += text));
    const { api, createTestableApp } = await service.createTenant();
    await createTestableApp();
    const { scanId } = await expectSuccess(api.post('/pentests', {}));
    await waitUntil(
      () => worker.output.stderr.split('\n').some((line) => line.includes(`"pentestId":"${scanId}"`)),
      'a line',
    );
  } finally {
    await service.close();
  }
}, 120_000);
