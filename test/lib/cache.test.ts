import { globSync, mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { markCacheEntryUsed, pruneBuilds, publishCacheDirectory } from '../../lib/cache.ts';
import { useTempResources } from '../support/temp-resources.ts';

const tempDirectories = useTempResources();
const createHash = (digit: string) => digit.repeat(24);

test('builds that nothing has used are pruned; used ones, programs and unrelated files stay', async () => {
  const cache = tempDirectories.createDirectory();
  const unused = [
    `console-${createHash('a')}`,
    `sandbox/engine-${createHash('a')}`,
    `sandbox/engine-${createHash('b')}.Dr4ft0`,
    'sandbox/playwright-core-1.2.3',
    `workflows/${createHash('a')}.js`,
  ];
  const used = [`console-${createHash('c')}`, `sandbox/engine-${createHash('c')}`];
  const others = ['console-notes', 'env-83ee25df48e6', 'sandbox/mine', `photos-${createHash('a')}`];
  for (const name of [...unused, ...used, ...others]) {
    mkdirSync(join(cache, name), { recursive: true });
    writeFileSync(join(cache, name, 'file'), '');
    utimesSync(join(cache, name), 0, 0);
  }
  await publishCacheDirectory(join(cache, used[0]), () => Promise.reject(new Error('It was built again')));
  expect([markCacheEntryUsed(join(cache, used[1])), markCacheEntryUsed(join(cache, 'missing'))]).toEqual([true, false]);

  const yesterday = new Date(Date.now() - 86_400_000);
  await Promise.all([pruneBuilds(cache, yesterday), pruneBuilds(cache, yesterday)]);
  expect(globSync('**/file', { cwd: cache }).sort()).toEqual([...used, ...others].map((name) => `${name}/file`).sort());
});
