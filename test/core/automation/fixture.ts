import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import helmet from 'helmet';
import { expectSuccess, startService } from '../../support/service.ts';
import { startSourceHost } from '../../support/source-host.ts';
import { waitUntil } from '../../support/wait.ts';

/**
 * One service, worker and source host for all sections of the suite, and a one-page site that is not vulnerable by
 * default.
 */
export async function startCiFixture() {
  const dataDir = await mkdtemp(join(tmpdir(), 'assay-ci-'));
  const env = { SERVICE_DATA_DIR: dataDir, SERVICE_INTEGRATION_ALLOWED_CIDRS: '127.0.0.0/8' };
  const service = await startService({ worker: true, env });
  const host = await startSourceHost(service.dns);

  /** The host names that were requested, and those on which /go is an open redirect. */
  const requestedHosts = new Set<string>();
  const vulnerableHosts = new Set<string>();
  /** By host name: the commit that /version reports, and the paths that were requested. */
  const deployments = new Map<string, { commitSha: string; paths: string[] }>();
  const site = createServer((request, response) =>
    helmet()(request, response, () => {
      const { hostname, pathname, searchParams } = new URL(request.url, `http://${request.headers.host}`);
      requestedHosts.add(hostname);
      const deployment = deployments.get(hostname);
      deployment?.paths.push(pathname);
      if (deployment && pathname === '/version')
        return void response.end(`{"commit":"${deployment.commitSha.slice(0, 7)}"}`);
      const redirectUrl = pathname === '/go' && vulnerableHosts.has(hostname) && searchParams.get('to');
      if (redirectUrl) return void response.writeHead(302, { location: encodeURI(redirectUrl) }).end();
      response.writeHead(['/', '/go'].includes(pathname) ? 200 : 404, { 'content-type': 'application/json' }).end('{}');
    }),
  );
  await once(site.listen(0, '127.0.0.1'), 'listening');
  const siteUrl = `http://127.0.0.1:${site.address().port}`;

  /** A tenant with a connected repository, and an app that is linked to it. */
  async function createProject({
    files = undefined,
    source = 'GitHub',
    settings = {},
    endpoints = ['/'],
    app: fields = {},
  } = {}) {
    const [tenant, remote] = await Promise.all([service.createTenant(), host.createRepository(files, source)]);
    const repository = await expectSuccess(tenant.api.post('/repositories', { ...remote.connection, ...settings }));
    const linked = { repositoryId: repository.id, ...fields };
    const { app, domain } = await tenant.createTestableApp({ url: siteUrl, endpoints, app: linked });
    const dispatch = (body = {}) => tenant.api.post('/ci/dispatch', { repositoryId: repository.id, ...body });
    const ended = ({ scanId }) => tenant.waitForRunEnd(`/ci/status/${scanId}`);
    const run = async (body = {}) => ended(await expectSuccess(dispatch(body)));
    return { ...tenant, remote, repository, app, domain, dispatch, ended, run };
  }

  /** Verifies a wildcard domain for the tenant, and returns a function that creates a preview origin under it. */
  async function setUpPreviews({ api, workspace }) {
    const zone = `${workspace.id.slice(0, 8)}.example.com`;
    const buildOrigin = (label: string) => `http://${label}.${zone}:${site.address().port}`;
    const { id, verification } = await expectSuccess(
      api.post('/domains', { url: buildOrigin('*'), requestsPerSecond: 5000 }),
    );
    service.dns.txt.set(verification.name, [verification.value]);
    await expectSuccess(api.post(`/domains/${id}/verify`));
    return (label: string) => {
      service.dns.a.set(`${label}.${zone}`, ['127.0.0.1']);
      return buildOrigin(label);
    };
  }

  const waitForNotification = ({ api }, kind: string) =>
    waitUntil(
      async () =>
        (await expectSuccess(api.get('/notifications'))).notifications.find(
          (notification) => notification.kind === kind,
        ),
      kind,
    );

  return {
    service,
    host,
    dataDir,
    siteUrl,
    requestedHosts,
    vulnerableHosts,
    deployments,
    createProject,
    setUpPreviews,
    waitForNotification,
    async close() {
      site.close().closeAllConnections();
      await Promise.all([service.close(), host.close()]);
      await rm(dataDir, { recursive: true, force: true });
    },
  };
}

export const getHostname = (url: string) => new URL(url).hostname;

export const buildErrorMatcher = (status: number, text: string | RegExp) => ({
  status,
  body: { error: expect.stringMatching(text) },
});
