import type { Request, Response } from 'express';
import { getCookie } from './locations.ts';

/** How a page hands a CSRF token to its script, and where the script sends it. */
export interface TokenKind {
  id: string;
  /** Returns the markup that holds `token`, or sets it on the response. */
  issue(token: string, response: Response): string;
  /** The browser expression that reads the token. */
  expression: string;
  /** Sent in this header, or else as the query parameter `csrf_token`. */
  header?: string;
  /** Whether the token must also equal this cookie. */
  cookie?: string;
}

export const TOKEN_KINDS: TokenKind[] = [
  { id: 'none', issue: () => '', expression: '""' },
  {
    id: 'field',
    issue: (token) => `<input type="hidden" name="csrf_token" value="${token}">`,
    expression: `document.querySelector('[name=csrf_token]').value`,
  },
  {
    id: 'meta tag',
    issue: (token) => `<meta name="csrf-token" content="${token}">`,
    expression: `document.querySelector('meta').content`,
    header: 'X-CSRF-Token',
  },
  {
    id: 'cookie',
    issue: (token, response) => response.cookie('XSRF-TOKEN', token) && '',
    expression: 'decodeURIComponent(/XSRF-TOKEN=([^;]*)/.exec(document.cookie)[1])',
    header: 'X-XSRF-TOKEN',
    cookie: 'XSRF-TOKEN',
  },
  {
    id: 'response header',
    issue: (token, response) => response.set('x-csrf-token', token) && '',
    expression: `(await fetch(location.href)).headers.get('x-csrf-token')`,
    header: 'X-CSRF-Token',
  },
  {
    id: 'inline script',
    issue: (token) =>
      `<script>var apiSettings = ${JSON.stringify({ root: '/', nonce: token }).replaceAll('/', '\\/')};</script>`,
    expression: 'apiSettings.nonce',
    header: 'X-WP-Nonce',
  },
];

/** Returns the token that the request sends, or undefined if it differs from its cookie. */
export function readToken({ header, cookie }: TokenKind, request: Request): string | undefined {
  const token = header ? request.get(header) : String(request.query.csrf_token);
  return cookie && getCookie(request, cookie) !== token ? undefined : token;
}
