import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import pg from 'pg';
import { loadMasterKey } from '../../../cli/embedded/master-key.ts';
import { openEmbeddedStack } from '../../../cli/embedded/stack.ts';
import { getPackageRoot } from '../../../lib/paths.ts';
import { withFileLock } from '../../../lib/portable/claims.js';
import { getProcessIdentity, isRunning, parsePid } from '../../../lib/portable/processes.js';
import { useTempResources } from '../../support/temp-resources.ts';
import { waitUntil } from '../../support/wait.ts';

const tempResources = useTempResources();
const HOLDER = 'test/cli/embedded/holder.ts';
const isRoot = process.getuid() === 0;

const startHolder = (dataDir, options = {}) =>
  tempResources.start('node', [join(getPackageRoot(), HOLDER), dataDir], options);
const getInstanceFile = (dataDir, server) => join(dataDir, server, 'instance.json');
const readInstance = (dataDir, server) => JSON.parse(fs.readFileSync(getInstanceFile(dataDir, server), 'utf8'));
const readServerIdentities = (dataDir) =>
  ['postgres', 'temporal'].map((server) => readInstance(dataDir, server).identity);
const getFileMode = (path) => fs.statSync(path).mode & 0o777;

async function openStack(dataDir, options = {}) {
  const stack = await openEmbeddedStack({ dataDir, ...options });
  tempResources.onCleanup(stack.close);
  return stack;
}

async function killProcesses(identities) {
  for (const identity of identities) process.kill(parsePid(identity), 'SIGKILL');
  await waitUntil(() => !identities.some(isRunning));
}

async function runSql({ databaseUrl }, text) {
  const client = new pg.Client(databaseUrl);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

async function withWorkflows({ temporalAddress: address }, callback) {
  const connection = await Connection.connect({ address });
  return callback(new Client({ connection }).workflow).finally(() => connection.close());
}

async function storeTestData(stack) {
  await runSql(stack, `create table notes as select 'kept ✓' as note`);
  await withWorkflows(stack, (workflows) => workflows.start('any', { workflowId: 'kept', taskQueue: 'nobody' }));
}

async function expectStored(stack) {
  expect(await runSql(stack, 'select note from notes')).toEqual([{ note: 'kept ✓' }]);
  const workflow = await withWorkflows(stack, (workflows) => workflows.getHandle('kept').describe());
  expect(workflow.status.name).toBe('RUNNING');
}

async function expectCleanCtrlC(holder, dataDir) {
  await holder.readFirstLine();
  const running = readServerIdentities(dataDir);
  holder.pressCtrlC();
  expect(await holder.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('drained SERVING 42') });
  expect(running.filter(isRunning)).toEqual([]);
}

test('state is private, durable and on loopback only, and outlives a restart', async () => {
  const parent = tempResources.createDirectory();
  const dataDir = join(parent, `it's "my" data?`);
  const first = await openStack(dataDir);
  await storeTestData(first);

  expect(Buffer.from(first.masterKey, 'base64')).toHaveLength(32);
  expect([parent, dataDir, join(dataDir, 'master.key')].map(getFileMode)).toEqual([0o700, 0o700, 0o600]);
  const settings = `select current_setting('fsync') fsync, current_setting('synchronous_commit') sync`;
  expect(await runSql(first, settings)).toEqual([{ fsync: 'on', sync: 'on' }]);
  expect(fs.existsSync(join(dataDir, 'temporal/temporal.db-wal'))).toBe(true);
  await expect(runSql({ databaseUrl: first.databaseUrl.replace('@', 'x@') }, 'select')).rejects.toThrow(/password/);
  const listening = execFileSync('ss', ['-Hltnp'], { encoding: 'utf8' })
    .split('\n')
    .filter((line) => readServerIdentities(dataDir).some((identity) => line.includes(`pid=${parsePid(identity)},`)))
    .map((line) => line.split(/\s+/)[3]);
  expect(listening).toEqual(expect.arrayContaining(first.ports.map((port) => `127.0.0.1:${port}`)));
  expect(listening.filter((address) => !address.startsWith('127.0.0.1:'))).toEqual([]);

  await waitUntil(async () =>
    (await (await fetch(`${first.temporalUiUrl}/api/v1/namespaces`)).text()).includes('default'),
  );

  await first.close();
  expect(readServerIdentities(dataDir).filter(isRunning)).toEqual([]);
  const second = await openStack(dataDir);
  expect(second.masterKey).toBe(first.masterKey);
  await expectStored(second);
});

