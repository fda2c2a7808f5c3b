import { randomBytes, randomUUID } from 'node:crypto';
import pg from 'pg';
import { openService } from '../../cli/service.ts';
import { KeyScope } from '../../contracts/rest/route.ts';
import { createApiKey } from '../../core/identity/api-keys/api-keys.ts';
import { createSystemActor, createWorkspace } from '../../core/identity/workspaces/workspaces.ts';
import { readSettings } from '../../core/platform/config.ts';
import { startAssay } from './assay-process.ts';
import { startDnsServer } from './dns.ts';
import { waitUntil } from './wait.ts';

export async function createDatabase() {
  const name = `test_${randomBytes(8).toString('hex')}`;
  const admin = new pg.Client(process.env.TEST_DATABASE_URL);
  await admin.connect();
  await admin.query(`create database ${name}`).finally(() => admin.end());
  return Object.assign(new URL(process.env.TEST_DATABASE_URL), { pathname: name }).href;
}

/** Creates a REST client. Each call returns `{status, headers, body}`; a string or Buffer `body` is sent unchanged. */
export function createRestClient(baseUrl: string, headers: Record<string, string>) {
  async function call(method: string, path: string, body?, extraHeaders = {}) {
    const isRaw = body === undefined || typeof body === 'string' || Buffer.isBuffer(body);
    const response = await fetch(baseUrl + path, {
      method,
      headers: { 'content-type': 'application/json', ...headers, ...extraHeaders },
      body: isRaw ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const isJson = /^application\/json/.test(response.headers.get('content-type') ?? '');
    return { status: response.status, headers: response.headers, body: isJson ? JSON.parse(text) : text };
  }
  return {
    call,
    get: (path) => call('GET', path),
    post: (path, body?) => call('POST', path, body),
    put: (path, body?) => call('PUT', path, body),
    patch: (path, body?) => call('PATCH', path, body),
    delete: (path) => call('DELETE', path),
  };
}

/** Returns the body of `response`, and throws if its status is 300 or above. */
export async function expectSuccess(response) {
  const { status, body } = await response;
  if (status >= 300) throw new Error(`Expected success, got ${status}: ${JSON.stringify(body)}`);
  return body;
}

/**
 * Starts the service on its own database and task queue, with a real DNS server. The API runs in this process. A worker
 * is a child process, so that a test can kill it: pass `worker: true` or call `startWorker`.
 */
export async function startService({ worker = false, env: extraEnv = {} } = {}) {
  const dns = await startDnsServer();
  const env = {
    PORT: '0',
    DATABASE_URL: await createDatabase(),
    TEMPORAL_ADDRESS: process.env.TEST_TEMPORAL_ADDRESS,
    TEMPORAL_TASK_QUEUE: `test-${randomUUID()}`,
    SERVICE_MASTER_KEY: randomBytes(32).toString('base64'),
    SERVICE_DNS_SERVERS: dns.server,
    SERVICE_TARGET_ALLOWED_CIDRS: '127.0.0.0/8',
    SERVICE_SANDBOX: 'bubblewrap',
    SERVICE_ADVISORIES_URL: 'off',
    SERVICE_LOG_LEVEL: 'error',
    ...extraEnv,
  };
  const { core, close } = await openService(readSettings(env), { api: true });
  const origin = core.config.publicUrl;
  const baseUrl = `${origin}/api/v1`;
  const workers = [];

  async function startWorker(workerEnv = {}) {
    const workerProcess = startAssay(['worker'], { ...env, PORT: new URL(origin).port, ...workerEnv });
    workers.push(workerProcess);
    // Only errors are logged; they are forwarded because they explain a run that hangs.
    workerProcess.child.stderr.on('data', (text) => process.stderr.write(text));
    await workerProcess.waitForOutput(/worker is ready/);
    return workerProcess;
  }
  if (worker) await startWorker();

  /** Creates a workspace for the test, with a client whose API key has every scope. */
  async function createTenant(name = 'Test workspace') {
    const actor = createSystemActor(await createWorkspace(core.db, name));
    const { value: key } = await createApiKey(core.db, actor.workspace.id, 'Test', KeyScope.options);
    const api = createRestClient(baseUrl, { 'x-api-key': key });

    /** Adds and verifies a host name that resolves to loopback, at the port of `fixtureUrl`. */
    async function createVerifiedDomain(fixtureUrl = 'http://127.0.0.1:9', settings = {}) {
      const host = `app-${randomBytes(4).toString('hex')}.example.com`;
      const url = Object.assign(new URL(fixtureUrl), { hostname: host }).origin;
      const { id, verification } = await expectSuccess(
        api.post('/domains', { url, requestsPerSecond: 5000, ...settings }),
      );
      dns.a.set(host, ['127.0.0.1']);
      dns.txt.set(verification.name, [verification.value]);
      return expectSuccess(api.post(`/domains/${id}/verify`));
    }

    /** Creates an app on which a pentest can be launched: it has a verified domain and `endpoints`. */
    async function createTestableApp({
      url = undefined,
      domain: settings = {},
      app: fields = {},
      endpoints: paths = ['/'],
    } = {}) {
      const domain = await createVerifiedDomain(url, settings);
      const app = await expectSuccess(
        api.post('/apps', { name: 'App', description: 'For a test', domainId: domain.id, ...fields }),
      );
      const endpoints = [];
      for (const endpoint of paths) {
        endpoints.push(await expectSuccess(api.post(`/apps/${app.id}/endpoints`, { endpoint, description: endpoint })));
      }
      return { domain, app, endpoints };
    }

    /** Waits until the run at this path, such as `/pentests/ID`, has ended. */
    const waitForRunEnd = (path: string, timeoutMs?: number) =>
      waitUntil(
        async () => {
          const run = await expectSuccess(api.get(path));
          return !['queued', 'running'].includes(run.status) && run;
        },
        `${path} to end`,
        timeoutMs,
      );

    const runPentest = async (body = {}, timeoutMs?: number) =>
      waitForRunEnd(`/pentests/${(await expectSuccess(api.post('/pentests', body))).scanId}`, timeoutMs);

    return {
      workspace: actor.workspace,
      actor,
      key,
      api,
      createVerifiedDomain,
      createTestableApp,
      waitForRunEnd,
      runPentest,
    };
  }

  return {
    core,
    env,
    dns,
    origin,
    baseUrl,
    workers,
    startWorker,
    createTenant,
    async close() {
      await Promise.all(workers.map((workerProcess) => workerProcess.stop('SIGKILL')));
      await Promise.all([close(), dns.close()]);
    },
  };
}
