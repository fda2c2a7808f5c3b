import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdtemp, readdir, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { createCloneCache } from '../../integrations/git/clones.ts';
import { openSourceDirectory } from '../../integrations/git/directory.ts';
import { pushPatch } from '../../integrations/git/patch.ts';
import { getRemoteBranchHead } from '../../integrations/git/remote.ts';
import { createHostClient } from '../../integrations/hosts/index.ts';
import { createGitRemote } from '../../integrations/hosts/remote.ts';
import { openZip } from '../../integrations/zip/archive.ts';
import { createDnsResolver } from '../../net/dns.ts';
import { startDnsServer } from '../support/dns.ts';
import { startConnectProxy } from '../support/proxy.ts';
import { startSourceHost } from '../support/source-host.ts';
import { FAKE_SOURCE_HOSTS } from '../support/source-host-apis.ts';
import { createZip } from '../support/zip.ts';
import { defineHostApiTests } from './host-apis.ts';

let dns;
let host;
let root;
beforeAll(async () => {
  dns = await startDnsServer();
  [host, root] = await Promise.all([startSourceHost(dns), mkdtemp(join(tmpdir(), 'assay-clones-'))]);
});
afterAll(() => Promise.all([host.close(), dns.close(), rm(root, { recursive: true })]));

const createAccess = ({ connection }, allowedCidrs = ['127.0.0.0/8']) => ({
  ...connection,
  guard: { resolver: createDnsResolver([dns.server]), allowedCidrs, servicePorts: [] },
});
async function readAllFiles(files) {
  const paths = (await files.list()).map(({ path }) => path);
  const contents = await Array.fromAsync(files.readMany([...paths, 'missing', '../outside']));
  return Object.fromEntries(contents.map(({ path, bytes }) => [path, bytes.toString()]));
}

describe('git', () => {
  const FILES = { 'a b/ü\n.js': 'one\r\ntwo\r\n', '-rf': '', 'big.txt': 'x'.repeat(300_000) };

  test('a clone lists, reads and blames any file name, skips symbolic links, and keeps no token', async () => {
    const remote = await host.createRepository(FILES);
    await symlink('/etc/hostname', join(remote.directory, 'link'));
    const second = await remote.commit({ 'a b/ü\n.js': 'one\r\n2\r\n' });
    const clones = createCloneCache(root);
    const files = await clones.withClone('one', createGitRemote(createAccess(remote)), async (clone) =>
      clone.openCommit(await clone.getBranchHead('main')),
    );

    expect(await readAllFiles(files)).toEqual({ ...FILES, 'a b/ü\n.js': 'one\r\n2\r\n' });
    expect(await files.blame('a b/ü\n.js', 1, 2)).toMatchObject([
      { line: 1, commit: remote.first, author: 'Test Author', email: 'author@example.com' },
      { line: 2, commit: second, at: expect.stringMatching(/^20.*Z$/) },
    ]);
    expect(await files.blame('missing', 1, 1)).toEqual([]);
    expect(await readFile(join(root, 'one/config'), 'utf8')).not.toMatch(/token|Basic/);
    await clones.evictUnused(async (ids) => ids);
    expect(existsSync(join(root, 'one'))).toBe(true);
    await clones.evictUnused(async () => []);
    expect(existsSync(join(root, 'one'))).toBe(false);
  });

  test('a fetch goes through the outbound proxy, to the checked address', async () => {
    const [remote, proxy] = await Promise.all([host.createRepository(), startConnectProxy()]);
    const access = createAccess(remote);
    const gitRemote = createGitRemote({ ...access, guard: { ...access.guard, proxyUrl: proxy.url } });
    const head = await createCloneCache(root)
      .withClone('proxied', gitRemote, (clone) => clone.getBranchHead('main'))
      .finally(proxy.close);
    expect(head).toBe(remote.first);
    expect(new Set(proxy.authorities)).toEqual(new Set([`127.0.0.1:${new URL(access.url).port}`]));
  });

  test("a fork's commit that is on no branch is fetched by its id", async () => {
    const remote = await host.createRepository();
    const proposed = await remote.commit({ 'new.js': '1' });
    await remote.git('update-ref', 'refs/pull/1/head', proposed);
    await remote.git('reset', '--hard', remote.first);
    await createCloneCache(root).withClone('two', createGitRemote(createAccess(remote)), async (clone) => {
      expect([await clone.resolveCommit(proposed), await clone.isOnAnyRef(proposed)]).toEqual([proposed, false]);
      expect(await clone.listChangedFiles(remote.first, proposed)).toEqual(['new.js']);
    });
  });

  test('a branch that is named like a short id is not resolved as that commit', async () => {
    const remote = await host.createRepository();
    const shortId = (await remote.commit({ 'new.js': '1' })).slice(0, 12);
    await remote.git('branch', shortId, remote.first);
    const resolved = await createCloneCache(root).withClone('named', createGitRemote(createAccess(remote)), (clone) =>
      clone.resolveCommit(shortId),
    );
    expect(resolved).toBeUndefined();
  });

  test('a fetch past the limit fails, leaves no partial pack, and does not affect a later fetch', async () => {
    const remote = await host.createRepository({ 'noise.txt': randomBytes(3 * 1024 ** 2).toString('base64') });
    const fetchHead = (limit) =>
      createCloneCache(root).withClone('large', { ...createGitRemote(createAccess(remote)), ...limit }, (clone) =>
        clone.getBranchHead('main'),
      );
    await expect(fetchHead({ maxFetchBytes: 1024 ** 2 })).rejects.toMatchObject({
      message: expect.stringContaining('larger than the 1 MiB'),
      transient: false,
    });
    expect(await readdir(join(root, 'large/objects/pack'))).toEqual([]);
    expect(await fetchHead({})).toBe(remote.first);
  });

  test('an address that the operator has not allowed gets no request, and no redirect is followed', async () => {
    const [remote, redirectTarget] = await Promise.all([host.createRepository(), host.createRepository()]);
    const createOperations = (access) => [
      () => getRemoteBranchHead(createGitRemote(access), 'main'),
      () => createHostClient(access).getDetails(),
    ];
    for (const operation of createOperations(createAccess(remote, [])))
      await expect(operation()).rejects.toThrow('SERVICE_INTEGRATION_ALLOWED_CIDRS');
    expect(remote.requests).toEqual([]);

    remote.intercept = () => [302, {}, { location: `${redirectTarget.url}.git/info/refs?service=git-upload-pack` }];
    for (const operation of createOperations(createAccess(remote)))
      await expect(operation()).rejects.toThrow('redirects');
    expect(redirectTarget.requests).toEqual([]);
  });

  test.each(Object.keys(FAKE_SOURCE_HOSTS))('%s: a diff becomes a branch and a pull request', async (source) => {
    const remote = await host.createRepository({ 'a.js': 'old\r\n' }, source);
    const access = createAccess(remote);
    const diff = '--- a/a.js\n+++ b/a.js\n@@ -1 +1 @@\n-old\r\n+new\r\n';
    await pushPatch(createGitRemote(access), { onto: 'main', branch: 'fix', diff, message: 'Fix' });
    expect(await remote.git('show', 'fix:a.js')).toBe('new');
    expect(await remote.git('rev-parse', 'fix^')).toBe(remote.first);
    await expect(
      pushPatch(createGitRemote(access), { onto: 'fix', branch: 'again', diff, message: 'Fix' }),
    ).rejects.toThrow('no longer applies');

    const pullRequest = await createHostClient(access).openPullRequest({
      branch: 'fix',
      targetBranch: 'main',
      title: 'Fix',
      body: 'Why',
    });
    expect(pullRequest).toEqual({ number: 1, url: expect.stringContaining(remote.url) });
    expect(remote.pulls).toEqual([{ branch: 'fix', base: 'main', title: 'Fix', body: 'Why' }]);
  });

  test('a directory yields its uncommitted files, and neither ignored ones nor links', async () => {
    const { directory } = await host.createRepository({ '.gitignore': '.env', '.env': 'SECRET=1' });
    await writeFile(join(directory, 'new.js'), '1');
    await symlink(join(directory, '.env'), join(directory, 'link'));
    expect(await readAllFiles(await openSourceDirectory(directory))).toEqual({ '.gitignore': '.env', 'new.js': '1' });
    await expect(openSourceDirectory(join(directory, 'none'))).rejects.toThrow('cannot be read');
  });
});

