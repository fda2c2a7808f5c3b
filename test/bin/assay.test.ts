// Runs the real launcher in a minimal checkout. Only the installers, which need remote registries, are stubbed.
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { getPackageRoot } from '../../lib/paths.ts';
import { findProgram, getProcessIdentity } from '../../lib/portable/processes.js';
import { useTempResources } from '../support/temp-resources.ts';
import { waitUntil } from '../support/wait.ts';

const tempResources = useTempResources();

const MAIN = `
const [command, value] = process.argv.slice(2);
if (command === 'exit') process.exit(Number(value));
if (command === 'serve') {
  let signals = 0;
  for (const name of ['SIGINT', 'SIGTERM']) {
    process.on(name, () => signals++ || setTimeout(() => { console.log(name, signals); process.exit(0); }, 300));
  }
  setInterval(() => {}, 1000);
}
const { PATH, NODE_COMPILE_CACHE, CHROMIUM_PATH } = process.env;
console.log(JSON.stringify({ args: process.argv.slice(2), pid: process.pid, launcher: process.ppid, PATH, NODE_COMPILE_CACHE, CHROMIUM_PATH }));
`;

function createCheckout() {
  const root = join(tempResources.createDirectory(), 'my checkout');
  const resolvePath = (path) => join(root, path);
  const writeFile = (path, text) => {
    fs.mkdirSync(dirname(resolvePath(path)), { recursive: true });
    fs.writeFileSync(resolvePath(path), text, { mode: 0o755 });
  };
  const stubTool = (name, script) =>
    writeFile(`tools/${name}`, `#!/bin/sh\nPATH=/usr/bin:/bin\necho "${name} $*" >>"$ROOT/calls"\n${script}`);
  const writeLockfile = (version) =>
    writeFile('package-lock.json', JSON.stringify({ packages: { 'node_modules/a': { version } } }));

  for (const path of ['bin', 'lib/portable', 'environment.yml', 'package.json']) {
    fs.cpSync(join(getPackageRoot(), path), resolvePath(path), { recursive: true });
  }
  writeFile('cli/main.ts', `const typed: number = 1;${MAIN}`);
  writeFile('calls', '');
  writeLockfile('1.0.0');
  stubTool('npm', 'echo progress; mkdir -p node_modules; cp package-lock.json node_modules/.package-lock.json');
  stubTool('chromium', '');
  stubTool(
    'micromamba',
    `echo progress; mkdir -p "$4/bin"; ln -s '${process.execPath}' "$4/bin/node"
     if [ -e "$ROOT/hang" ]; then echo $$ >"$ROOT/hanging"; exec sleep 600; fi
     sleep 0.2; [ ! -e "$ROOT/fail" ]`,
  );
  fs.symlinkSync(process.execPath, resolvePath('tools/node'));
  fs.symlinkSync('/bin/sh', resolvePath('tools/sh'));

  const options = {
    cwd: root,
    env: { PATH: resolvePath('tools'), SERVICE_CACHE_DIR: resolvePath('cache'), ROOT: root, HOME: root },
  };
  return {
    resolvePath,
    writeFile,
    stubTool,
    writeLockfile,
    startLauncher: (...args) => tempResources.start(process.execPath, ['bin/assay.js', ...args], options),
    runNpmStart: () => tempResources.start(process.execPath, [findProgram('npm'), '--silent', 'start'], options),
    getCalls: (name) =>
      fs
        .readFileSync(resolvePath('calls'), 'utf8')
        .split('\n')
        .filter((line) => line.startsWith(name)),
  };
}

