// Rules for insecure uses of an API. Each needs evidence that the use matters for security, since the same functions
// have harmless uses: MD5 for a cache key, a random delay, a cookie for a theme.
import type { Severity } from '../../../contracts/common.ts';
import { type CallNode, EMPTY_NODE, getLastIdentifier, type IrNode, type RecordEntry } from '../syntax/ir.ts';
import {
  COOKIE_SETTER,
  getAccessPath,
  getLiteralValue,
  getSourceText,
  listDestinations,
  resolveAlias,
  type Usage,
} from './usages.ts';

export interface ConfigurationRule {
  /** The id of the live check for the same weakness, where there is one. */
  id: string;
  title: string;
  cwe: string;
  severity: Severity;
  description: string;
  remediation: string;
  /** Matches the text of every file in which the rule can apply. */
  trigger: RegExp;
  isViolation(usage: Usage): boolean;
}

const MAX_INPUT_TEXT_LENGTH = 300;

/** Returns `reset token` for `resetToken` and `$RESET_TOKEN`. */
const toWords = (text: string) =>
  text
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .replace(/[^a-z\d]+/gi, ' ')
    .trim()
    .toLowerCase();

const PASSWORD = /\b(password|passwd|passphrase|pwd|pass)\b/;
const PROTECTED_DIGEST = /\b(password|passwd|pwd|signature)( (hash|digest|md5|sha1))?$/;
/** The last word of a name says what it holds: `resetToken` is a secret, and `tokenIndex` is not. */
const SECRET =
  /\b(token|secret|password|passwd|nonce|otp|salt|csrf|sid|session ?(id|key)|(api|secret|private|encryption) ?key|(reset|verification|activation|confirmation|recovery|auth|login) (code|key))( (value|hash|string))?$/;
const SESSION_COOKIE = /\b(sess(ion)?(id)?|sid|auth|jwt|token|remember|login|logged)\b/;
/** Scripts must be able to read a double-submit CSRF cookie. */
const CSRF_COOKIE = /csrf|xsrf/;

const asCall = ({ node }: Usage): CallNode | undefined => (node.kind === 'call' ? node : undefined);
const isOff = (usage: Usage, node: IrNode | undefined) =>
  [false, 0, '0'].includes(getLiteralValue(usage, node) ?? true);
const findEntry = (entries: RecordEntry[] | undefined, name: string) =>
  entries?.find(([key]) => key?.toLowerCase() === name)?.[1];

function usesWeakHash(usage: Usage): boolean {
  const call = asCall(usage);
  if (!call || isOff(usage, findEntry(call.named, 'usedforsecurity'))) return false;
  const path = getAccessPath(usage, call.callee);
  const takesAlgorithm = /^(hash|hashlib\.new|crypto\.(createHash|hash))$/.test(path);
  const algorithm = takesAlgorithm
    ? getLiteralValue(usage, call.args[0])
    : /^(hashlib\.|crypto-js\.|CryptoJS\.)?(\w+)$/.exec(path)?.[2];
  // The Pwned Passwords API is queried with a prefix of the password's SHA-1.
  if (!/^(md[245]|sha-?1)$/i.test(String(algorithm)) || /pwnedpasswords/i.test(usage.unit.text)) return false;
  const destinations = listDestinations(usage).map(toWords);
  if (destinations.some((words) => /\b(cache|etag)\b/.test(words))) return false;
  const inputs = [...call.args, ...(usage.scope.updates.get(usage.destination) ?? [])].flatMap((input) => [
    input,
    resolveAlias(usage, input),
  ]);
  const chainedUpdate =
    /^\s*\.update\([^)]*/.exec(usage.unit.text.slice(call.end, call.end + MAX_INPUT_TEXT_LENGTH))?.[0] ?? '';
  const inputTexts = [chainedUpdate, ...inputs.map((input) => getSourceText(usage, input, MAX_INPUT_TEXT_LENGTH))];
  return (
    inputTexts.some((text) => PASSWORD.test(toWords(text))) ||
    destinations.some((words) => PROTECTED_DIGEST.test(words))
  );
}

const WEAK_GENERATOR =
  /^(Math\.random|lodash\.(random|sample(Size)?)|(numpy\.)?random\.(Random\(\)\.)?(random|rand(int|range|bytes)|getrandbits|choices?|sample|uniform)|uuid\.uuid1|(mt_|array_)?rand|uniqid|lcg_value|str_shuffle)$/;

function usesWeakRandomness(usage: Usage): boolean {
  const call = asCall(usage);
  return (
    !!call &&
    WEAK_GENERATOR.test(getAccessPath(usage, call.callee)) &&
    listDestinations(usage).some((name) => SECRET.test(toWords(name)))
  );
}

type CookieFlag = 'secure' | 'httponly';

/** The positions of the flags among the arguments of `setcookie`, `set_cookie` and their variants. */
const FLAG_INDEXES = { secure: { php: 5, python: 6 }, httponly: { php: 6, python: 7 } };

