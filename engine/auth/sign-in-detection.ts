import {
  type FormField,
  type HtmlForm,
  isHtmlResponse,
  type ParsedPage,
  parseHtmlPage,
} from '../../http/html-parser.ts';
import type { HttpRequest, HttpResponse } from '../client/client.ts';

export const SIGN_IN_WORDS = /log[-_ ]?[io]n|sign[-_ ]?[io]n|anmeld|connexion|iniciar sesi|inloggen|accedi/i;
export const SIGN_OUT_WORDS = /log[-_ ]?(out|off)|sign[-_ ]?(out|off)|abmelden|d[ée]connexion|cerrar sesi/i;
export const SIGN_UP_WORDS = /regist|sign[-_ ]?up|join|create[-_ ]?(an )?account|reset|forgot|change|recover/i;
export const OTP_FIELD_NAME = /otp|2fa|mfa|two.?factor|one.?time|authenticator|^(verification|auth|security)?.?code$/i;
const SIGN_IN_PATH =
  /(^|[/_.=-])(log[-_]?[io]n|sign[-_]?[io]n|sso|auth|authenticate|authorize|sessions?\/new)(\.\w+)?\/?($|&)/i;
const REJECTION_MESSAGE =
  /\b(invalid|incorrect|wrong|bad|unknown|failed)\b[^.<]{0,40}\b(password|credentials?|user ?name|user|e-?mail|log ?in|sign.?in|code)\b|\b(password|credentials?|user ?name|log ?in|sign.?in|authentication|account|code)\b[^.<]{0,50}\b(invalid|incorrect|wrong|failed|locked|disabled|not (correct|valid|match|exist|found|recogni[sz]ed))/i;
const UNAUTHENTICATED_MESSAGE =
  /unauthenticated|not (authenticated|logged in|signed in)|credentials were not provided|(authentication|login) required|must be (logged|signed) in|(session|jwt|access token) (has |is )?expired/i;
/** A public page may have a sign-in box beside its content; a sign-in page has little else. */
const MAX_SIGN_IN_TEXT_LENGTH = 300;

export const isRedirect = (response: HttpResponse) =>
  response.status >= 300 && response.status < 400 && !!response.header('location');

export const getRedirectUrl = (response: HttpResponse) =>
  isRedirect(response) ? URL.parse(response.header('location') ?? '', response.url)?.href : undefined;

/** Whether the URL is that of a sign-in page, by its path or by a query as in `index.php?page=login`. */
export function isSignInUrl(url: string) {
  const { pathname = '', search = '' } = URL.parse(url) ?? {};
  return SIGN_IN_PATH.test(pathname) || /[?&]\w+=(log_?in|sign_?in)(\.php)?($|&)/i.test(search);
}

export const hasPasswordInBody = ({ body = '' }: HttpRequest) =>
  /(pass(word|wd)?|pwd)(%5D|\])?("\s*:|=|"\r\n)/i.test(body);

export const isTextField = ({ type, name }: FormField) =>
  name !== '' && ['text', 'email', 'tel', 'number'].includes(type);

/** A form with one password and little else, which neither registers nor changes a password. */
export function isSignInForm({ fields, action }: HtmlForm) {
  const passwords = fields.filter(({ type }) => type === 'password');
  const button = fields.find(({ type }) => type === 'submit')?.label ?? '';
  if (passwords.length !== 1 || fields.filter(isTextField).length > 3) return false;
  return SIGN_IN_WORDS.test(button) || !SIGN_UP_WORDS.test(`${button} ${new URL(action).pathname}`);
}

export const hasSignOutControl = ({ links, forms }: ParsedPage) =>
  links.some(({ url, label }) => SIGN_OUT_WORDS.test(`${label} ${url}`)) ||
  forms.some(({ action, fields }) => SIGN_OUT_WORDS.test(`${action} ${fields.map(({ label }) => label)}`));

/** Returns the message in `text` that rejects a password or one-time code, if any. */
export function findRejectionMessage(text: string) {
  const prefix = text.slice(0, 5000);
  const line = prefix.split(/[\n"]/).find((candidate) => REJECTION_MESSAGE.test(candidate));
  return (line && line.length <= 120 ? line : REJECTION_MESSAGE.exec(line ?? prefix)?.[0])?.replace(/\s+/g, ' ').trim();
}

/** `isKnownSignIn` returns whether a URL is a page at which a role has signed in, or an identity provider. */
export function isAuthenticationRequired(response: HttpResponse, isKnownSignIn: (url: string) => boolean): boolean {
  if ([401, 440].includes(response.status)) return true;
  const target = getRedirectUrl(response);
  if (target) return isSignInUrl(target) || isKnownSignIn(target);
  if (!isHtmlResponse(response)) {
    const failed = response.status === 403 || /^\s*\{\s*"errors?"/.test(response.text);
    return failed && response.text.length < 2000 && UNAUTHENTICATED_MESSAGE.test(response.text);
  }
  if (response.status >= 500 || !/type\s*=\s*["']?password/i.test(response.text)) return false;
  const page = parseHtmlPage(response.text, response.url);
  if (!page.forms.some(isSignInForm) || hasSignOutControl(page)) return false;
  return page.text.length < MAX_SIGN_IN_TEXT_LENGTH || SIGN_IN_WORDS.test(page.heading) || isSignInUrl(response.url);
}
