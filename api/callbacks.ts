import { Router } from 'express';
import type { Core } from '../core/platform/core.ts';
import { recordCallback } from '../core/scans/callbacks.ts';

/**
 * Records out-of-band callbacks from targets. The response body is empty, so the target's parser has nothing to act on.
 */
export function createCallbackRouter(core: Core): Router {
  // The target may append a path or a file extension to the callback URL.
  return Router().all('/callback/*rest', async ({ path }, response, next) => {
    const token = path.slice('/callback/'.length).slice(0, 32);
    if (core.config.callbackUrl && (await recordCallback(core, token))) response.type('text').end();
    else next();
  });
}
