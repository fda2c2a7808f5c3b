import type { EndpointSpec } from '../../contracts/surface.ts';
import { isHtmlResponse, type ParsedPage, parseHtmlPage } from '../../http/html-parser.ts';
import { getRedirectUrl } from '../auth/sign-in-detection.ts';
import { type HttpResponse, RequestNotSentError, type SendOptions, type TargetClient } from '../client/client.ts';

const MAX_REDIRECTS = 3;

export interface ResourceContext {
  client: TargetClient;
  getSurface(): EndpointSpec[];
}

export const parseResponsePage = (response: HttpResponse | undefined): ParsedPage | undefined =>
  response?.status === 200 && isHtmlResponse(response)
    ? parseHtmlPage(response.text, response.url, response.charset)
    : undefined;

/** Returns undefined if the policy denies the request. Other failures are thrown. */
export function ignoreDenial(error: unknown): undefined {
  if (error instanceof RequestNotSentError && !error.incomplete) return undefined;
  throw error;
}

/** Sends a GET and follows its redirects. Returns undefined if the policy denies one of the requests. */
export async function fetchPage(
  client: TargetClient,
  url: string,
  options: SendOptions,
): Promise<HttpResponse | undefined> {
  let response: HttpResponse | undefined;
  let nextUrl: string | undefined = url;
  for (let count = 0; nextUrl && count <= MAX_REDIRECTS && client.getScope(nextUrl) === 'verified'; count++) {
    response = await client.send({ method: 'GET', url: nextUrl.replace(/#.*/s, '') }, options).catch(ignoreDenial);
    nextUrl = response && getRedirectUrl(response);
  }
  return response;
}
