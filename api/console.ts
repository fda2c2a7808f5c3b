import { randomBytes } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { Router } from 'express';
import { getPackageRoot } from '../lib/paths.ts';

const PAGE_PATHS = ['/', '/w/*page', '/setup', '/invite', '/reset', '/sign-in', '/consent'];

const buildContentSecurityPolicy = (nonce: string) =>
  `default-src 'none'; script-src 'self'; style-src 'self' 'nonce-${nonce}'; img-src 'self' data:; font-src 'self'; ` +
  `connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'`;

async function loadConsoleFiles(): Promise<Map<string, Buffer>> {
  const directory = import.meta.url.endsWith('.ts')
    ? await (await import('./console-build.ts')).getCachedConsoleDirectory()
    : join(getPackageRoot(), 'dist', 'console');
  const names = await readdir(directory);
  return new Map(await Promise.all(names.map(async (name) => [name, await readFile(join(directory, name))] as const)));
}

/** Serves the console from memory. The bundle is built and loaded on the first request. */
export function createConsoleAssetRouter(): Router {
  let filesPromise: Promise<Map<string, Buffer>> | undefined;
  function getFiles() {
    filesPromise ??= loadConsoleFiles().catch((error) => {
      filesPromise = undefined;
      throw error;
    });
    return filesPromise;
  }

  const router = Router();
  router.get(PAGE_PATHS, async (_request, response) => {
    const nonce = randomBytes(16).toString('base64');
    const indexHtml = String((await getFiles()).get('index.html')).replace('STYLE_NONCE', nonce);
    response
      .set({ 'content-security-policy': buildContentSecurityPolicy(nonce), 'cache-control': 'no-store' })
      .send(indexHtml);
  });
  router.get('/assets/:name', async (request, response, next) => {
    const { name } = request.params;
    const filesByName = await getFiles();
    if (name === 'index.html' || !filesByName.has(name)) return next();
    const encoding = ['br', 'gzip'].find(
      (candidate) => request.acceptsEncodings(candidate) && filesByName.has(`${name}.${candidate}`),
    );
    if (encoding) response.set('content-encoding', encoding);
    response.vary('accept-encoding').set('cache-control', 'public, max-age=31536000, immutable');
    response.type(extname(name)).send(filesByName.get(encoding ? `${name}.${encoding}` : name));
  });
  return router;
}
