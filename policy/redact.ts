import { MASK } from './mask.ts';

/** A value under a secret-like name, in JSON, a form, a query or an HTML field; or a JSON Web Token. */
const NAMED_SECRET =
  /((?:passw(?:or)?d|\bpass\d?|secret|token|api_?key|session_?id|jwt|sectok|wpnonce|[cx]srf)(?:\\?"\s?:\s?\\?"|=|" (?:value|content)="))(?!__assay_)[^"\\&\s<;]{8,}|\beyJ[\w-]{8,}\.[\w.-]{8,}/gi;
const PASSWORD_FIELD = /(passw(?:or)?d\w{0,10}"\s?:\s?")[^"]+/gi;
/** The same in code, such as a line that a diff removes. */
const ASSIGNED_SECRET =
  /((?:passw(?:or)?d|secret|token|api_?key)\w{0,20}["']?\s{0,3}[:=]\s{0,3}["'`])(?!__assay_)[^"'`\s]{8,}/gi;
const PRIVATE_KEY = /-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[^-]{0,10000}/g;
const URL_PASSWORD = /(:\/\/[^\s:/@]{1,100}:)[^\s/@]{1,200}(?=@)/g;
/** Keys whose issuers give them a prefix. */
const PREFIXED_KEY =
  /\b(?:A[KS]IA[A-Z\d]{16}|(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|[sr]k_(?:live|test)_|sk-|AIza|whsec_|assay_)[\w-]{20,})/g;

/**
 * Masks values that look like secrets but were not registered with a `Masker`, such as a token that a target issues.
 */
export const redactLikelySecrets = (text: string): string =>
  text
    .replace(NAMED_SECRET, `$1${MASK}`)
    .replace(PASSWORD_FIELD, `$1${MASK}`)
    .replace(ASSIGNED_SECRET, `$1${MASK}`)
    .replace(PRIVATE_KEY, MASK)
    .replace(URL_PASSWORD, `$1${MASK}`)
    .replace(PREFIXED_KEY, MASK);

/** Files and pages that consist entirely of secrets, under unpredictable names. */
export const SECRET_FILE = /\/\.(?!well-known)\w[^?]*$|\.(?:bak|sql|key|pem)$|\/(?:id_rsa|env|vars)$/;
