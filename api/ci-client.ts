import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Router } from 'express';
import { getPackageRoot } from '../lib/paths.ts';

/** Serves the bundled CI client. It holds no data, so the route needs no API key. */
export function createCiClientRouter(): Router {
  return Router().get('/ci/client.mjs', async (_request, response) => {
    const source = await readFile(join(getPackageRoot(), 'bin/ci-client.mjs'));
    response.set('cache-control', 'no-cache').type('js').send(source);
  });
}
