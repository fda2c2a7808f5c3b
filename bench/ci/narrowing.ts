import { CiStatus } from '../../contracts/rest/ci.ts';
import { getDiscoveryWorkflowId } from '../../core/scans/discoveries/model.ts';
import { startTempStack } from '../stack.ts';

// The tests' helpers have no types, so they are loaded by a computed path.
const importTestHelper = (name: string) => import(`../../test/support/${name}.ts`);

const CHANGE_COUNT = 3;

async function measureNarrowing(endpoints: number, dataDir: string, defaultRate: boolean) {
  const [
    { expectSuccess, startService },
    { startSourceHost },
    { buildAppFiles, deployApp, buildLookupRoute },
    { runAssay },
  ] = await Promise.all([
    importTestHelper('service'),
    importTestHelper('source-host'),
    importTestHelper('repository-app'),
    importTestHelper('assay-process'),
  ]);
  await using stack = new AsyncDisposableStack();
  const env = { SERVICE_DATA_DIR: dataDir, SERVICE_INTEGRATION_ALLOWED_CIDRS: '127.0.0.0/8' };
  const service = await startService({ worker: true, env });
  stack.defer(service.close);
  const host = await startSourceHost(service.dns);
  stack.defer(host.close);
  // Digits in a name would be read as an id, and the routes as one.
  const names = Array.from(
    { length: endpoints },
    (_, index) => `list_${`${index}`.replace(/\d/g, (digit) => 'abcdefghij'.charAt(Number(digit)))}`,
  );
  const remote = await host.createRepository(buildAppFiles(names));
  const app = await deployApp(remote.directory);
  stack.defer(app.stop);

  const { api, key, createTestableApp } = await service.createTenant();
  const { id: repositoryId } = await expectSuccess(api.post('/repositories', remote.connection));
  const domain = defaultRate ? { environment: 'staging', requestsPerSecond: null } : {};
  await createTestableApp({ url: app.url, domain, endpoints: [], app: { repositoryId } });
  // This also clones the repository, which would otherwise count against the full run alone.
  const { id } = await expectSuccess(api.post(`/repositories/${repositoryId}/discoveries`));
  await service.core.outbox.drain();
  await service.core.temporal.workflow.getHandle(getDiscoveryWorkflowId(id)).result();

  async function runCiBuild() {
    const start = performance.now();
    const args = ['run-pentest', '--repository-id', repositoryId, '--json'];
    const { stdout, stderr } = await runAssay(args, { SERVICE_API_URL: service.baseUrl, SERVICE_API_KEY: key });
    const seconds = (performance.now() - start) / 1000;
    if (!stdout) throw new Error(`run-pentest gave no result:\n${stderr.slice(-2000)}`);
    const { scanId, coverage } = CiStatus.parse(JSON.parse(stdout));
    if (!coverage.complete) throw new Error(`The run was incomplete:\n${stderr.slice(-2000)}`);
    const { requestsSent } = await expectSuccess(api.get(`/pentests/${scanId}/report?format=json`));
    return { endpoints: coverage.tested, requests: Number(requestsSent), seconds };
  }

  const full = await runCiBuild();
  if (full.endpoints < endpoints) throw new Error(`The full run tested ${full.endpoints} of ${endpoints} endpoints`);
  const narrowed = [];
  for (const name of names.slice(0, CHANGE_COUNT)) {
    await remote.commit({ [`routes/${name}.js`]: buildLookupRoute(name, { note: 'Changed' }) });
    narrowed.push(await runCiBuild());
  }
  return { full, narrowed: narrowed.sort((a, b) => a.seconds - b.seconds)[CHANGE_COUNT >> 1] ?? full };
}

/** Times `assay run-pentest` on a generated app: once whole, and then after changes to one handler. */
export async function runNarrowingBenchmark(endpoints: number, defaultRate: boolean): Promise<void> {
  await using stack = await startTempStack();
  const { full, narrowed } = await measureNarrowing(endpoints, stack.dataDir, defaultRate);
  const rows = (['endpoints', 'requests', 'seconds'] as const).map((key) => [
    key,
    {
      full: +full[key].toFixed(1),
      'one handler': +narrowed[key].toFixed(1),
      ratio: +(narrowed[key] / full[key]).toFixed(3),
    },
  ]);
  console.table(Object.fromEntries(rows));
  console.log(defaultRate ? "At staging's default of 50 requests a second." : 'With the rate limit lifted.');
  console.log('Goal: at 500 endpoints, a time ratio of at most 0.1.');
}