test('a fresh checkout sets itself up once, also in a race, and keeps standard output for the command', async () => {
  const { startLauncher, getCalls, resolvePath } = createCheckout();
  const runs = await Promise.all([1, 2, 3].map(() => startLauncher('scan', 'a b', '$HOME').ended));

  for (const { code, stdout } of runs) {
    expect(code).toBe(0);
    const output = JSON.parse(stdout);
    expect(output).toMatchObject({ args: ['scan', 'a b', '$HOME'], NODE_COMPILE_CACHE: resolvePath('cache/compiled') });
    expect(output.PATH).toMatch(/^[^:]*\/cache\/env-\w+\/bin:/);
  }
  expect(runs.map((run) => run.stderr).join()).toMatch(/Installing nodejs=26.*\nprogress/);
  expect(getCalls('micromamba')).toEqual([expect.stringMatching(/--channel conda-forge nodejs=26 postgresql=17/)]);
  expect(getCalls('npm')).toHaveLength(1);
  expect(await startLauncher('exit', '7').ended).toMatchObject({ code: 7, stdout: '', stderr: '' });
});

test.each(['assay.js serve', 'assay.js run-pentest', 'task.js test', 'build.js'])(
  'an older Node gets one message from %s, and installs nothing',
  async (command) => {
    const { resolvePath, writeFile, getCalls } = createCheckout();
    writeFile('node-24.js', `Object.defineProperty(process.versions, 'node', { value: '24.1.0' });`);
    const args = ['--import', './node-24.js', ...`bin/${command}`.split(' ')];
    const options = {
      cwd: resolvePath('.'),
      env: { PATH: resolvePath('tools'), SERVICE_CACHE_DIR: resolvePath('cache'), ROOT: resolvePath('.') },
    };
    expect(await tempResources.start(process.execPath, args, options).ended).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(/^assay: Node 26 or later is required, but .* is 24\.1\.0\..*\n$/),
    });
    expect([...getCalls('micromamba'), ...getCalls('npm')]).toEqual([]);
  },
);

test('a changed environment or lockfile is installed, and a changed comment is not', async () => {
  const { startLauncher, getCalls, resolvePath, writeLockfile } = createCheckout();
  const countInstalls = async () =>
    (await startLauncher('doctor').ended) && [getCalls('micromamba').length, getCalls('npm').length];
  expect(await countInstalls()).toEqual([1, 1]);
  fs.appendFileSync(resolvePath('environment.yml'), '# a remark\n');
  expect(await countInstalls()).toEqual([1, 1]);
  fs.appendFileSync(resolvePath('environment.yml'), '  - git\n');
  expect(await countInstalls()).toEqual([2, 1]);
  writeLockfile('2.0.0');
  expect(await countInstalls()).toEqual([2, 2]);
});

test('an install that failed or was killed is done again', async () => {
  const { startLauncher, getCalls, resolvePath, writeFile } = createCheckout();
  writeFile('fail', '');
  expect(await startLauncher('doctor').ended).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('micromamba failed'),
  });
  fs.renameSync(resolvePath('fail'), resolvePath('hang'));

  const killed = startLauncher('doctor');
  const installer = await waitUntil(
    () => fs.existsSync(resolvePath('hanging')) && Number(fs.readFileSync(resolvePath('hanging'), 'utf8')),
  );
  killed.child.kill('SIGKILL');
  await waitUntil(() => !getProcessIdentity(installer));
  fs.rmSync(resolvePath('hang'));

  expect((await startLauncher('doctor').ended).code).toBe(0);
  expect(getCalls('micromamba')).toHaveLength(3);
});

test('Ctrl-C and SIGTERM of npm each reach the service once, and it gets to drain', async () => {
  const { runNpmStart } = createCheckout();
  const interruptedProcess = runNpmStart();
  await interruptedProcess.readFirstLine();
  interruptedProcess.pressCtrlC();
  expect(await interruptedProcess.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('SIGINT 1\n') });

  const terminatedProcess = runNpmStart();
  await terminatedProcess.readFirstLine();
  terminatedProcess.child.kill('SIGTERM');
  expect(await terminatedProcess.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('SIGTERM 1\n') });
});

