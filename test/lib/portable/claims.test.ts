import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listClaimantPids, withFileLock } from '../../../lib/portable/claims.js';
import { useTempResources } from '../../support/temp-resources.ts';

const tempDirectories = useTempResources();
const module = new URL('../../../lib/portable/claims.js', import.meta.url);
const runScript = (cwd, code) =>
  tempDirectories.start('node', ['-e', `import { withFileLock } from '${module}'; ${code}`], { cwd });

test('processes and calls that race for the lock lose no update', async () => {
  const directory = tempDirectories.createDirectory();
  writeFileSync(join(directory, 'count'), '0');
  const addTen = `
    import { readFile, writeFile } from 'node:fs/promises';
    const add = async () => writeFile('count', String(Number(await readFile('count', 'utf8')) + 1));
    await Promise.all(Array.from({ length: 10 }, () => withFileLock('lock', add)));`;
  await Promise.all([1, 2, 3, 4].map(() => runScript(directory, addTen).ended));
  expect(readFileSync(join(directory, 'count'), 'utf8')).toBe('40');
});

test('the lock of a killed process is free at once', async () => {
  const directory = tempDirectories.createDirectory();
  const holder = runScript(
    directory,
    `withFileLock('lock', () => new Promise(() => { console.log(1); process.stdin.resume(); }))`,
  );
  await holder.readFirstLine();
  expect(listClaimantPids(join(directory, 'lock'))).toEqual([holder.child.pid]);
  holder.child.kill('SIGKILL');
  expect(await withFileLock(join(directory, 'lock'), async () => 'mine')).toBe('mine');
});
