import type { HttpResponse } from '../client/client.ts';
import { getRedirectPath } from './response-signature.ts';
import { mentionsMaintenance } from './waf.ts';

/** Returns a key for a response that a site-wide fault could have produced, or undefined for a normal one. */
export function getSuspicionKey(response: HttpResponse, previous: HttpResponse | undefined): string | undefined {
  const { status, text, url } = response;
  if (status >= 300) return `${status} ${getRedirectPath(response)}`;
  if (status === 200 && text === '') return 'empty';
  if (mentionsMaintenance(response)) return 'maintenance';
  const isRepeated = text === previous?.text && new URL(url).pathname !== new URL(previous.url).pathname;
  return isRepeated ? `catch-all ${text.length}` : undefined;
}
