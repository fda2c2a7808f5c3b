import { randomUUID } from 'node:crypto';
import { EventName } from '../../../contracts/events.ts';
import { recordOccurrence } from '../../../core/issues/occurrences.ts';
import { createLogWriter } from '../../../core/scans/logs/writer.ts';
import { endPentest, startPentest } from '../../../core/scans/pentests/lifecycle.ts';
import { finishTarget, queryTargets } from '../../../core/scans/pentests/targets.ts';
import { createRestClient, expectSuccess, startService } from '../../support/service.ts';
import { createSignedInUser } from '../../support/users.ts';
import { createResponseValidator } from './openapi.ts';

export const NONEXISTENT_ID = '00000000-0000-4000-8000-000000000000';

/** Asserts an error response with `status`, whose `error` matches `message`. */
export async function expectError(response, status: number, message: string | RegExp = '') {
  expect(await response).toMatchObject({ status, body: { error: expect.stringMatching(message) } });
}

export const buildTestFinding = (origin: string, path: string | null, overrides = {}) => ({
  checkId: 'sql-injection',
  flawClass: 'sql-injection',
  name: `SQL injection at ${path}`,
  description: 'The input becomes part of a statement.',
  remediation: 'Bind it.',
  severity: 'high',
  cwe: 'CWE-89',
  cvss: { score: 7.5, vector: 'CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:H/I:N/A:N' },
  status: 'open',
  origin,
  endpoint: path && { method: 'GET', path },
  input: { position: 'query', name: 'q' },
  evidence: 'One quote gives a database error.',
  observations: [],
  proof: {
    steps: [{ name: 'attack', role: null, method: 'GET', url: `${origin}${path ?? '/'}?q=%27`, headers: [] }],
    assertion: { kind: 'match' },
  },
  ...overrides,
});

/**
 * Starts a service without a worker. Runs stay queued, and tests advance them by calling the core functions that the
 * worker calls.
 */
async function startApiFixture(env = {}) {
  const service = await startService({ env: { SERVICE_WEBHOOK_ALLOWED_CIDRS: '127.0.0.0/8', ...env } });
  const { core } = service;
  const validateResponse = await createResponseValidator(service.baseUrl).catch((error) =>
    service.close().then(() => Promise.reject(error)),
  );

  /** Validates every response of `client` against the OpenAPI document. */
  function wrapWithValidation(client) {
    async function call(method, path, body?, headers?) {
      const response = await client.call(method, path, body, headers);
      validateResponse(method, path, response);
      return response;
    }
    const verbs = ['get', 'post', 'put', 'patch', 'delete'].map((verb) => [
      verb,
      (path, body) => call(verb.toUpperCase(), path, body),
    ]);
    return { call, ...Object.fromEntries(verbs) };
  }
  const createClient = (headers) => wrapWithValidation(createRestClient(service.baseUrl, headers));

  async function createTenant(name?: string) {
    const baseTenant = await service.createTenant(name);
    const api = wrapWithValidation(baseTenant.api);
    const workspaceId = baseTenant.workspace.id;

    async function createUser(role = 'owner') {
      const member = await createSignedInUser(service, baseTenant, role);
      return { ...member, api: wrapWithValidation(member.api) };
    }

    /** Launches and starts a pentest of an app's endpoints. */
    async function startRun({ app, domain, endpoints }) {
      const { scanId } = await expectSuccess(api.post('/pentests', { endpointIds: endpoints.map(({ id }) => id) }));
      const ref = { workspaceId, pentestId: scanId };
      await startPentest(core, ref, Number.MAX_SAFE_INTEGER);
      const targets = await queryTargets(core.db, ref);
      return {
        id: scanId,
        targets,
        recordFinding(path, overrides = {}) {
          const targetId = targets.find((target) => target.path === path)?.id ?? null;
          const finding = buildTestFinding(domain.url, path, overrides);
          return recordOccurrence(core, {
            ...ref,
            applicationId: app.id,
            primaryOrigin: domain.url,
            targetId,
            finding,
          });
        },
        log(lines) {
          const writer = createLogWriter(core, workspaceId, scanId);
          for (const line of lines) writer.write({ subjectId: targets[0].id, level: 'info', role: 'system', ...line });
          return writer.flush();
        },
        async end() {
          for (const target of targets) await finishTarget(core.db, target, { tested: true, notTested: [] });
          await endPentest(core, ref, { status: 'completed' });
        },
      };
    }

    /**
     * Creates an app with the endpoints /e1, /e2 and so on, and a running pentest that has recorded one issue on each.
     */
    async function createAppWithIssues(issueCount: number) {
      const paths = Array.from({ length: issueCount }, (_, index) => `/e${index + 1}`);
      const appFixture = await baseTenant.createTestableApp({ endpoints: paths });
      const run = await startRun(appFixture);
      const issues = [];
      for (const path of paths) issues.push(await run.recordFinding(path));
      return { ...appFixture, run, issues };
    }

    /**
     * Subscribes to every event. Each call of the returned function returns the events queued since the previous call.
     */
    async function subscribeToEvents() {
      const host = `hooks-${randomUUID()}.example.com`;
      service.dns.a.set(host, ['127.0.0.1']);
      await expectSuccess(api.post('/webhook-endpoints', { url: `https://${host}/`, events: EventName.options }));
      const seenIds = [];
      return async () => {
        const rows = await core.db('webhookDeliveries').where({ workspaceId }).whereNotIn('id', seenIds);
        seenIds.push(...rows.map(({ id }) => id));
        const events = rows.map(({ body }) => JSON.parse(body)).map(({ event, data }) => ({ event, ...data }));
        return events.sort((a, b) => `${a.event} ${a.issue?.label}`.localeCompare(`${b.event} ${b.issue?.label}`));
      };
    }

    const createScopedClient = async (...scopes) =>
      createClient({ 'x-api-key': (await expectSuccess(api.post('/api-keys', { name: 'Narrow', scopes }))).key });

    return { ...baseTenant, api, createUser, startRun, createAppWithIssues, subscribeToEvents, createScopedClient };
  }

  return { ...service, createTenant, createClient };
}

/** Starts a fixture before the first test of the file and closes it after the last. */
export function useApiFixture(env = {}) {
  const fixture = {};
  beforeAll(async () => void Object.assign(fixture, await startApiFixture(env)));
  afterAll(() => fixture.close?.());
  return fixture;
}
