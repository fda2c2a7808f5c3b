import type { Credential } from '../contracts/credentials.ts';
import { listLegacyEncodings } from '../http/charset.ts';
import { MASKED_NAME } from './secret-names.ts';
import { listStorageStateSecrets } from './storage-state.ts';

export const MASK = '[masked]';

export interface Masker {
  add(values: string[]): void;
  mask(text: string): string;
  /** The first `length` characters, masked; a secret that the cut would halve is masked whole. */
  excerpt(text: string, length: number): string;
  /** Masks every string of a JSON value and keeps its shape. */
  maskDeep<T>(json: T): T;
}

/** Passwords that are also everyday words of web traffic. */
const COMMON_WORD =
  /^(password|passwd|administrator|secret|default|public|private|example|welcome|testing|tester|manager|customer|account|system|server|service|master|access|staging|production|development|security|application|localhost|undefined|enabled|disabled|member|editor|viewer|support|operator|search|script|select|content|database|username)$/i;

/** Fields whose values come from closed sets or name other parts of the same record. */
const STRUCTURAL_FIELD =
  /^(kind|type|method|role|status|severity|position|level|purpose|checkId|flawClass|cwe|origin)$/;

/** `name=value`, `"name": "value"`, an input's `name="…" value="…"` and a multipart field. */
const ASSIGNMENT =
  /(?<![\w-])([\w-]{2,60})((?:\]|%5D)?\\?["']?(?: ?[=:] ?|%3[AD]| value=|\r\n\r\n)(?:\\?["']|Bearer )?)(?=([^\s"'\\&,;<>}]{1,16}))/gi;

const PREFIX_LENGTH = 4;
const hashPrefix = (text: string, index: number) =>
  (text.charCodeAt(index) * 29_791 +
    text.charCodeAt(index + 1) * 961 +
    text.charCodeAt(index + 2) * 31 +
    text.charCodeAt(index + 3)) &
  0xffff;

/**
 * Returns where a secret can be masked without corrupting other text: anywhere, as a whole word, or only as the value
 * of a secret field.
 */
function getMaskingMode(secret: string): 'anywhere' | 'word' | 'named' {
  if (secret.length < PREFIX_LENGTH || COMMON_WORD.test(secret) || /^([a-z]{1,5}|\d{1,5})$/i.test(secret))
    return 'named';
  return secret.length >= 16 || (secret.length >= 8 && !/^([a-z-]+|\d+)$/i.test(secret)) ? 'anywhere' : 'word';
}

