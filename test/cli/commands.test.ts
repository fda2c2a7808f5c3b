import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startShop } from '../../demo/index.ts';
import { runAssay, startAssay } from '../support/assay-process.ts';
import { startDnsServer } from '../support/dns.ts';
import { startNotesApi } from '../support/notes-api.ts';
import { startPageServer } from '../support/recorder.ts';

const directory = mkdtempSync(join(tmpdir(), 'assay-cli-'));
const env = { SERVICE_DATA_DIR: join(directory, 'data'), SERVICE_SANDBOX: 'bubblewrap', PORT: '0' };
const listRemainingProcesses = () =>
  execFileSync('ps', ['-eo', 'args='], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => line.includes(env.SERVICE_DATA_DIR));

afterAll(() => rmSync(directory, { recursive: true, force: true }));

test('the demo prints at least five proven findings and writes its report', async () => {
  const { code, stdout, stderr } = await runAssay(['demo'], env);
  expect(code).toBe(0);
  expect(stderr).toMatch(/found critical SQL injection/);
  expect(stdout.match(/^VULN-\d+ /gm).length).toBeGreaterThanOrEqual(5);
  expect(stdout).toMatch(/tested \d+ of \d+/);
  expect(readFileSync(/^Report: (.*)$/m.exec(stdout)[1], 'utf8')).toContain('SQL injection');
}, 120_000);

test('a second demo, whose shop has another port, tests as much and finds the same issues', async () => {
  const { pentest, issues } = JSON.parse((await runAssay(['demo', '--json'], env)).stdout);
  expect(pentest.coverage.notTested.filter(({ reason }) => /verified origins/.test(reason))).toEqual([]);
  expect(issues.filter(({ pentestId }) => pentestId === pentest.id)).toEqual([]);
  expect(issues.length).toBeGreaterThanOrEqual(5);
}, 120_000);

test('a scan of the fixed shop finds nothing and exits 0', async () => {
  const shop = await startShop({ safe: true });
  const [config, report] = [join(directory, 'assay.json'), join(directory, 'out/report.md')];
  const text = JSON.stringify({ requestsPerSecond: 5000, credentials: shop.credentials }, null, 2);
  writeFileSync(config, `\ufeff${text.replaceAll('\n', '\r\n')}`);
  const args = ['scan', shop.url, '--config', config, '--environment', 'disposable', '--json', '--report', report];
  const { code, stdout } = await runAssay(args, env).finally(shop.close);
  expect(JSON.parse(stdout)).toMatchObject({
    pentest: { status: 'completed', coverage: { complete: true } },
    issues: [],
  });
  expect(code).toBe(0);
  expect(readFileSync(report, 'utf8')).toMatch(/^# /);
}, 120_000);

test('a scan of another host sends nothing until its record resolves, and exits 1 for a finding', async () => {
  const dns = await startDnsServer();
  const site = await startPageServer(({ url }, response) => {
    const next = new URL(url, 'http://site').searchParams.get('next');
    return next
      ? response.writeHead(302, { location: encodeURI(next) }).end()
      : '<a href="/go?next=/">Go</a> <a href="/out?next=/">Out</a>';
  });
  dns.a.set('shop.example.com', ['127.0.0.1']);
  const config = join(directory, 'fast.yaml');
  writeFileSync(
    config,
    'requestsPerSecond: 5000\ndisabledChecks: [cors]\nsuppressions: [{checkId: open-redirect, path: /out, reason: Link tracker}]',
  );
  const settings = { ...env, SERVICE_DNS_SERVERS: dns.server, SERVICE_TARGET_ALLOWED_CIDRS: '127.0.0.0/8' };
  const scan = startAssay(['scan', `http://shop.example.com:${site.port}`, '--config', config], settings);
  try {
    const [, name, value] = await scan.waitForOutput(/(_assay\S+) {2}TXT {2}"(.*)"/);
    expect(site.connections()).toBe(0);
    dns.txt.set(name, [value]);
    expect(await scan.ended).toMatchObject({ code: 1, stdout: expect.stringContaining('Open redirect') });
    expect(scan.output.stdout).toMatch(/not tested: cors: .*disabledChecks/);
    expect(scan.output.stdout).toMatch(/suppressed: .*GET \/out: hidden by "Link tracker"/);
  } finally {
    site.close();
    await Promise.all([scan.stop(), dns.close()]);
  }
}, 120_000);

describe('writes', () => {
  let site;
  const config = join(directory, 'notes.yaml');
  const startScan = (environment, ...args) =>
    startAssay(['scan', site.origin, '--config', config, '--environment', environment, ...args], env);
  const writeConfig = (text = '') => writeFileSync(config, `requestsPerSecond: 5000\n${text}`);
  beforeAll(async () => {
    site = await startNotesApi();
  });
  afterAll(() => site.close());

  test('a dry run sends no write on disposable, and prints the plan with the effects of the config file', async () => {
    writeConfig('effects:\n  POST /notes: Unknown\n');
    const { code, stdout } = await startScan('disposable', '--dry-run', '--json').ended;
    expect(JSON.parse(stdout).endpoints).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ method: 'POST', endpoint: '/notes', effect: 'unknown', effectSetByOwner: true }),
        expect.objectContaining({ method: 'DELETE', effect: 'delete', decision: 'send' }),
      ]),
    );
    expect([code, site.listWrites()]).toEqual([0, []]);

    writeConfig();
    const textRun = await startScan('staging', '--dry-run').ended;
    expect(textRun.stdout).toMatch(/Sent \(1\)\n +create +POST \/notes .*\n\nSent to own records only \(1\)\n +delete/);
  }, 120_000);

  test('the scan after a kill -9 ends the dead run and removes its records, and Ctrl-C removes its own', async () => {
    writeConfig();
    const firstStall = site.stallAfterCreation();
    const killedScan = startScan('staging');
    await firstStall.stalled;
    await killedScan.stop('SIGKILL');
    const abandonedIds = site.listNoteIds().slice(1);
    expect(abandonedIds).not.toEqual([]);

    const secondStall = site.stallAfterCreation();
    const scan = startScan('staging', '--json');
    await secondStall.stalled;
    expect(site.listNoteIds().filter((id) => abandonedIds.includes(id))).toEqual([]);
    scan.child.kill('SIGINT');
    await scan.waitForOutput(/Cancelling.*Removing test data/s);
    secondStall.release();
    const { code, stdout, stderr } = await scan.ended;
    expect(stderr).toMatch(/Earlier scan PEN-\d+: .* 0 left behind/);
    expect(JSON.parse(stdout).pentest).toMatchObject({ status: 'cancelled', writes: { leftBehind: [] } });
    expect([code === 0, site.listNoteIds()]).toEqual([false, [1]]);
    expect(stderr).toContain('repeat this command with --resume');

    const resumedScan = await startScan('staging', '--json', '--resume').ended;
    expect(JSON.parse(resumedScan.stdout).pentest).toMatchObject({
      status: 'completed',
      resumedFrom: { id: JSON.parse(stdout).pentest.id },
      writes: { leftBehind: [] },
    });
  }, 180_000);
});

