import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer, request as sendHttpRequest } from 'node:http';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { PassThrough } from 'node:stream';
import { bundleEngine } from '../../../sandbox/drivers/bundle.ts';
import { chooseDriver, SandboxDeadlineError, type SandboxDriver, withSandbox } from '../../../sandbox/index.ts';
import { startDocker } from '../../support/docker.ts';
import { useTempResources } from '../../support/temp-resources.ts';
import { waitUntil } from '../../support/wait.ts';

const { jest } = import.meta;
const tempResources = useTempResources();
const entry = resolve('test/sandbox/drivers/probe.ts');
const createDeadline = () => new Date(Date.now() + 60_000);
const callProbe = async (engine, action: string, argument?: unknown) =>
  JSON.parse((await engine.retest({ action, argument })).evidence);

/** The processes of this machine whose command line holds the text. */
function findProcesses(text: string) {
  return readdirSync('/proc').flatMap((pid) => {
    try {
      const command = readFileSync(`/proc/${pid}/cmdline`, 'utf8');
      const status = readFileSync(`/proc/${pid}/status`, 'utf8');
      return /^\d+$/.test(pid) && command.includes(text)
        ? [{ command, status, environ: readFileSync(`/proc/${pid}/environ`, 'utf8') }]
        : [];
    } catch {
      return [];
    }
  });
}

