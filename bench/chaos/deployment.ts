// The deployment under test and its dependencies: a target, a source host, a model and a webhook receiver.
import { join } from 'node:path';
import type Docker from 'dockerode';
import { findFreePorts } from '../../cli/embedded/ports.ts';
import { addMemorySettings } from '../../lib/portable/memory.js';
import { startTempStack } from '../stack.ts';
import { importTestHelper, startWebhookFixture } from '../webhooks/fixture.ts';
import { watchContainers } from './artifacts.ts';
import { INITIAL_CREDITS } from './audit.ts';
import { createSandboxKillTarget, createServerKillTarget, type KillTarget, superviseProcess } from './kill-targets.ts';
import { generateSecretMarker, type SecretMarker } from './markers.ts';
import { PORTAL_SOURCE, startPortal } from './portal.ts';

export const FULL_SCAN = { scanLevel: 'full' };

/** A mock model that plans one objective, requests the start page for it, and proposes no fix. */
async function startMockModel() {
  const { startFakeModel, buildToolCall, buildFinishCall } = await importTestHelper('model');
  const result = { objectives: [{ text: 'What does the start page show?' }], summary: 'Nothing of note' };
  const noFix = { title: 'None', explanation: 'None', file: 'server.js', edits: [] };
  const requestStartPage = buildToolCall('send_requests', {
    steps: [{ name: 'home', role: 'clerk', method: 'GET', url: '/' }],
  });
  return Object.assign(await startFakeModel(), {
    script: ({ objective, turn: iteration }: { objective?: string; turn: number }) =>
      objective && iteration === 0 ? requestStartPage : buildFinishCall({ ...result, ...noFix }),
  });
}

export async function startChaosDeployment(resources: AsyncDisposableStack, random: () => number) {
  const { dataDir } = resources.use(await startTempStack());
  const engine = resources.adopt(await (await importTestHelper('docker')).startDocker({ isolated: true }), ({ stop }) =>
    stop(),
  );
  const docker: Docker = engine.docker;
  const portal = resources.adopt(await startPortal(), ({ close }) => close());
  const model = resources.adopt(await startMockModel(), ({ close }) => close());
  const modelKey = generateSecretMarker();
  const settings = {
    SERVICE_LOG_LEVEL: 'silent',
    SERVICE_WEBHOOK_RETRY_SECONDS: '2',
    SERVICE_INTEGRATION_ALLOWED_CIDRS: '127.0.0.1/32',
    SERVICE_MODEL: 'openai-compatible:stand-in',
    SERVICE_MODEL_BASE_URL: model.baseUrl,
    SERVICE_MODEL_API_KEY: modelKey,
  };
  const fixture = resources.adopt(await startWebhookFixture(settings), ({ close }) => close());
  const host = resources.adopt(
    await (await importTestHelper('source-host')).startSourceHost(fixture.dns),
    ({ close }) => close(),
  );
  const repository = await host.createRepository(PORTAL_SOURCE);

  const [port] = await findFreePorts([0]);
  const env = {
    ...addMemorySettings(fixture.env),
    PORT: port,
    SERVICE_LOG_LEVEL: 'debug',
    SERVICE_SANDBOX: 'docker',
    SERVICE_SANDBOX_BASE_IMAGE: engine.baseImage,
    // Few enough that a step can finish between two kills on a small machine.
    SERVICE_MAX_SANDBOXES: 4,
    DOCKER_HOST: `unix://${engine.connection.socketPath}`,
  };
  const processes = ['worker', 'worker', 'api'].map((command, index) =>
    resources.adopt(
      superviseProcess(command, { ...env, SERVICE_DATA_DIR: join(dataDir, `process-${index}`) }),
      ({ stop }) => stop(),
    ),
  );
  const containers = resources.adopt(watchContainers(docker), ({ stop }) => stop());
  await Promise.all(processes.map(({ waitUntilReady }) => waitUntilReady()));
  const baseUrl = `http://127.0.0.1:${port}/api/v1`;

  const killTargets: KillTarget[] = [
    ...processes,
    createServerKillTarget(dataDir, 'postgres'),
    createServerKillTarget(dataDir, 'temporal'),
    { name: 'docker', kill: () => engine.restart().then(() => true), getLog: engine.log },
    createSandboxKillTarget(docker, random),
  ];
  const markers: SecretMarker[] = [
    ...portal.markers,
    ['model key', modelKey],
    ['repository token', repository.token],
    ['master key', fixture.core.config.masterKey],
  ];

  /** Its secrets go through the API process, whose log is searched. */
  async function createTenant() {
    const tenant = await fixture.createTenant();
    const { expectSuccess, createRestClient } = await importTestHelper('service');
    const api = createRestClient(baseUrl, { 'x-api-key': tenant.key });
    const { id: repositoryId, hookSecret } = await expectSuccess(api.post('/repositories', repository.connection));
    const { domain } = await tenant.createTestableApp({ url: portal.url, app: { repositoryId } });
    await expectSuccess(api.patch(`/domains/${domain.id}`, portal.domain));
    await fixture.core.db('workspaces').where({ id: tenant.actor.workspace.id }).update({ credits: INITIAL_CREDITS });
    const inbox = await fixture.subscribe(tenant, { events: ['issue.created', 'pentest.completed'] });
    markers.push(['API key', tenant.key], ['webhook secret', inbox.secret], ["repository's hook secret", hookSecret]);
    return { ...tenant, origin: domain.url, inbox, launched: new Set<string>() };
  }

  const getPrompts = (): string[] => model.requests.map(({ raw }: { raw: string }) => raw);
  return {
    core: fixture.core,
    baseUrl,
    docker,
    containers,
    processes,
    killTargets,
    markers,
    decoy: portal.decoy,
    getPrompts,
    createTenant,
  };
}

export type ChaosDeployment = Awaited<ReturnType<typeof startChaosDeployment>>;
export type ChaosTenant = Awaited<ReturnType<ChaosDeployment['createTenant']>>;
