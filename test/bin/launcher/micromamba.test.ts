import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import { fetchMicromamba, getPinnedRelease } from '../../../bin/launcher/micromamba.js';
import { useTempResources } from '../../support/temp-resources.ts';

const tempResources = useTempResources();
const PROGRAM = '#!/bin/sh\necho fetched';
const sha256 = createHash('sha256').update(PROGRAM).digest('hex');

/** Like GitHub, it redirects a release URL to the file. */
async function startReleaseServer() {
  const server = createServer(({ url }, response) => {
    if (url === '/release') response.writeHead(302, { location: '/file' }).end();
    else if (url === '/gone') response.writeHead(404).end();
    else response.end(url === '/file' ? PROGRAM : `${PROGRAM}; echo altered`);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  tempResources.onCleanup(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

test('a download with the pinned digest is runnable, and is not fetched twice', async () => {
  const [origin, directory] = [await startReleaseServer(), tempResources.createDirectory()];
  const program = await fetchMicromamba({ url: `${origin}/release`, sha256 }, directory);
  expect(execFileSync(program, { encoding: 'utf8' })).toBe('fetched\n');
  expect(await fetchMicromamba({ url: `${origin}/gone`, sha256 }, directory)).toBe(program);
});

test.each([
  ['/altered', /not the expected.*on PATH/],
  ['/gone', /HTTP 404.*on PATH/],
])('a download of %s leaves nothing and names the fix', async (path, message) => {
  const directory = tempResources.createDirectory();
  await expect(fetchMicromamba({ url: `${await startReleaseServer()}${path}`, sha256 }, directory)).rejects.toThrow(
    message,
  );
  expect(readdirSync(directory)).toEqual([]);
});

test('each machine gets its own build, and Windows a pointer to WSL', () => {
  expect(getPinnedRelease('linux-arm64').url).toMatch(/^https:\/\/github.com\/mamba-org\/.*-linux-aarch64$/);
  expect(() => getPinnedRelease('win32-x64')).toThrow('WSL');
});
