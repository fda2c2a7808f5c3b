import { splitIdentifier } from '../lib/words.ts';

const SECRET_WORD =
  /(password|passwd|passphrase|passcode|secret|token|apikey|credential|csrf|xsrf|sess(ion)?id)\d*$|^(pass|pwd|pw|pin|otp|totp|jwt|auth|authorization|bearer|cookie|session|sid|signature|sig|cvv|cvc|ssn)\d*$/;
const SECRET_PAIR = /\b((api|access|private|secret|subscription|licen[cs]e|app) key|card number|saml response)\b/;
/** Words that do not indicate a field's content: `password_confirmation`, `tokens.0`. */
const STOP_WORD = /^(\d+|confirm|confirmation|repeat|again|value)$/;
const JWT = /(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\./;

/** The field itself is a secret: `newPassword`, but not `token_type` or `credentials.email`. */
export function isSecretName(name: string): boolean {
  const words = splitIdentifier(name).filter((word) => !STOP_WORD.test(word));
  return SECRET_WORD.test(words.at(-1) ?? '') || SECRET_PAIR.test(words.slice(-2).join(' '));
}

/** A broader test for recorded traffic, whose values are real: whether any word of `name` indicates a secret. */
export function mentionsSecret(name: string): boolean {
  const words = splitIdentifier(name);
  const isSecretWord = (word: string) => SECRET_WORD.test(word) || SECRET_WORD.test(word.replace(/s$/, ''));
  return words.some(isSecretWord) || SECRET_PAIR.test(words.join(' '));
}

export const isSecretValue = (value: string): boolean => JWT.test(value) || /^(bearer|basic) \S{12,}$/i.test(value);

export const isCsrfTokenName = (name: string): boolean =>
  /csrf|xsrf|authenticity_token|requestverificationtoken|^_token$/i.test(name);

// The patterns below differ on purpose. Use a broad one where a miss would leak or overwrite a secret, and a narrow one
// where a false match would cause a wrong finding or a failed login.

/** Broad: any name under which a secret may be sent or stored. Decides what is masked. */
export const MASKED_NAME = /pass|pwd|secret|token|api.?key|auth|cookie|session|credential|otp|\b(pw|pin|sid|jwt)\b/i;

/** Broad: a parameter that may hold a password. */
export const POSSIBLE_PASSWORD_NAME = /pass|pwd/i;

/** Narrow: the password parameter of a login request. */
export const LOGIN_PASSWORD_NAME = /pass(word|wd|phrase)?\W?$|pwd\W?$|^pw$/i;

/** Narrow: the key of a password or password hash in a user record. */
export const STORED_PASSWORD_KEY =
  /^(?:hashed_?|encrypted_?|user_?)?(?:password|passwd|pwd|pw)(?:_?(?:hash|digest))?$/i;

/** Narrow: the key of any other secret in a user record. */
export const STORED_SECRET_KEY =
  /^(?:(?:api|secret|private)_?key|(?:access|auth|api|refresh|session|reset|password_?reset)_?token|(?:t?otp|mfa|2fa)_?secret|ssn|(?:credit_?)?card_?number)$/i;

/** Broad: a request header that may carry credentials. */
export const CREDENTIAL_HEADER_NAME = /auth|cookie|key|token/i;

/** Broad: a cookie that may be part of a session. */
export const POSSIBLE_SESSION_COOKIE_NAME = /sess|sid\b|token|auth|jwt|login|remember|csrf|xsrf/i;

/** Narrow: the default session cookie of a common framework. */
export const FRAMEWORK_SESSION_COOKIE_NAME =
  /^(?:PHPSESSID|JSESSIONID|ASP\.NET_SessionId|connect\.sid|sid|session(?:_?id)?|\w+_session|rack\.session)$/i;

/** Broad: a parameter whose value the scanner must not read from a page or look for in one. */
export const PASS_SUBSTRING = /pass/i;

/** Narrow: a parameter name, found in a script, that is evidence of a password field. */
export const SCRIPT_PASSWORD_NAME = /passw/i;

/** Narrow: a parameter name, declared in an API schema, that is evidence of a login operation. */
export const SCHEMA_PASSWORD_NAME = /pass(word|wd)?$/i;
