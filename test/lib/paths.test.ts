import { cpSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { getPackageRoot } from '../../lib/paths.ts';
import { useTempResources } from '../support/temp-resources.ts';

const tempDirectories = useTempResources();

/**
 * Returns the cache, data and package root directories, as built code under dist/ resolves them for `uid` and `env`.
 */
async function getDirectories(uid, env) {
  const root = tempDirectories.createDirectory();
  cpSync(join(getPackageRoot(), 'lib/portable'), join(root, 'dist/lib/portable'), { recursive: true });
  writeFileSync(join(root, 'package.json'), '{"type":"module"}');
  const code = `
    import { getCacheDirectory, getDefaultDataDirectory, getPackageRoot } from './dist/lib/portable/directories.js';
    process.getuid = () => ${uid};
    console.log(JSON.stringify([getCacheDirectory(), getDefaultDataDirectory(), getPackageRoot()]).replaceAll(process.cwd(), 'ROOT'));`;
  return tempDirectories
    .start(process.execPath, ['-e', code], { cwd: root, env: { HOME: '/home/u', ...env } })
    .readFirstLine();
}

test('a checkout is its own package root', () => {
  expect(getPackageRoot()).toBe(resolve(import.meta.dirname, '../..'));
});

test.each([
  [1000, {}, ['/home/u/.cache/assay', '/home/u/.local/share/assay', 'ROOT']],
  [1000, { XDG_CACHE_HOME: '/c', XDG_DATA_HOME: '/d' }, ['/c/assay', '/d/assay', 'ROOT']],
  [0, { XDG_CACHE_HOME: '/root/c' }, ['/var/cache/assay', '/home/u/.local/share/assay', 'ROOT']],
  [0, { SERVICE_CACHE_DIR: 'cache' }, ['ROOT/cache', '/home/u/.local/share/assay', 'ROOT']],
])('user %d with %j', async (uid, env, expected) => {
  expect(await getDirectories(uid, env)).toEqual(expected);
});