test('serve accepts a key created by another command, rejects loopback domains, and leaves no process after Ctrl-C', async () => {
  const dns = await startDnsServer();
  const serve = startAssay(['serve'], env);
  try {
    const [, origin] = await serve.waitForOutput(/ready at (\S+)/);
    const { workspace, apiKey } = JSON.parse(
      (await runAssay(['workspace', 'create', 'Équipe A', '--json'], env)).stdout,
    );
    const callApi = (path, init = {}) =>
      fetch(`${origin}/api/v1${path}`, { ...init, headers: { 'x-api-key': apiKey } });
    expect(await (await callApi('/auth/validate')).json()).toEqual({ workspace: { ...workspace, slug: 'equipe-a' } });
    expect((await callApi('/domains', { method: 'POST', body: '{"url":"http://127.0.0.1:8080"}' })).status).toBe(400);
    expect((await fetch(`${origin}/health/ready`)).status).toBe(200);

    const config = join(directory, 'apply.yaml');
    writeFileSync(config, 'url: shop.example.com\nschedules: [{frequency: daily}]');
    const applyEnv = { ...env, SERVICE_DNS_SERVERS: dns.server };
    expect(await runAssay(['apply', config, '--workspace', 'equipe-a'], applyEnv)).toMatchObject({ code: 0 });
    expect((await (await callApi('/schedules')).json()).schedules).toMatchObject([{ nextRunAt: expect.any(String) }]);
    await runAssay(['workspace', 'create', 'Second'], env);
    expect(await runAssay(['apply', config], applyEnv)).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/--workspace.*equipe-a/),
    });

    const portConflict = await runAssay(['serve'], { ...env, PORT: new URL(origin).port });
    expect(portConflict).toMatchObject({ code: 2, stderr: expect.stringContaining('set PORT') });
    expect(listRemainingProcesses()).not.toEqual([]);
  } finally {
    await dns.close();
    expect((await serve.stop('SIGINT')).code).toBe(0);
  }
  expect(listRemainingProcesses()).toEqual([]);
}, 120_000);

test.each([
  [['apply', 'absent.yaml'], /absent\.yaml/],
  [['scan'], /missing required argument/],
  [['scan', 'http://localhost:1', '--fail-on', 'huge'], /Allowed choices/],
  [['scan', 'http://localhost:1', '--report', 'report.docx'], /--report must end in/],
  [['scan', 'http://localhost:1', '--config', 'absent.yaml'], /absent\.yaml/],
])('%j is a usage error', async (args, message) => {
  expect(await runAssay(args, env)).toEqual({ code: 2, stdout: '', stderr: expect.stringMatching(message) });
});