function getEscapedForms(secret: string): string[] {
  const url = encodeURIComponent(secret);
  const form = new URLSearchParams({ s: secret }).toString().slice(2);
  const json = JSON.stringify(secret).slice(1, -1);
  const asciiJson = json.replace(/[^ -~]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
  const html = secret.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return [
    secret,
    ...[url, form, encodeURI(secret)].flatMap((text) => [text, text.replace(/%../g, (hex) => hex.toLowerCase())]),
    encodeURIComponent(url),
    ...[json, asciiJson].flatMap((text) => [text, text.replaceAll('/', '\\/')]),
    JSON.stringify(json).slice(1, -1),
    html,
    ...['&#39;', '&#x27;', '&#039;', "'"].map((quote) => html.replaceAll('"', '&quot;').replaceAll("'", quote)),
  ];
}

/**
 * Returns the secret's base64 encoding, and for each of the three byte alignments inside longer data, the characters
 * that depend only on the secret.
 */
function getBase64Forms(secret: string): string[] {
  const bytes = Buffer.from(secret);
  const alignedForms = [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString('base64')
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
  return [bytes.toString('base64'), ...alignedForms]
    .filter((text) => text.length >= 8)
    .flatMap((text) => [text, encodeURIComponent(text), text.replaceAll('+', '-').replaceAll('/', '_')]);
}

/** Not part of a longer word, a host name or a path. */
function isWholeWord(text: string, start: number, end: number): boolean {
  const before = text.slice(Math.max(0, start - 3), start);
  const after = text.slice(end, end + 2);
  return (
    (/(%[\da-f]{2}|\\[nrt])$/i.test(before) || !/([a-z\d/]|\w\.)$/i.test(before)) && !/^([a-z\d]|\.[a-z])/i.test(after)
  );
}

/** Masks known secrets, encoded forms included, in time that does not grow with their number. */
export function createMasker(): Masker {
  const secrets = new Set<string>();
  const substringForms = new Set<string>();
  const wordForms = new Set<string>();
  const namedForms = new Set<string>();
  const prefixFilter = new Uint8Array(0x10000);
  /** The lengths of the forms that start with a given hash, longest first. */
  const lengthsByHash = new Map<number, number[]>();

  function registerForms(forms: string[], formSet: Set<string>) {
    for (const form of forms) {
      formSet.add(form);
      const hash = hashPrefix(form, 0);
      const knownLengths = lengthsByHash.get(hash) ?? [];
      prefixFilter[hash] = 1;
      if (knownLengths.includes(form.length)) continue;
      lengthsByHash.set(
        hash,
        [...knownLengths, form.length].sort((a, b) => b - a),
      );
    }
  }

  function maskForms(text: string, withWords: boolean, end = text.length): string {
    if (lengthsByHash.size === 0) return text.slice(0, end);
    let result = '';
    let copiedLength = 0;
    for (let index = 0; index < end && index + PREFIX_LENGTH <= text.length; index++) {
      const hash = hashPrefix(text, index);
      if (!prefixFilter[hash]) continue;
      const length = lengthsByHash.get(hash)?.find((length) => {
        const candidate = text.slice(index, index + length);
        return (
          substringForms.has(candidate) ||
          (withWords && wordForms.has(candidate) && isWholeWord(text, index, index + length))
        );
      });
      if (!length) continue;
      // Overlapping secrets share one mask.
      if (index >= copiedLength) result += text.slice(copiedLength, index) + MASK;
      copiedLength = Math.max(copiedLength, index + length);
    }
    return result + text.slice(copiedLength, end);
  }

  function maskNamed(text: string): string {
    let result = '';
    let copiedLength = 0;
    for (const { 0: assignmentPrefix, 1: name = '', 3: value = '', index } of text.matchAll(ASSIGNMENT)) {
      if (index < copiedLength || !namedForms.has(value) || !MASKED_NAME.test(name)) continue;
      result += text.slice(copiedLength, index + assignmentPrefix.length) + MASK;
      copiedLength = index + assignmentPrefix.length + value.length;
    }
    return result + text.slice(copiedLength);
  }

  function excerpt(text: string, length: number): string {
    const masked = maskForms(text, true, length);
    return namedForms.values().some((secret) => masked.includes(secret)) ? maskNamed(masked) : masked;
  }
  const mask = (text: string) => excerpt(text, text.length);

  function maskValue(value: unknown, name: string): unknown {
    if (typeof value === 'string') {
      if (secrets.has(value) && MASKED_NAME.test(name)) return MASK;
      return STRUCTURAL_FIELD.test(name) ? maskForms(value, false) : mask(value);
    }
    if (Array.isArray(value)) {
      const pairName = value.length === 2 && typeof value[0] === 'string' ? value[0] : '';
      return value.map((item, index) => maskValue(item, index === 1 && MASKED_NAME.test(pairName) ? pairName : ''));
    }
    if (value === null || typeof value !== 'object' || ('toJSON' in value && typeof value.toJSON === 'function'))
      return value;
    const fieldName = 'name' in value && typeof value.name === 'string' ? value.name : '';
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [
        maskForms(key, false),
        maskValue(item, key === 'value' && MASKED_NAME.test(fieldName) ? fieldName : key),
      ]),
    );
  }

  return {
    add(values) {
      for (const value of values) {
        const secret = value.toWellFormed();
        if (!secret.trim() || secrets.has(secret)) continue;
        secrets.add(secret);
        const maskingMode = getMaskingMode(secret);
        if (maskingMode === 'named') for (const form of getEscapedForms(secret)) namedForms.add(form);
        else registerForms(getEscapedForms(secret), maskingMode === 'word' ? wordForms : substringForms);
        registerForms(getBase64Forms(secret), substringForms);
      }
    },
    mask,
    excerpt,
    maskDeep: <T>(json: T) => maskValue(json, '') as T,
  };
}

function extractHeaderSecrets(headers: Record<string, string>): string[] {
  return Object.entries(headers).flatMap(([name, value]) => {
    if (/^(accept(-\w+)?|content-type|user-agent|origin|referer|host|x-requested-with)$/i.test(name)) return [];
    if (/^cookie$/i.test(name)) return [value, ...value.split(';').map((pair) => pair.replace(/^[^=]*=/, '').trim())];
    const [, scheme = '', token] = /^(\w+) +(\S+)$/.exec(value) ?? [];
    if (!token || !/auth/i.test(name)) return [value];
    if (scheme.toLowerCase() !== 'basic') return [token];
    const pair = Buffer.from(token, 'base64').toString();
    return [token, pair, pair.replace(/^[^:]*:/, '')];
  });
}

/** Every value to mask, given the credentials and the extra headers of one or several domains. */
export function collectCredentialSecrets(
  credentials: Credential[],
  headers: Record<string, string> | Record<string, string>[] = [],
): string[] {
  const credentialSecrets = credentials.flatMap((credential) => {
    if (credential.type === 'bearer') return [credential.token, credential.token.replace(/^Bearer +/i, '')];
    if (credential.type === 'headers') return extractHeaderSecrets(credential.headers);
    if (credential.type === 'oauth2') return [credential.clientSecret ?? [], credential.refreshToken ?? []].flat();
    if (credential.type === 'session') return listStorageStateSecrets(credential.storageState);
    const { username, password, totpSecret } = credential;
    const legacyForms = listLegacyEncodings(password).flatMap(({ encoded, readAsUtf8 }) => [encoded, readAsUtf8]);
    return [password, `${username}:${password}`, ...legacyForms, ...(totpSecret ? [totpSecret] : [])];
  });
  return [...credentialSecrets, ...[headers].flat().flatMap(extractHeaderSecrets)];
}