test('a server whose record cannot be written, as on a full disk, is not left running', async () => {
  const dataDir = tempResources.createDirectory();
  await (await openStack(dataDir)).close();
  const tempRecord = `${getInstanceFile(dataDir, 'temporal')}.new`;
  fs.symlinkSync('/dev/full', tempRecord);
  const portFlag = `--port=${readInstance(dataDir, 'temporal').ports[0]}`;
  await expect(openStack(dataDir)).rejects.toThrow('ENOSPC');

  const listOrphanPids = () =>
    execFileSync('ps', ['-ww', '--ppid', `${process.pid}`, '-o', 'pid=,args='], { encoding: 'utf8' })
      .split('\n')
      .filter((line) => line.includes(portFlag))
      .map((line) => Number.parseInt(line, 10));
  tempResources.onCleanup(() => killProcesses(listOrphanPids().map(getProcessIdentity)));
  await waitUntil(() => listOrphanPids().length === 0);
});

test('processes that race for a new directory share one pair of servers, and the last to leave stops them', async () => {
  const cwd = tempResources.createDirectory();
  const [last, ...others] = [1, 2, 3].map(() => startHolder('my data', { cwd }));
  const stack = await last.readFirstLine();
  for (const other of others) {
    expect(await other.readFirstLine()).toEqual(stack);
    other.pressCtrlC();
    expect((await other.ended).code).toBe(0);
  }
  await expectCleanCtrlC(last, join(cwd, 'my data'));
});

test('kill -9 of the parent, of the servers or of both loses nothing', async () => {
  const dataDir = tempResources.createDirectory();
  const parent = startHolder(dataDir);
  await storeTestData(await parent.readFirstLine());

  parent.child.kill('SIGKILL');
  const reopened = await openStack(dataDir);
  await expectStored(reopened);

  await killProcesses(readServerIdentities(dataDir));
  const second = startHolder(dataDir);
  await second.readFirstLine();
  await expectStored(reopened);
  await reopened.close();

  // A stopped parent cannot reap, so its servers stay as zombies.
  second.child.kill('SIGSTOP');
  await killProcesses(readServerIdentities(dataDir));
  const overZombies = await openStack(dataDir);
  await expectStored(overZombies);
  await overZombies.close();

  await killProcesses([...readServerIdentities(dataDir), getProcessIdentity(second.child.pid)]);
  await expectStored(await openStack(dataDir));
});

test('killed servers restart on their ports once an unrelated process releases them, and stop with the service', async () => {
  const dataDir = tempResources.createDirectory();
  const logLines = [];
  const stack = await openStack(dataDir, { autoRestart: true, log: (line) => logLines.push(line) });
  await storeTestData(stack);
  const unrelatedServer = createServer();
  // Holding the lock delays the restart until the port is taken.
  await withFileLock(join(dataDir, 'run', 'lock'), async () => {
    await killProcesses(readServerIdentities(dataDir));
    await waitUntil(() => once(unrelatedServer.listen(stack.ports[3], '127.0.0.1'), 'listening').catch(() => false));
  });
  await waitUntil(() => logLines.some((line) => line.startsWith(`Port ${stack.ports[3]}`)));
  unrelatedServer.close();
  await waitUntil(() => readServerIdentities(dataDir).every(isRunning));
  await withFileLock(join(dataDir, 'run', 'lock'), () => expectStored(stack));
  expect(logLines).toContain('PostgreSQL has stopped, and is being started again');
  await stack.close();
  expect(readServerIdentities(dataDir).some(isRunning)).toBe(false);
});

test('the servers stop by themselves when their last user is killed, even if the data directory is deleted', async () => {
  const dataDir = tempResources.createDirectory();
  for (const deleted of [false, true]) {
    const parent = startHolder(dataDir);
    await parent.readFirstLine();
    const running = readServerIdentities(dataDir);
    if (deleted) fs.rmSync(dataDir, { recursive: true, maxRetries: 10 });
    parent.child.kill('SIGKILL');
    await waitUntil(() => !running.some(isRunning));
    expect(fs.existsSync(dataDir)).toBe(!deleted);
  }
});

test('an unrelated process that has reused a pid or a port is not killed', async () => {
  const dataDir = tempResources.createDirectory();
  const first = await openStack(dataDir);
  await storeTestData(first);
  await first.close();

  const { pid } = tempResources.start('sleep', ['600'], isRoot ? { uid: 65534, gid: 65534 } : {}).child;
  for (const server of ['postgres', 'temporal']) {
    const stale = readInstance(dataDir, server);
    const identity = stale.identity.replace(/^\d+/, pid);
    fs.writeFileSync(getInstanceFile(dataDir, server), JSON.stringify({ ...stale, identity }));
  }
  fs.writeFileSync(join(dataDir, 'postgres/data/postmaster.pid'), `${pid}\n`);
  for (const port of first.ports) await occupyPort(port);

  const second = await openStack(dataDir);
  await expectStored(second);
  await second.close();
  expect(getProcessIdentity(pid)).toBeDefined();
});

