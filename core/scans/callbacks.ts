import { randomBytes, timingSafeEqual } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import type { CallbackResults } from '../../contracts/engine.ts';
import { getErrorMessage } from '../../lib/errors.ts';
import { classifyAddress } from '../../net/address.ts';
import { createHttpClient, splitUrl } from '../../net/client.ts';
import type { Core } from '../platform/core.ts';

/** Long enough for a request that the application sends from a background job without delay. */
const CALLBACK_TIMEOUT_MS = 2000;
const POLL_INTERVAL_MS = 200;

/** Appends a signature to `id`, so that requests with forged tokens store nothing. */
const signToken = ({ vault }: Core, id: string) => id + vault.sign(`callback ${id}`).slice(0, 16);

const extractToken = (url: string) => url.slice(-32);

/** Returns a new, unique URL on the operator's callback listener. */
export function createCallbackUrl(core: Core): string {
  if (!core.config.callbackUrl) throw new Error('No callback listener is configured');
  return `${core.config.callbackUrl}/callback/${signToken(core, randomBytes(8).toString('hex'))}`;
}

/** Records that a callback URL was requested. Returns false if `token` has no valid signature. */
export async function recordCallback(core: Core, token: string): Promise<boolean> {
  if (!/^[\da-f]{32}$/.test(token)) return false;
  if (!timingSafeEqual(Buffer.from(token), Buffer.from(signToken(core, token.slice(0, 16))))) return false;
  await core.db.raw(
    `with old as (delete from callbacks where heard_at < now() - interval '1 hour')
     insert into callbacks (token) values (?) on conflict do nothing`,
    [token],
  );
  return true;
}

async function filterCalledUrls({ db }: Core, urls: string[]): Promise<string[]> {
  const tokens = await db('callbacks').whereIn('token', urls.map(extractToken)).pluck('token');
  return urls.filter((url) => tokens.includes(extractToken(url)));
}

/**
 * Sends a request to the listener and throws unless it is recorded: a missing callback is evidence only if the listener
 * works.
 */
async function testListener(core: Core): Promise<void> {
  // The operator configured this URL, so no IP allow-list applies.
  const client = createHttpClient({ resolver: core.resolver, allowedCidrs: ['0.0.0.0/0', '::/0'], servicePorts: [] });
  const url = createCallbackUrl(core);
  const { status } = await client
    .request({ method: 'GET', url, timeoutMs: 10_000, maxBodyBytes: 1024 })
    .finally(client.close);
  if ((await filterCalledUrls(core, [url])).length === 0)
    throw new Error(`it responded with ${status} and recorded nothing`);
}

/** Returns which of `urls` were requested, waiting up to `CALLBACK_TIMEOUT_MS` for the first. */
export async function waitForCallbacks(core: Core, urls: string[]): Promise<CallbackResults> {
  const deadline = Date.now() + CALLBACK_TIMEOUT_MS;
  let calledUrls = await filterCalledUrls(core, urls);
  while (calledUrls.length === 0 && Date.now() < deadline)
    calledUrls = await delay(POLL_INTERVAL_MS).then(() => filterCalledUrls(core, urls));
  const toListenerFailure = (error: unknown) => ({
    problem: `The callback listener at ${core.config.callbackUrl} does not work: ${getErrorMessage(error)}`,
  });
  if (calledUrls.length === 0)
    return testListener(core).then(() => ({ calledUrls, internal: false }), toListenerFailure);
  return core.resolver
    .addresses(splitUrl(core.config.callbackUrl ?? '').hostname)
    .then(
      (addresses) => ({ calledUrls, internal: addresses.some((address) => classifyAddress(address) !== 'public') }),
      toListenerFailure,
    );
}
