import { setTimeout as sleep } from 'node:timers/promises';
import { Secret, TOTP, URI } from 'otpauth';
import type { Credential } from '../../contracts/credentials.ts';
import { isHtmlResponse, type ParsedPage, parseHtmlPage } from '../../http/html-parser.ts';
import type { HttpRequest, HttpResponse } from '../client/client.ts';
import type { HttpSession } from './session.ts';
import { getRedirectUrl } from './sign-in-detection.ts';

const MAX_REDIRECTS = 12;

export type PasswordCredential = Extract<Credential, { type: 'password' }>;

/** The sign-in was rejected. It is not retried, because that could lock the account. */
export class SignInFailedError extends Error {}

/** No page or route takes a password, so none was sent. */
export class SignInNotFoundError extends SignInFailedError {}

/** One attempt to sign in a role, with a new session. */
export interface SignInAttempt {
  credential: PasswordCredential;
  session: HttpSession;
  send(request: HttpRequest): Promise<HttpResponse>;
  /** The page that the sign-in led to. */
  landingUrl?: string;
  /** How many one-time codes it has sent. */
  codesSent: number;
}

export interface NavigationResult {
  response: HttpResponse;
  page?: ParsedPage;
  redirected: boolean;
}

/** Sends `initialRequest` and follows HTTP redirects and meta refreshes, as a browser would. */
export async function followRedirects(
  send: SignInAttempt['send'],
  initialRequest: HttpRequest,
): Promise<NavigationResult> {
  let request = initialRequest;
  for (let hop = 0; ; hop++) {
    const response = await send(request);
    const page = isHtmlResponse(response) ? parseHtmlPage(response.text, response.url, response.charset) : undefined;
    const url = (getRedirectUrl(response) ?? (page?.forms.length ? undefined : page?.refresh))?.replace(/#.*/, '');
    if (!url || hop === MAX_REDIRECTS) return { response, page, redirected: hop > 0 };
    request = response.status === 307 || response.status === 308 ? { ...request, url } : { method: 'GET', url };
  }
}

function createTotpGenerator({ totpSecret }: PasswordCredential) {
  if (!totpSecret)
    throw new SignInFailedError('the application asks for a one-time code, and the role has no totpSecret');
  try {
    if (totpSecret.startsWith('otpauth:')) return URI.parse(totpSecret) as TOTP;
    return new TOTP({ secret: Secret.fromBase32(totpSecret.replace(/[\s-]/g, '')) });
  } catch {
    throw new SignInFailedError('totpSecret is neither Base32 nor an otpauth:// URI');
  }
}

/**
 * Waits for the next TOTP period. A code is valid only once, so a rejected one may have been used by the previous
 * sign-in.
 */
export const waitForNextCode = (credential: PasswordCredential) =>
  sleep(createTotpGenerator(credential).remaining() + 50);

export async function generateOneTimeCode(attempt: SignInAttempt) {
  const generator = createTotpGenerator(attempt.credential);
  if (attempt.codesSent++ > 0) await waitForNextCode(attempt.credential);
  return generator.generate();
}

/** Shortens a URL for use in messages, because its query may contain a token. */
export const stripQueryAndFragment = (url: string) => url.replace(/[?#].*/, '');