test('a port that is taken while another process depends on it is named', async () => {
  const dataDir = tempResources.createDirectory();
  const [, grpc] = (await openStack(dataDir)).ports;
  await killProcesses([readInstance(dataDir, 'temporal').identity]);
  await waitUntil(() => occupyPort(grpc).catch(() => false));
  await expect(openStack(dataDir)).rejects.toThrow(
    `Port ${grpc}, where process ${process.pid} expects Temporal, is busy`,
  );
});

async function occupyPort(port) {
  const server = createServer((socket) => socket.destroy()).listen(port, '127.0.0.1');
  await once(server, 'listening');
  return tempResources.onCleanup(() => server.close());
}

test('a copy of a data directory in use gets servers of its own', async () => {
  const [dataDir, copyDir] = [tempResources.createDirectory(), tempResources.createDirectory()];
  const original = await openStack(dataDir);
  await storeTestData(original);
  execFileSync('cp', ['-R', `${dataDir}/.`, copyDir]);

  const copy = await openStack(copyDir);
  await expectStored(copy);
  await runSql(copy, 'drop table notes');
  await copy.close();
  expect(readServerIdentities(copyDir).filter(isRunning)).toEqual([]);
  await expectStored(original);
});

test('an interrupted first start is redone', async () => {
  const dataDir = tempResources.createDirectory();
  const parent = startHolder(dataDir);
  await waitUntil(() => fs.existsSync(join(dataDir, 'temporal/temporal.db')));
  process.kill(-parent.child.pid, 'SIGKILL');
  await parent.ended;

  const stack = await openStack(dataDir);
  await storeTestData(stack);
  await expectStored(stack);
  expect(fs.readdirSync(join(dataDir, 'postgres')).filter((name) => name.startsWith('unfinished'))).toEqual([]);
});

test('an ordinary user can run it', async () => {
  const home = tempResources.createDirectory();
  for (const path of [
    'cli/embedded',
    'contracts/workflows.ts',
    'lib/errors.ts',
    'lib/portable',
    'package.json',
    HOLDER,
  ]) {
    fs.cpSync(join(getPackageRoot(), path), join(home, path), { recursive: true });
  }
  if (isRoot) execFileSync('chown', ['-R', '1:1', home]);
  const holder = tempResources.start('node', [HOLDER, 'data'], { cwd: home, ...(isRoot && { uid: 1, gid: 1 }) });
  await expectCleanCtrlC(holder, join(home, 'data'));
});

test('it runs in a user and network namespace that has only loopback, which outsiders cannot join', async () => {
  const dataDir = tempResources.createDirectory();
  const inside = ['sh', '-c', 'ip link set lo up && exec node "$@"', 'sh', join(getPackageRoot(), HOLDER), dataDir];
  const holder = tempResources.start('unshare', ['--map-root-user', '--net', ...inside]);
  await holder.readFirstLine();
  await expect(openStack(dataDir)).rejects.toThrow('Run this command in the same network namespace');
  await expectCleanCtrlC(holder, dataDir);
});

test('a missing program names the fix', async () => {
  const { ended } = tempResources.start(
    process.execPath,
    [join(getPackageRoot(), HOLDER), tempResources.createDirectory()],
    { env: {} },
  );
  expect((await ended).stderr).toMatch(/`initdb` is not on PATH.*npm start/);
});

test('a lost or damaged master key is never replaced', async () => {
  const dataDir = tempResources.createDirectory();
  fs.mkdirSync(join(dataDir, 'postgres/data'), { recursive: true });
  await expect(openStack(dataDir)).rejects.toThrow(/master.key is missing.*Restore it/);
  fs.writeFileSync(join(dataDir, 'master.key'), 'short');
  await expect(openStack(dataDir)).rejects.toThrow(/does not contain 32 bytes/);

  const key = Buffer.alloc(32, 7).toString('base64');
  fs.writeFileSync(join(dataDir, 'master.key'), `\uFEFF${key}\r\n`);
  expect(loadMasterKey(dataDir, true)).toBe(key);
});

test('a data directory that cannot be created names the setting', async () => {
  const file = join(tempResources.createDirectory(), 'file');
  fs.writeFileSync(file, '');
  await expect(openStack(file)).rejects.toThrow(/ENOTDIR.*SERVICE_DATA_DIR/);
});
