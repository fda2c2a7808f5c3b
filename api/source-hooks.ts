import { promisify } from 'node:util';
import express, { Router } from 'express';
import { ZodError } from 'zod';
import { Uuid } from '../contracts/common.ts';
import { SOURCE_HOSTS } from '../contracts/repository.ts';
import { handleHostEvent } from '../core/automation/ci/hooks.ts';
import { Repository } from '../core/inventory/repositories/model.ts';
import type { Core } from '../core/platform/core.ts';
import { ClientError, createBadRequestError } from '../core/platform/errors.ts';
import type { HostProvider, HostWebhook } from '../integrations/hosts/host.ts';
import { HOST_PROVIDERS } from '../integrations/hosts/index.ts';
import { parseWebhookBody } from '../integrations/json-api.ts';
import { formatZodError } from '../lib/errors.ts';
import { createCommitLookup } from './source-hosts.ts';

/** The maximum payload size of GitHub and GitLab. */
const MAX_WEBHOOK_BYTES = 25 * 1024 * 1024;

function parseWebhookEvents(provider: HostProvider, webhook: HostWebhook) {
  const payload = parseWebhookBody(webhook.body);
  if (payload === undefined)
    throw createBadRequestError('The webhook body is not JSON; set its content type to application/json');
  try {
    return provider.parseEvents(webhook, payload);
  } catch (error) {
    if (!(error instanceof ZodError)) throw error;
    throw createBadRequestError(`The webhook body does not match the expected schema: ${formatZodError(error)}`);
  }
}

/**
 * Receives push and pull-request webhooks at /webhooks/PROVIDER/ID. Any other path falls through to the next router.
 */
export function createSourceWebhookRouter(core: Core): Router {
  const readBody = promisify(express.raw({ type: () => true, limit: MAX_WEBHOOK_BYTES, inflate: false }));
  return Router().post('/:provider/:id', async (request, response, next) => {
    const id = Uuid.safeParse(request.params.id).data;
    const repository = id && (await Repository.query(core.db).findById(id));
    if (
      !repository ||
      repository.source === 'Zip' ||
      SOURCE_HOSTS[repository.source].webhookSlug !== request.params.provider
    ) {
      return next();
    }
    await readBody(request, response);
    const provider = HOST_PROVIDERS[repository.source];
    const webhook: HostWebhook = { header: (name) => request.get(name), body: request.body ?? Buffer.alloc(0) };
    if (!provider.isAuthentic(webhook, repository.decryptSecrets(core.vault).hookSecret)) {
      throw new ClientError(401, 'The webhook signature or secret is invalid');
    }
    const results = [];
    for (const event of parseWebhookEvents(provider, webhook))
      results.push(await handleHostEvent(core, repository, event, createCommitLookup(core)));
    const launchedRun = results.find((result) => 'scanId' in result);
    response
      .status(launchedRun ? 202 : 200)
      .json(launchedRun ?? results[0] ?? { ignored: 'This kind of event starts no run' });
  });
}