/** Whether a call sets a session cookie, and leaves `flag` off. Options that are not literal may set it. */
function setsCookieWithout(usage: Usage, call: CallNode, flag: CookieFlag): boolean {
  const { language } = usage.unit;
  const [name = EMPTY_NODE, value, third] = call.args;
  if (!COOKIE_SETTER.test(getLastIdentifier(call.callee)) || !(value ?? findEntry(call.named, 'value'))) return false;
  const words = toWords(String(getLiteralValue(usage, name) ?? getSourceText(usage, name)));
  // An empty value deletes the cookie.
  const isDeletion = /^\s*$/.test(String(getLiteralValue(usage, value) ?? 'unknown'));
  if (!SESSION_COOKIE.test(words) || isDeletion || (flag === 'httponly' && CSRF_COOKIE.test(words))) return false;
  const options = resolveAlias(usage, third);
  const entries = options.kind === 'record' ? options.entries : call.named;
  const setting =
    findEntry(entries, flag) ??
    (language === 'php' || language === 'python' ? call.args[FLAG_INDEXES[flag][language]] : undefined);
  if (setting) return isOff(usage, setting);
  const mayBeOptions =
    third &&
    options.kind !== 'record' &&
    (language === 'javascript' || (language === 'php' && call.args.length === 3 && options.kind === 'name'));
  return !mayBeOptions && !entries?.some(([key]) => key === null);
}

function disablesCookieFlag(usage: Usage, flag: CookieFlag): boolean {
  const { node, destination, isConditional } = usage;
  if (node.kind === 'call' && setsCookieWithout(usage, node, flag)) return true;
  // A branch usually turns a flag off for development only.
  if (isConditional) return false;
  if (node.kind === 'record') return destination === 'cookie' && isOff(usage, findEntry(node.entries, flag));
  const [setting, value] =
    node.kind === 'assign'
      ? [getLastIdentifier(node.target), node.value]
      : node.kind === 'call' && getLastIdentifier(node.callee) === 'ini_set'
        ? [getLiteralValue(usage, node.args[0]), node.args[1]]
        : [];
  return toWords(String(setting)) === `session cookie ${flag}` && isOff(usage, value);
}

function disablesTlsVerification(usage: Usage): boolean {
  const { node } = usage;
  // In a branch, it is an option that the operator or the caller has to choose.
  if (usage.isConditional) return false;
  const isCertNone = (value: IrNode | undefined) => !!value && getAccessPath(usage, value) === 'ssl.CERT_NONE';
  if (node.kind === 'record')
    return ['rejectunauthorized', 'strictssl', 'verify_peer'].some((key) => isOff(usage, findEntry(node.entries, key)));
  if (node.kind === 'assign') {
    const name = getLastIdentifier(node.target);
    if (name === 'verify_mode') return isCertNone(node.value);
    if (name === '_create_default_https_context')
      return getAccessPath(usage, node.value) === 'ssl._create_unverified_context';
    const isSessionSetting = /^requests\.[sS]ession\(\)\.verify$/.test(getAccessPath(usage, node.target));
    return (name === 'NODE_TLS_REJECT_UNAUTHORIZED' || isSessionSetting) && isOff(usage, node.value);
  }
  if (node.kind !== 'call') return false;
  const path = getAccessPath(usage, node.callee);
  if (path === 'curl_setopt')
    return (
      /^CURLOPT_SSL_VERIFY(PEER|HOST)$/.test(getLastIdentifier(node.args[1] ?? EMPTY_NODE)) &&
      isOff(usage, node.args[2])
    );
  if (/^(requests|httpx|aiohttp)\./.test(path))
    return ['verify', 'ssl', 'verify_ssl'].some((key) => isOff(usage, findEntry(node.named, key)));
  return path === 'ssl._create_unverified_context' || isCertNone(findEntry(node.named, 'cert_reqs'));
}

export const CONFIGURATION_RULES: ConfigurationRule[] = [
  {
    id: 'weak-hash',
    title: 'Weak hash',
    cwe: 'CWE-328',
    severity: 'medium',
    description:
      'A password or a signature is hashed with MD5 or SHA-1, which are fast to brute-force and have known collisions.',
    remediation: 'Hash passwords with Argon2id, scrypt or bcrypt, and sign with HMAC-SHA-256.',
    trigger: /md[245]|sha-?1/i,
    isViolation: usesWeakHash,
  },
  {
    id: 'weak-randomness',
    title: 'Predictable token',
    cwe: 'CWE-338',
    severity: 'medium',
    description: 'A token or another secret comes from a generator whose output can be predicted.',
    remediation: 'Use a cryptographic generator: `crypto.randomBytes`, `secrets.token_urlsafe` or `random_bytes`.',
    trigger: /rand|sample|uniqid|uuid1|lcg_value|str_shuffle/,
    isViolation: usesWeakRandomness,
  },
  {
    id: 'cookie-secure',
    title: 'Session cookie without Secure',
    cwe: 'CWE-614',
    severity: 'low',
    description: 'A session cookie is set without the Secure attribute, so browsers also send it over plain HTTP.',
    remediation: 'Set the Secure attribute.',
    trigger: /cookie/i,
    isViolation: (usage) => disablesCookieFlag(usage, 'secure'),
  },
  {
    id: 'cookie-http-only',
    title: 'Session cookie without HttpOnly',
    cwe: 'CWE-1004',
    severity: 'low',
    description: 'A session cookie is set without the HttpOnly attribute, so an injected script can read it.',
    remediation: 'Set the HttpOnly attribute.',
    trigger: /cookie/i,
    isViolation: (usage) => disablesCookieFlag(usage, 'httponly'),
  },
  {
    id: 'disabled-tls-verification',
    title: 'Disabled TLS verification',
    cwe: 'CWE-295',
    severity: 'medium',
    description: 'A client accepts any TLS certificate, so anyone on the network path can read and change its traffic.',
    remediation: 'Turn verification on. For a private CA, add its certificate to the client’s trust store.',
    trigger: /verify|ssl|unauthorized/i,
    isViolation: disablesTlsVerification,
  },
];
