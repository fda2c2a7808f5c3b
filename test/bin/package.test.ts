// The tarball that `npm pack` makes, unpacked under node_modules beside its runtime dependencies and no others.
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { getPackageRoot } from '../../lib/paths.ts';
import { startAssay } from '../support/assay-process.ts';
import { startPageServer } from '../support/recorder.ts';

const execFileAsync = promisify(execFile);
const directory = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'assay-package-')));
const checkout = join(directory, 'checkout');
const installed = join(directory, 'node_modules/assay');
const env = { SERVICE_DATA_DIR: join(directory, 'data'), SERVICE_SANDBOX: 'bubblewrap', PORT: '0' };
const startInstalled = (...args) => startAssay(args, env, join(installed, 'dist/cli/main.js'));

function linkDependency(name) {
  fs.mkdirSync(dirname(join(directory, 'node_modules', name)), { recursive: true });
  fs.symlinkSync(join(getPackageRoot(), 'node_modules', name), join(directory, 'node_modules', name));
}

beforeAll(() => {
  const shouldCopy = (path) => !['.git', 'node_modules', 'dist'].some((name) => path === join(getPackageRoot(), name));
  fs.cpSync(getPackageRoot(), checkout, { recursive: true, filter: shouldCopy });
  fs.symlinkSync(join(getPackageRoot(), 'node_modules'), join(checkout, 'node_modules'));
});
afterAll(() => fs.rmSync(directory, { recursive: true, force: true }));

test("installing a checkout's own packages builds nothing", async () => {
  const installEnv = { ...process.env, npm_command: 'ci', npm_config_local_prefix: checkout };
  await execFileAsync(process.execPath, ['bin/build.js'], { cwd: checkout, env: installEnv });
  expect(fs.existsSync(join(checkout, 'dist'))).toBe(false);
});

describe('the packed package', () => {
  beforeAll(async () => {
    const [{ filename }] = JSON.parse((await execFileAsync('npm', ['pack', '--json'], { cwd: checkout })).stdout);
    fs.mkdirSync(installed, { recursive: true });
    await execFileAsync('tar', ['-xzf', join(checkout, filename), '--strip-components=1', '-C', installed]);
  }, 180_000);

  test("starts the CI client with none of the server's libraries or programs", async () => {
    const minimalEnv = { PATH: '', SERVICE_CACHE_DIR: join(directory, 'cache') };
    const failure = await execFileAsync(process.execPath, [join(installed, 'bin/assay.js'), 'run-pentest'], {
      env: minimalEnv,
    }).catch((error) => error);
    expect(failure).toMatchObject({ code: 2, stderr: expect.stringContaining('SERVICE_API_URL') });
    expect(fs.existsSync(minimalEnv.SERVICE_CACHE_DIR)).toBe(false);
  });

  test('exports the webhook verifier', async () => {
    const script = `console.log(Object.keys(await import('assay')).join())`;
    const { stdout } = await execFileAsync(process.execPath, ['--input-type=module', '--eval', script], {
      cwd: directory,
    });
    expect(stdout).toContain('WebhookVerificationError');
  });

  test('serves the console and scans a site', async () => {
    const { dependencies } = JSON.parse(fs.readFileSync(join(installed, 'package.json'), 'utf8'));
    for (const name of Object.keys(dependencies))
      if (!fs.existsSync(join(directory, 'node_modules', name))) linkDependency(name);
    expect(fs.existsSync(join(installed, 'dist/cli/embedded/after-exit.js'))).toBe(true);
    expect(fs.existsSync(join(installed, 'sandbox/Dockerfile'))).toBe(true);

    const site = await startPageServer(({ url }, response) => {
      const next = new URL(url, 'http://site').searchParams.get('next');
      return next ? response.writeHead(302, { location: encodeURI(next) }).end() : '<a href="/go?next=/">Go</a>';
    });
    fs.writeFileSync(join(directory, 'fast.yaml'), 'requestsPerSecond: 5000');
    const api = startInstalled('api');
    try {
      const [, origin] = await api.waitForOutput(/ready at (\S+)/);
      const [script] = /\/assets\/[\w-]+\.js/.exec(await (await fetch(origin)).text());
      expect((await fetch(origin + script)).status).toBe(200);
      expect(await (await fetch(`${origin}/api/v1/ci/client.mjs`)).text()).toContain("Assay's CI client");

      const scan = startInstalled(
        'scan',
        `http://127.0.0.1:${site.port}`,
        '--config',
        join(directory, 'fast.yaml'),
        '--json',
      );
      const { code, stdout, stderr } = await scan.ended;
      expect({ code, stderr }).toMatchObject({ code: 1 });
      expect(JSON.parse(stdout).issues.map(({ cwe }) => cwe)).toContain('CWE-601');
    } finally {
      await Promise.all([api.stop(), site.close()]);
    }
  }, 180_000);
});