describe('hosts', () =>
  defineHostApiTests({ createRepository: (...args) => host.createRepository(...args) }, createAccess));

describe('zips', () => {
  const createZipWithRawName = async (from: string, to: string) =>
    Buffer.from((await createZip({ [from]: 'x' })).toString('latin1').replaceAll(from, to), 'latin1');

  test('files are read, and symbolic links and archiver metadata are skipped', async () => {
    const link = ['/etc/hostname', { mode: 0o120777 }];
    const zip = await createZip({
      'src/ü.js': '1',
      link,
      '__MACOSX/._a': '',
      '.git/config': '',
      'node_modules/a/b.js': '',
    });
    expect(await readAllFiles(await openZip(zip))).toEqual({ 'src/ü.js': '1' });
    expect(await readAllFiles(await openZip(await createZipWithRawName('src/a.js', 'src\\a.js')))).toEqual({
      'src/a.js': 'x',
    });
  });

  test('a UTF-8 name is read without the UTF-8 flag, as macOS writes it, and a CP437 name still is', async () => {
    for (const rawName of ['caf\xc3\xa9.js', 'caf\x82.js']) {
      const zip = await createZipWithRawName('n'.repeat(rawName.length), rawName);
      zip[zip.indexOf('PK\x01\x02') + 9] &= ~0x08;
      expect(await readAllFiles(await openZip(zip))).toEqual({ 'café.js': 'x' });
    }
  });

  test("a host's download loses its root directory, and no other zip does", async () => {
    const { git, directory } = await host.createRepository({ 'src/a.js': '1' });
    for (const prefix of ['shop-main/', '']) {
      await git('archive', `--prefix=${prefix}`, '--output=out.zip', 'HEAD');
      expect(await readAllFiles(await openZip(await readFile(join(directory, 'out.zip'))))).toEqual({
        'src/a.js': '1',
      });
    }
  });

  test('path traversal, a zip bomb and an empty zip are rejected with their cause', async () => {
    await expect(openZip(await createZipWithRawName('aa/evil', '../evil'))).rejects.toThrow('invalid relative path');
    await expect(openZip(await createZipWithRawName('aetc/x', '/etc/x'))).rejects.toThrow('absolute path');
    await expect(openZip(await createZip({ zeros: Buffer.alloc(20 * 2 ** 20) }))).rejects.toThrow('200 times');
    await expect(openZip(await createZip({}))).rejects.toThrow('no files');
  });

  test('a damaged zip gives its true contents or a clear error', async () => {
    const text = 'const answer = 42;\n'.repeat(20);
    const zip = await createZip({ 'a.js': text });
    const property = fc.asyncProperty(
      fc.nat(zip.length - 1),
      fc.integer({ min: 1, max: 255 }),
      async (offset, mask) => {
        const damaged = Buffer.from(zip);
        damaged[offset] ^= mask;
        const outcome = await openZip(damaged)
          .then(readAllFiles)
          .then(Object.values, (error) => error.name);
        expect([[text], 'SourceFailure']).toContainEqual(outcome);
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });
});