/** Starts a separate worker process that opens a sandbox and keeps it open. */
async function startWorker(name: string, options: object, id: string, env = {}) {
  const script = `
    import { chooseDriver, withSandbox } from './sandbox/index.ts';
    const { name, options, id } = JSON.parse(process.env.PROBE);
    const settings = { host: {}, labels: { 'assay.test': id }, deadline: new Date(Date.now() + 600_000) };
    await withSandbox(await chooseDriver(name, options), settings, async (engine) => {
      console.log((await engine.retest({ action: 'look', argument: [] })).evidence);
      await new Promise(() => {});
    });`;
  const worker = spawn(process.execPath, ['--input-type=module', '-e', script], {
    env: { ...process.env, ...env, PROBE: JSON.stringify({ name, options, id }) },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [line] = await Promise.race([once(worker.stdout, 'data'), once(worker, 'exit')]);
  return { worker, inside: JSON.parse(line) };
}

let docker: Awaited<ReturnType<typeof startDocker>>;
beforeAll(async () => {
  docker = await startDocker();
}, 300_000);
afterAll(() => docker?.stop());

const getDriverOptions = () => ({ entry, connection: docker.connection, baseImage: docker.baseImage });
const listContainers = (id: string) =>
  docker.docker.listContainers({ all: true, filters: { label: [`assay.test=${id}`] } });

describe.each(['bubblewrap', 'docker'] as const)('a %s sandbox', (name) => {
  let driver: SandboxDriver;
  let id: string;
  beforeAll(async () => {
    driver = await chooseDriver(name, getDriverOptions());
  }, 120_000);
  beforeEach(() => {
    id = randomUUID();
  });

  const runInSandbox = (work, settings = {}) =>
    withSandbox(driver, { host: {}, labels: { 'assay.test': id }, deadline: createDeadline(), ...settings }, work);
  const listSandboxes = async () => (name === 'docker' ? await listContainers(id) : findProcesses(id));

  test('has no network, host files, privileges or secrets, runs Chromium, and is gone afterwards', async () => {
    const secret = randomUUID();
    const directory = mkdtempSync(join(tmpdir(), 'assay-host-'));
    chmodSync(directory, 0o755);
    writeFileSync(join(directory, 'file'), secret);
    process.env.SERVICE_MASTER_KEY = secret;
    let connections = 0;
    const server = createServer(() => connections++).listen(0, '127.0.0.1');
    await once(server, 'listening');

    try {
      await runInSandbox(async (engine) => {
        await engine.start({ credentials: [{ role: 'a', type: 'bearer', token: secret }] });
        const inside = await callProbe(engine, 'look', [
          join(directory, 'file'),
          resolve('package.json'),
          '/etc/shadow',
          '/etc/ssl/private',
          '/root',
          '/home',
          '/var/run/docker.sock',
        ]);
        expect(inside).toMatchObject({ uid: 65_534, interfaces: ['lo'], visible: [], writable: ['/tmp'] });
        expect(inside.status).toMatch(/CapPrm:\s+0+\nCapEff:\s+0+\n.*NoNewPrivs:\s+1/s);
        expect(inside.processes.length).toBeLessThanOrEqual(3);
        expect(JSON.stringify(inside)).not.toContain(secret);
        expect(await callProbe(engine, 'dial', server.address().port)).toBe('ECONNREFUSED');
        expect(await callProbe(engine, 'browse')).toEqual({ text: '42', hasFont: true });

        const [outside] = await listSandboxes();
        if (name === 'docker') {
          const details = await docker.docker.getContainer(outside.Id).inspect();
          expect(details.HostConfig).toMatchObject({ Memory: 2 * 1024 ** 3, PidsLimit: 1024 });
          expect(JSON.stringify(details)).not.toContain(secret);
        } else {
          expect(inside.limits).toMatch(/Max processes\s+1024/);
          expect(findProcesses(id).find(({ command }) => command.startsWith('node')).status).not.toMatch(/Uid:\s+0\s/);
          expect(JSON.stringify(findProcesses(id))).not.toContain(secret);
        }
      });
    } finally {
      delete process.env.SERVICE_MASTER_KEY;
      server.close();
      rmSync(directory, { recursive: true });
    }
    expect(connections).toBe(0);
    expect(await listSandboxes()).toEqual([]);
  });

  test('is gone after the work fails', async () => {
    const work = (engine) => callProbe(engine, 'ready').then(() => Promise.reject(new Error('broken')));
    await expect(runInSandbox(work)).rejects.toThrow('broken');
    expect(await listSandboxes()).toEqual([]);
  });

  test('is gone after the engine crashes', async () => {
    await expect(runInSandbox((engine) => callProbe(engine, 'exit'))).rejects.toThrow('The sandbox ended unexpectedly');
    expect(await listSandboxes()).toEqual([]);
  });

  test('is gone after cancellation, even with the engine stuck', async () => {
    const controller = new AbortController();
    const work = async (engine) => {
      await callProbe(engine, 'ready');
      const stuck = callProbe(engine, 'spin');
      setImmediate(() => controller.abort(new Error('cancelled')));
      await stuck;
    };
    await expect(runInSandbox(work, { signal: controller.signal })).rejects.toThrow('cancelled');
    expect(await listSandboxes()).toEqual([]);
  });

  test('is gone after its deadline', async () => {
    const deadline = new Date(Date.now() + 400);
    await expect(runInSandbox(() => new Promise(() => {}), { deadline })).rejects.toThrow(SandboxDeadlineError);
    expect(await listSandboxes()).toEqual([]);
  });

  test('ends itself after the deadline when no worker ends it', async () => {
    const sandbox = await driver.start({ labels: { 'assay.test': id }, deadline: new Date() });
    await once(sandbox.stdout.resume(), 'end');
    await waitUntil(async () => (await listSandboxes()).length === 0);
    await sandbox.destroy();
  });

  test('is gone after its worker is killed', async () => {
    const { worker } = await startWorker(name, getDriverOptions(), id);
    expect(await listSandboxes()).not.toEqual([]);
    worker.kill('SIGKILL');
    await waitUntil(async () => (await listSandboxes()).length === 0);
  });

  test('cannot hand the worker anything that the contracts do not allow', async () => {
    const sent = [];
    const host = { send: async (request) => sent.push(request) };
    await runInSandbox(
      async (engine) => {
        await expect(engine.plan({ surface: [] })).rejects.toThrow(/invalid "plan".*riskScore/s);
        expect(await callProbe(engine, 'send', { method: 'CONNECT', url: 'x' })).toMatch(/invalid "send"/);
        await expect(callProbe(engine, 'print', 'not a message\n')).rejects.toThrow('The sandbox channel broke');
      },
      { host },
    );
    expect(sent).toEqual([]);
  });
});

test('the reaper removes overdue containers at once, and one that never started on its second pass', async () => {
  const driver = await chooseDriver('auto', getDriverOptions());
  expect(driver.name).toBe('docker');
  const id = randomUUID();
  const createStoppedContainer = (deadline: Date) =>
    docker.docker.createContainer({
      Image: docker.baseImage,
      Cmd: ['node'],
      Labels: { 'assay.test': id, 'assay.deadline': deadline.toISOString() },
    });
  const [, current] = await Promise.all([
    createStoppedContainer(new Date(0)),
    createStoppedContainer(createDeadline()),
  ]);
  expect(await driver.reap()).toBeGreaterThanOrEqual(1);
  expect((await listContainers(id)).map(({ Id }) => Id)).toEqual([current.id]);
  await withSandbox(driver, { host: {}, labels: { 'assay.test': id }, deadline: createDeadline() }, async () => {
    await driver.reap();
    await driver.reap();
    expect((await listContainers(id)).map(({ State }) => State)).toEqual(['running']);
  });
});

test('images that no worker has marked lately are pruned, and no others', async () => {
  const { docker: engine, baseImage } = docker;
  const [old, marked] = [1, 2].map(() => randomUUID().replaceAll('-', '').slice(0, 24));
  const createImage = async (tag) => {
    const container = await engine.createContainer({ Image: baseImage, Cmd: [tag] });
    await container.commit({ repo: 'assay-sandbox', tag }).finally(() => container.remove());
  };
  const listTags = async () => (await engine.listImages()).flatMap(({ RepoTags }) => RepoTags ?? []).sort();
  const driver = await chooseDriver('docker', getDriverOptions());
  for (const tag of [old, marked]) await createImage(tag);
  const since = new Date();
  await engine.getImage(`assay-sandbox:${marked}`).tag({ repo: 'assay-sandbox', tag: marked });
  await driver.prune(since);
  const remainingTags = await listTags();
  expect(remainingTags).toEqual(expect.arrayContaining([baseImage, `assay-sandbox:${marked}`]));
  expect(remainingTags).not.toContain(`assay-sandbox:${old}`);
  expect(remainingTags.filter((tag) => tag.startsWith('assay-sandbox:'))).toHaveLength(2);
  await engine.getImage(`assay-sandbox:${marked}`).remove();
});

test('auto falls to bubblewrap without an engine or an image, and with neither driver the error names the fixes', async () => {
  expect((await chooseDriver('auto', { ...getDriverOptions(), baseImage: 'Not An Image' })).name).toBe('bubblewrap');
  const settings = { entry, connection: { socketPath: join(tmpdir(), randomUUID()) } };
  expect((await chooseDriver('auto', settings)).name).toBe('bubblewrap');
  const { PATH } = process.env;
  process.env.PATH = '';
  try {
    await expect(chooseDriver('auto', settings)).rejects.toThrow(/start Docker.*install bubblewrap/);
  } finally {
    process.env.PATH = PATH;
  }
});

/** Runs `callback` with `setTimeout` under the test's control. */
async function withFakeTimeouts(callback) {
  const realApis = ['Date', 'hrtime', 'nextTick', 'performance', 'queueMicrotask', 'setImmediate', 'clearImmediate'];
  jest.useFakeTimers({ doNotFake: realApis });
  try {
    await callback();
  } finally {
    jest.useRealTimers();
  }
}

test('the attach request has no body, which would reach stdin, and an unanswered one times out', async () => {
  const attachRequest = Promise.withResolvers();
  const { modem } = docker.docker;
  const daemonAddress = modem.host
    ? { host: modem.host, port: modem.port }
    : { socketPath: await modem.getSocketPath() };
  const proxy = createHttpServer((request, response) => {
    const { method, url: path, headers } = request;
    const upstream = sendHttpRequest({ ...daemonAddress, method, path, headers }, (daemonResponse) =>
      daemonResponse.pipe(response.writeHead(daemonResponse.statusCode, daemonResponse.headers)),
    );
    request.pipe(upstream);
  }).on('upgrade', (request, socket) => {
    tempResources.onCleanup(() => socket.destroy());
    attachRequest.resolve(request);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  tempResources.onCleanup(() => proxy.close().closeAllConnections());
  const connection = { protocol: 'http', host: '127.0.0.1', port: proxy.address().port };
  const driver = await chooseDriver('docker', { ...getDriverOptions(), connection });
  const id = randomUUID();

  await withFakeTimeouts(async () => {
    const starting = driver.start({ labels: { 'assay.test': id }, deadline: createDeadline() });
    const { url, headers } = await attachRequest.promise;
    expect(url).toContain('stdin=true');
    expect([headers['content-length'], headers['transfer-encoding']]).toEqual(['0', undefined]);
    jest.advanceTimersByTime(60_000);
    await expect(starting).rejects.toThrow('Docker did not attach to the sandbox (no response)');
  });
  expect(await listContainers(id)).toEqual([]);
});

test('an engine that does not respond after its start fails the work long before the deadline', async () => {
  const sandbox = { stdin: new PassThrough(), stdout: new PassThrough(), stderr: new PassThrough() };
  const driver = { start: async () => ({ ...sandbox, destroy: async () => void sandbox.stdin.destroy() }) };
  await withFakeTimeouts(async () => {
    const settings = { host: {}, labels: {}, deadline: new Date(Date.now() + 3_600_000) };
    const running = withSandbox(driver, settings, (engine) => callProbe(engine, 'ready'));
    await once(sandbox.stdin, 'data');
    jest.advanceTimersByTime(3_600_000);
    await expect(running).rejects.toThrow('The engine did not respond within 120 s');
  });
  expect(sandbox.stdin.destroyed).toBe(true);
});

test('a slow call does not count as an engine that does not respond', async () => {
  const driver = await chooseDriver('bubblewrap', { entry });
  await withFakeTimeouts(() =>
    withSandbox(driver, { host: {}, labels: {}, deadline: new Date(Date.now() + 3_600_000) }, async (engine) => {
      await callProbe(engine, 'ready');
      const pending = callProbe(engine, 'ready');
      jest.advanceTimersByTime(1_800_000);
      expect(await pending).toBe(true);
    }),
  );
});

test("a bwrap that AppArmor restricts gives way to the system's, or else the error names the profile", async () => {
  const directory = tempResources.createDirectory();
  chmodSync(directory, 0o755);
  const script = '#!/bin/sh\necho "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted" >&2; exit 1';
  writeFileSync(join(directory, 'bwrap'), script, { mode: 0o755 });
  const { PATH } = process.env;
  tempResources.onCleanup(() => Object.assign(process.env, { PATH }));

  process.env.PATH = `${directory}:${PATH}`;
  expect((await chooseDriver('bubblewrap', { entry })).name).toBe('bubblewrap');
  process.env.PATH = directory;
  await expect(chooseDriver('bubblewrap', { entry })).rejects.toThrow(/RTM_NEWADDR.*apparmor_parser.*bwrap-userns/);
});

test('bubblewrap works from a cache directory that only its owner can enter', async () => {
  const cache = mkdtempSync(join(tmpdir(), 'assay-cache-'));
  const id = randomUUID();
  const { worker, inside } = await startWorker('bubblewrap', { entry }, id, { SERVICE_CACHE_DIR: cache });
  worker.kill('SIGKILL');
  await waitUntil(() => findProcesses(id).length === 0);
  rmSync(cache, { recursive: true });
  expect(inside).toMatchObject({ uid: 65_534, interfaces: ['lo'], writable: ['/tmp'] });
  expect(inside.status).toMatch(/CapPrm:\s+0+\nCapEff:\s+0+\n.*NoNewPrivs:\s+1/s);
});

test('workers that bundle at the same time share one whole bundle, and an edit gives a new one', async () => {
  const directory = mkdtempSync(join(tmpdir(), 'assay-entry-'));
  const text = randomUUID();
  writeFileSync(join(directory, 'main.ts'), `console.log('${text}')`);
  const bundles = await Promise.all([1, 2, 3].map(() => bundleEngine(join(directory, 'main.ts'))));
  expect(new Set(bundles.map((bundle) => bundle.directory)).size).toBe(1);
  expect(execFileSync(process.execPath, [join(bundles[0].directory, 'engine.mjs')], { encoding: 'utf8' })).toBe(
    `${text}\n`,
  );
  writeFileSync(join(directory, 'main.ts'), `console.log('${text}!')`);
  const edited = await bundleEngine(join(directory, 'main.ts'));
  expect(edited.id).not.toBe(bundles[0].id);
  for (const path of [directory, bundles[0].directory, edited.directory]) rmSync(path, { recursive: true });
});
