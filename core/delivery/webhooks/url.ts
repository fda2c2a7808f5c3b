import { isIP } from 'node:net';
import { isLocalhost, stripIpv6Brackets } from '../../../net/dns.ts';
import { type AddressGuardOptions, HttpRequestError, resolveAllowedAddresses } from '../../../net/guard.ts';
import type { Core } from '../../platform/core.ts';
import { createBadRequestError } from '../../platform/errors.ts';

const MAX_URL_LENGTH = 2000;

/** Parses and normalizes a receiver's URL. Throws if it violates a rule that needs no DNS lookup. */
export function parseReceiverUrl(text: string): URL {
  const url = URL.parse(text);
  if (!url) throw createBadRequestError('url must be an absolute URL, such as https://hooks.example.com/assay');
  if (url.protocol !== 'https:') throw createBadRequestError('url must use HTTPS');
  if (url.username || url.password) throw createBadRequestError('url must not hold credentials');
  if (isIP(stripIpv6Brackets(url.hostname)))
    throw createBadRequestError('url must have a hostname, not an IP address literal');
  if (isLocalhost(url.hostname)) throw createBadRequestError('url must not point at localhost');
  if (url.port === '0') throw createBadRequestError('url must not use port 0');
  url.hash = '';
  if (url.href.length > MAX_URL_LENGTH) throw createBadRequestError(`url must be at most ${MAX_URL_LENGTH} characters`);
  return url;
}

export const getReceiverGuardOptions = ({ resolver, config }: Core): AddressGuardOptions => ({
  resolver,
  allowedCidrs: config.webhookAllowedCidrs,
  servicePorts: config.ownPorts,
  proxyUrl: config.outboundProxyUrl,
});

/** Applies every URL rule, with a fresh DNS lookup, and returns the normalized URL. */
export async function validateReceiverUrl(text: string, guard: AddressGuardOptions): Promise<string> {
  const url = parseReceiverUrl(text);
  try {
    await resolveAllowedAddresses(url.hostname, Number(url.port || 443), guard);
    return url.href;
  } catch (error) {
    throw error instanceof HttpRequestError
      ? createBadRequestError(`url must resolve to public addresses only: ${error.message}`)
      : error;
  }
}
