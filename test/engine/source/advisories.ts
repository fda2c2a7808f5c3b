import { fromBufferPromise } from 'yauzl';
import { filterAdvisories } from '../../../engine/source/advisory-archive.ts';
import { createZip } from '../../support/zip.ts';
import { loadSourceFiles } from './analyse.ts';

const createAdvisory = (name, ecosystem = 'PyPI') =>
  JSON.stringify({
    id: `TEST-${name}`,
    modified: '2030-01-01T00:00:00Z',
    affected: [{ package: { ecosystem, name }, versions: ['1.0.0'] }],
  });

async function checkDependencies(files, ecosystem, archive: Buffer) {
  const source = await loadSourceFiles(files);
  await source.addAdvisories({ ecosystem, chunk: archive.toString('base64') });
  return source.analyseSource({ fixes: false });
}

test('osv-scanner is given only the advisories of the locked packages', async () => {
  const archive = await createZip({
    'a.json': createAdvisory('Text_Padder'),
    'b.json': createAdvisory('text-padder-extra'),
    'c.json': [createAdvisory('stored'), { compress: false }],
    'withdrawn.json': '{"id":"TEST-1"}',
  });
  const filtered = await fromBufferPromise(await filterAdvisories(archive, ['text.padder', 'stored']));
  expect((await Array.fromAsync(filtered.eachEntry())).map(({ fileName }) => fileName)).toEqual(['a.json', 'c.json']);
});

const LOCKFILE = JSON.stringify({
  lockfileVersion: 3,
  packages: { 'node_modules/@acme/padder': { version: '1.0.0' } },
});

test('a lockfile that cannot be read is a gap, and the others are checked', async () => {
  const archive = await createZip({ 'a.json': createAdvisory('@acme/padder', 'npm') });
  const files = { 'a/package-lock.json': '{', 'b/package-lock.json': LOCKFILE };
  expect(await checkDependencies(files, 'npm', archive)).toMatchObject({
    findings: [{ symbol: '@acme/padder', place: { file: 'b/package-lock.json' } }],
    unfinished: ['a/package-lock.json'],
  });
});

test('a damaged archive is a gap, and not a clean result', async () => {
  const archive = await createZip({ 'a.json': '{"affected": [' });
  expect(await checkDependencies({ 'package-lock.json': LOCKFILE }, 'npm', archive)).toMatchObject({
    notTested: [{ item: 'package-lock.json', reason: expect.stringContaining('the npm advisories cannot be read') }],
    unfinished: ['package-lock.json'],
  });
});
