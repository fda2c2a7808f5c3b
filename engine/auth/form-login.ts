import type { HeaderList } from '../../contracts/common.ts';
import { getFormCharset, serializeForm } from '../../http/charset.ts';
import type { FormField, HtmlForm, ParsedPage } from '../../http/html-parser.ts';
import type { HttpRequest } from '../client/client.ts';
import { storeResponseToken } from './api-login.ts';
import {
  followRedirects,
  generateOneTimeCode,
  type NavigationResult,
  type SignInAttempt,
  SignInFailedError,
  stripQueryAndFragment,
} from './attempt.ts';
import {
  findRejectionMessage,
  hasSignOutControl,
  isSignInForm,
  isSignInUrl,
  isTextField,
  OTP_FIELD_NAME,
  SIGN_IN_WORDS,
  SIGN_UP_WORDS,
} from './sign-in-detection.ts';

const MAX_STEPS = 7;
const OTP_PROMPT = /one.?time|two.?(factor|step)|2fa|otp|authenticat|verif|digit/i;
const USER_NAME = /user|login|e-?mail|account|ident|name/i;

const isCodeField = (field: FormField) =>
  field.type !== 'hidden' && (OTP_FIELD_NAME.test(field.name) || field.attributes.autocomplete === 'one-time-code');
const getPostForms = (page: ParsedPage | undefined) => page?.forms.filter(({ method }) => method === 'POST') ?? [];

/**
 * Returns the first form of a sign-in: username and password, or the username alone on a page whose URL or heading
 * indicates a sign-in.
 */
export function findInitialSignInForm(page: ParsedPage): HtmlForm | undefined {
  const isForSignIn = isSignInUrl(page.url) || SIGN_IN_WORDS.test(page.heading);
  const hasOnlyUsernameField = ({ fields, action }: HtmlForm) =>
    !SIGN_UP_WORDS.test(action) && fields.filter(isTextField).every(({ name }) => USER_NAME.test(name));
  return (
    page.forms.find(isSignInForm) ??
    getPostForms(page).find(
      (form) => isForSignIn && form.fields.filter(isTextField).length === 1 && hasOnlyUsernameField(form),
    )
  );
}

