import { promisify } from 'node:util';
import express, { Router } from 'express';
import { z } from 'zod';
import { Uuid } from '../contracts/common.ts';
import { TrackerProvider } from '../contracts/rest/trackers.ts';
import { findTrackerForHook, handleTrackerHook } from '../core/delivery/trackers/trackers.ts';
import type { Core } from '../core/platform/core.ts';
import { ClientError } from '../core/platform/errors.ts';
import {
  getTrackerSignatureHeader,
  hasValidTrackerSignature,
  parseWebhookTicketId,
} from '../integrations/trackers/hooks.ts';

const WebhookParams = z.object({ provider: TrackerProvider, id: Uuid });
const MAX_WEBHOOK_BYTES = 5 * 1024 * 1024;

/** An id that matches no tracker falls through to the next router, because source hosts share this path pattern. */
export function createTrackerWebhookRouter(core: Core): Router {
  const readBody = promisify(express.raw({ type: () => true, limit: MAX_WEBHOOK_BYTES }));
  return Router().post('/webhooks/:provider/:id', async (request, response, next) => {
    const params = WebhookParams.safeParse(request.params).data;
    const tracker = params && (await findTrackerForHook(core.db, params.provider, params.id));
    if (!tracker) return next();

    await readBody(request, response);
    const [{ provider }, body] = [tracker, request.body ?? Buffer.alloc(0)];
    const headerName = getTrackerSignatureHeader(provider);
    if (!hasValidTrackerSignature(provider, tracker.decryptSecrets(core).hookSecret, body, request.get(headerName)))
      throw new ClientError(401, `${headerName} does not match this tracker's webhook secret`);
    await handleTrackerHook(core, tracker, parseWebhookTicketId(provider, body));
    response.json({ success: true });
  });
}
