import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createServer } from 'node:tls';
import { Client, Connection } from '@temporalio/client';
import { readSettings } from '../../../core/platform/config.ts';
import { createWorkflowStarter } from '../../../core/platform/temporal/starter.ts';
import { expectSuccess, startService } from '../../support/service.ts';
import { createTestCa } from '../../support/tls.ts';
import { waitUntil } from '../../support/wait.ts';

const distributed = { DATABASE_URL: 'postgres://db', TEMPORAL_ADDRESS: 'temporal:7233' };

test('an API key turns TLS on, and a client key without its certificate is an error', () => {
  expect(readSettings(distributed).temporalAccess.tls).toBe(false);
  expect(readSettings({ ...distributed, TEMPORAL_API_KEY: 'key' }).temporalAccess).toMatchObject({
    apiKey: 'key',
    tls: {},
  });
  expect(() => readSettings({ ...distributed, TEMPORAL_TLS_CLIENT_KEY_PATH: 'package.json' })).toThrow(/Set both/);
  expect(() => readSettings({ ...distributed, TEMPORAL_TLS_SERVER_CA_CERT_PATH: 'absent' })).toThrow(
    /Cannot read TEMPORAL_TLS/,
  );
});

test('API and worker reach Temporal through TLS with a private authority', async () => {
  const authority = createTestCa();
  const directory = mkdtempSync(join(tmpdir(), 'assay-tls-'));
  writeFileSync(join(directory, 'ca.pem'), authority.certificate);
  const [host, port] = process.env.TEST_TEMPORAL_ADDRESS.split(':');
  const tlsProxy = createServer({ ...authority.issue('temporal.test'), ALPNProtocols: ['h2'] }, (socket) => {
    const upstream = connect(Number(port), host).on('error', () => socket.destroy());
    socket
      .on('error', () => upstream.destroy())
      .pipe(upstream)
      .pipe(socket);
  });
  await once(tlsProxy.listen(0, '127.0.0.1'), 'listening');
  const env = {
    TEMPORAL_ADDRESS: `127.0.0.1:${tlsProxy.address().port}`,
    TEMPORAL_TLS_SERVER_CA_CERT_PATH: join(directory, 'ca.pem'),
    TEMPORAL_TLS_SERVER_NAME: 'temporal.test',
  };
  const service = await startService({ worker: true, env });
  try {
    const tenant = await service.createTenant();
    const { app, domain } = await tenant.createTestableApp();
    service.dns.txt.delete(domain.verification.name);
    const { id } = await expectSuccess(tenant.api.post(`/apps/${app.id}/discoveries`));
    expect((await tenant.waitForRunEnd(`/discoveries/${id}`)).errorMessage).toContain('is not verified');
  } finally {
    await service.close();
    tlsProxy.close();
    rmSync(directory, { recursive: true });
  }
});

test('a namespace without the search attributes still starts the workflow, and has them registered', async () => {
  const connection = await Connection.connect({ address: process.env.TEST_TEMPORAL_ADDRESS });
  const namespace = `bare-${Date.now()}`;
  await connection.workflowService.registerNamespace({
    namespace,
    workflowExecutionRetentionPeriod: { seconds: 86_400 },
  });
  const temporal = new Client({ connection, namespace });
  try {
    await waitUntil(() => temporal.workflow.count().catch(() => false), 'the namespace');
    await createWorkflowStarter(
      temporal,
      console,
    )({ workflowType: 'pentest', workflowId: 'one', taskQueue: 'none', input: {} });
    expect((await temporal.workflow.getHandle('one').describe()).status.name).toBe('RUNNING');
    const listRegisteredAttributes = async () =>
      (await connection.operatorService.listSearchAttributes({ namespace })).customAttributes;
    expect(await waitUntil(async () => (await listRegisteredAttributes()).AssayLabel)).toBe(2);
  } finally {
    await connection.close();
  }
});