test.each(['npm', 'launcher', 'pid'])('kill -9 of one process (%s) ends all three', async (processName) => {
  const npm = createCheckout().runNpmStart();
  const pids = { ...(await npm.readFirstLine()), npm: npm.child.pid };
  process.kill(pids[processName], 'SIGKILL');
  await waitUntil(() => ![pids.npm, pids.launcher, pids.pid].some(getProcessIdentity));
  expect((await npm.ended).code).not.toBe(0);
});

test('the CI client, help and version need no server programs, in a checkout or a package', async () => {
  const { startLauncher, resolvePath, writeFile, getCalls } = createCheckout();
  fs.rmSync(resolvePath('tools/chromium'));
  expect(await startLauncher('run-pentest', '--json').ended).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^assay: Set SERVICE_API_URL/),
  });
  expect(getCalls('npm')).toEqual([]);
  expect((await startLauncher('help').readFirstLine()).args).toEqual(['help']);

  for (const path of ['cli', 'package-lock.json', 'node_modules']) fs.rmSync(resolvePath(path), { recursive: true });
  writeFile('dist/cli/main.js', MAIN);
  for (const args of [['--version'], ['scan', '--help'], []]) {
    expect((await startLauncher(...args).readFirstLine()).args).toEqual(args);
  }
  expect(getCalls('micromamba')).toEqual([]);
  expect(getCalls('npm')).toHaveLength(1);
});

test('a snap Chromium, which cannot run in the sandbox, is passed over', async () => {
  const { startLauncher, resolvePath, writeFile, stubTool } = createCheckout();
  fs.rmSync(resolvePath('tools/chromium'));
  writeFile('snap', '');
  fs.symlinkSync(resolvePath('snap'), resolvePath('tools/chromium'));
  stubTool('chromium-browser', 'exec /snap/bin/chromium "$@"');
  stubTool('google-chrome', '');
  expect((await startLauncher('scan').readFirstLine()).CHROMIUM_PATH).toBe(resolvePath('tools/google-chrome'));
});

test("without Chromium it falls back to Playwright's installer, and says so if that fails too", async () => {
  const { startLauncher, resolvePath, writeFile } = createCheckout();
  fs.rmSync(resolvePath('tools/chromium'));
  writeFile('node_modules/playwright-core/package.json', '{}');
  writeFile('node_modules/playwright-core/cli.js', 'process.exit(1)');
  expect(await startLauncher('scan').ended).toMatchObject({
    code: 0,
    stderr: expect.stringContaining('set CHROMIUM_PATH'),
  });

  writeFile(
    'node_modules/playwright-core/cli.js',
    `const fs = require('fs'), directory = process.env.PLAYWRIGHT_BROWSERS_PATH + '/shell-1/linux';
     fs.mkdirSync(directory, { recursive: true });
     fs.writeFileSync(directory + '/chrome-headless-shell', '');`,
  );
  const installed = resolvePath('cache/browsers/shell-1/linux/chrome-headless-shell');
  expect((await startLauncher('scan').readFirstLine()).CHROMIUM_PATH).toBe(installed);
  expect((await startLauncher('scan').ended).stderr).toBe('');
});

test('only root installs Chromium with apt', async () => {
  const { startLauncher, resolvePath, stubTool, getCalls } = createCheckout();
  fs.renameSync(resolvePath('tools/chromium'), resolvePath('chromium'));
  stubTool('apt-get', 'case "$*" in *install*chromium) mv "$ROOT/chromium" "$ROOT/tools";; esac');
  const { CHROMIUM_PATH } = await startLauncher('scan').readFirstLine();
  const expected = process.getuid() === 0 ? [resolvePath('tools/chromium'), 2] : [undefined, 0];
  expect([CHROMIUM_PATH, getCalls('apt-get').length]).toEqual(expected);
});

test('a cache directory that cannot be written names the setting', async () => {
  const { startLauncher, writeFile } = createCheckout();
  writeFile('cache', '');
  expect(await startLauncher('doctor').ended).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('SERVICE_CACHE_DIR'),
  });
});
