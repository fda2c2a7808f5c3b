import { parse } from 'tldts';
import { createBadRequestError } from '../../platform/errors.ts';

const HOST_NAME = /^(?:[a-z0-9_](?:[a-z0-9_-]{0,61}[a-z0-9])?\.)+[a-z0-9-]{2,63}$/;

export const isWildcardOrigin = (origin: string) => origin.includes('://*.');

/** Parses a URL typed by a user. Without a scheme, https is assumed. */
export function parseTargetUrl(text: string): URL {
  const url = URL.parse(/^[a-z][a-z0-9+.-]*:\/\//i.test(text) ? text : `https://${text}`);
  if (!url) throw createBadRequestError(`"${text}" is not a URL; give one such as https://app.example.com`);
  if (!/^https?:$/.test(url.protocol)) throw createBadRequestError('The URL must start with https:// or http://');
  if (url.username || url.password)
    throw createBadRequestError('The URL must not hold a user name or password; use credentials');
  url.hostname = url.hostname.replace(/\.$/, '');
  return url;
}

/** Returns the origin of `text`, or throws a 400 error that says why a workspace cannot claim it. */
export function parseClaimableOrigin(text: string): string {
  const url = parseTargetUrl(text);
  if (url.pathname !== '/' || url.search || url.hash)
    throw createBadRequestError(`url must be an origin, such as ${url.origin}`);
  const host = url.hostname.replace(/^\*\./, '');
  const { isIp, domain } = parse(host, { allowPrivateDomains: true });
  if (isIp) throw createBadRequestError('An IP address cannot be verified by DNS; give a host name');
  if (/(^|\.)localhost$/.test(host))
    throw createBadRequestError('localhost cannot be verified by DNS; test it with `assay scan`');
  if (!domain) throw createBadRequestError(`${host} is a public suffix or not a full host name, so nobody can own it`);
  if (!HOST_NAME.test(host) || host.length > 246)
    throw createBadRequestError(`${url.hostname} is not a valid host name`);
  return url.origin;
}

/** For a wildcard origin, the record is on the host name without the leading `*.`. */
export function getTxtRecordName(origin: string): string {
  const host = new URL(origin).hostname.replace(/^\*\./, '');
  return `_assay.${host.startsWith('[') ? 'localhost' : host}`;
}