function buildFormSubmission(
  { credential }: SignInAttempt,
  page: ParsedPage,
  form: HtmlForm,
  code?: string,
): HttpRequest {
  const { usernameField, passwordField, totpField, fields: extraFields } = credential.login ?? {};
  const textFields = form.fields.filter((field) => isTextField(field) && !isCodeField(field));
  const username = usernameField ?? (textFields.find(({ name }) => USER_NAME.test(name)) ?? textFields[0])?.name;
  const buttons = form.fields.filter(({ type }) => type === 'submit');
  const button = buttons.find(({ label }) => SIGN_IN_WORDS.test(label)) ?? buttons[0];
  const values = new URLSearchParams();
  for (const field of form.fields) {
    const { name, type, attributes } = field;
    const isUnchecked = (type === 'checkbox' || type === 'radio') && !('checked' in attributes);
    if (!name || isUnchecked || (['submit', 'button', 'reset'].includes(type) && field !== button)) continue;
    if (code && (name === totpField || isCodeField(field))) values.append(name, code);
    else if (passwordField ? name === passwordField : type === 'password') values.append(name, credential.password);
    else
      values.append(name, name === username ? credential.username : field.value || (type === 'checkbox' ? 'on' : ''));
  }
  for (const [name, value] of Object.entries(extraFields ?? {})) values.set(name, value);
  const headers: HeaderList = [
    ['content-type', 'application/x-www-form-urlencoded'],
    ['origin', new URL(page.url).origin],
    ['referer', page.url],
  ];
  const body = serializeForm(values, getFormCharset(page.charset, form.attributes['accept-charset']));
  return { method: 'POST', url: form.action.replace(/#.*/, ''), headers, body };
}

/** Whether the form posts an identity provider's SAML, OIDC or WS-Federation result back to the application. */
const isSsoCallbackForm = ({ fields }: HtmlForm) =>
  fields.some(({ name, type }) => type === 'hidden' && /^(SAMLResponse|id_token|code|wresult)$/.test(name));

const hasPassword = ({ fields }: HtmlForm) => fields.some((field) => field.type === 'password' && !isCodeField(field));

/**
 * Submits the sign-in form and the steps that follow it: a password page, a one-time code, an identity provider's
 * callback form. Returns false if the form needs JavaScript.
 */
export async function signInByForm(attempt: SignInAttempt, startPage: ParsedPage): Promise<boolean> {
  const { credential, session, send } = attempt;
  const hasCode = ({ fields }: HtmlForm) =>
    fields.some((field) => isCodeField(field) || field.name === credential.login?.totpField);
  // A signed-in page may have a field named `code` too, for a voucher or the like.
  const findCodeForm = (page: ParsedPage) =>
    getPostForms(page).find(
      (candidate) =>
        hasCode(candidate) &&
        !hasPassword(candidate) &&
        OTP_PROMPT.test(`${stripQueryAndFragment(page.url)} ${page.text} ${candidate.fields.map(({ name }) => name)}`),
    );

  const initialForm = findInitialSignInForm(startPage);
  if (initialForm?.method !== 'POST' || initialForm.fields.some(({ type, name }) => type === 'password' && !name))
    return false;
  const cookiesBefore = JSON.stringify(session.listCookies());
  let [page, form] = [startPage, initialForm];
  let passwordSent = false;

  for (let step = 0; step < MAX_STEPS; step++) {
    const needsCode = hasCode(form) && (!hasPassword(form) || credential.totpSecret !== undefined);
    if (needsCode && attempt.codesSent >= 2)
      throw new SignInFailedError(`${stripQueryAndFragment(form.action)} did not accept the one-time code`);
    const code = needsCode ? await generateOneTimeCode(attempt) : undefined;
    const navigation = await followRedirects(send, buildFormSubmission(attempt, page, form, code));
    passwordSent ||= hasPassword(form);
    if (!navigation.page && (await storeResponseToken(attempt, navigation.response))) return true;

    const forms = getPostForms(navigation.page);
    const nextForm = passwordSent
      ? navigation.page && (findCodeForm(navigation.page) ?? forms.find(isSsoCallbackForm))
      : forms.find(isSignInForm);
    if (nextForm && navigation.page) {
      [page, form] = [navigation.page, nextForm];
      continue;
    }
    if (!passwordSent)
      throw new SignInFailedError(`${stripQueryAndFragment(form.action)} did not accept the user name`);
    if (navigation.redirected) attempt.landingUrl = navigation.response.url;
    return evaluateFormResult(attempt, navigation, {
      start: startPage,
      form,
      newCookies: JSON.stringify(session.listCookies()) !== cookiesBefore,
    });
  }
  throw new SignInFailedError(
    `the sign-in at ${stripQueryAndFragment(startPage.url)} did not end after ${MAX_STEPS} forms`,
  );
}

/**
 * Some applications return an empty page and keep the session cookie, so only the home page shows whether the sign-in
 * succeeded.
 */
async function isHomePageSignedIn({ send }: SignInAttempt, startPage: ParsedPage) {
  const { page } = await followRedirects(send, { method: 'GET', url: new URL('/', startPage.url).href });
  return page !== undefined && hasSignOutControl(page);
}

async function evaluateFormResult(
  attempt: SignInAttempt,
  { response, page, redirected }: NavigationResult,
  { start: startPage, form, newCookies }: { start: ParsedPage; form: HtmlForm; newCookies: boolean },
) {
  const { status } = response;
  if (page && hasSignOutControl(page) && status < 400) return true;
  if (!redirected && (status >= 500 || status === 429))
    throw new Error(`${stripQueryAndFragment(form.action)} returned ${status}`);
  const hasSignInForm = page?.forms.some(isSignInForm) ?? false;
  // The page after a sign-in may well mention failed sign-ins.
  const hasSignInLink = page?.links.some(({ label }) => /^(log|sign)[ -]?in$/i.test(label)) ?? false;
  const hasLeftSignIn = redirected && !hasSignInForm && !hasSignInLink && !isSignInUrl(response.url);
  const rejectionMessage = hasLeftSignIn ? undefined : findRejectionMessage(page?.text ?? response.text);
  const seemsAccepted = !rejectionMessage && !hasSignInForm && status !== 401 && (redirected || status < 400);
  const showsUsername = redirected && page?.text.includes(attempt.credential.username);
  if (seemsAccepted && (hasLeftSignIn || showsUsername || newCookies || (await isHomePageSignedIn(attempt, startPage))))
    return true;

  const needsScripts = 'onsubmit' in form.attributes || (status >= 400 && status !== 401 && !rejectionMessage);
  if (needsScripts && startPage.scripts.length + startPage.code.length > 0) return false;
  const detail = rejectionMessage
    ? `"${rejectionMessage}"`
    : hasSignInForm || hasSignInLink
      ? 'it asked for a sign-in again'
      : `status ${status}`;
  throw new SignInFailedError(
    `${stripQueryAndFragment(form.action)} did not accept the user name and password (${detail})`,
  );
}
