import { splitIdentifier } from '../lib/words.ts';

/** Replaces every password and token in a schema. It satisfies common password strength rules. */
export const PLACEHOLDER_SECRET = 'Assay-sample-1!';
/** The prefix of a password generated for a replay. Twenty random hex digits follow. */
export const GENERATED_PASSWORD_PREFIX = 'Aa1-';

export const isGeneratedPassword = (value: string): boolean =>
  value === PLACEHOLDER_SECRET || (value.length === 24 && value.startsWith(GENERATED_PASSWORD_PREFIX));

const SAMPLES_BY_FORMAT = new Map(
  Object.entries({
    email: 'assay@example.com',
    uuid: '3f2b8c1e-7a4d-4e6b-9c5a-1d2e3f4a5b6c',
    date: '2024-01-15',
    'date-time': '2024-01-15T12:00:00Z',
    time: '12:00:00Z',
    duration: 'P1D',
    // A reserved name that never resolves, in case the target fetches what it is given.
    uri: 'https://assay.invalid/',
    url: 'https://assay.invalid/',
    iri: 'https://assay.invalid/',
    'uri-reference': '/',
    hostname: 'assay.invalid',
    ipv4: '192.0.2.1',
    ipv6: '2001:db8::1',
    byte: 'YXNzYXk=',
    password: PLACEHOLDER_SECRET,
    int32: '1',
    int64: '1',
    decimal: '1',
    double: '1',
    float: '1',
    guid: '3f2b8c1e-7a4d-4e6b-9c5a-1d2e3f4a5b6c',
    'idn-email': 'assay@example.com',
    'idn-hostname': 'assay.invalid',
    'iri-reference': '/',
    'uri-template': 'https://assay.invalid/{id}',
    'json-pointer': '/assay',
    'relative-json-pointer': '0',
    'date-time-local': '2024-01-15T12:00:00',
    'time-local': '12:00:00',
    'http-date': 'Mon, 15 Jan 2024 12:00:00 GMT',
    'unix-time': '1705320000',
    base64url: 'YXNzYXk',
    cidr: '192.0.2.0/24',
    e164: '+12025550100',
    ulid: '01HM6K5Z8Q4X7N2B9C3D5E6F7G',
  }),
);

/** A plausible text for a field, by its declared format or else by its name. */
export function getSampleText(name: string, format = ''): string {
  const word = splitIdentifier(name).at(-1) ?? '';
  return SAMPLES_BY_FORMAT.get(format) ?? SAMPLES_BY_FORMAT.get(word) ?? (word === 'id' ? '1' : 'assay');
}

/**
 * Whether `name` is a pagination cursor. Only the server can issue one, so a generated value would invalidate the
 * request.
 */
export const isCursorName = (name: string): boolean =>
  /(^| )(cursor|(page|next|continuation|sync) token)$|^((starting |ending )?(after|before))$/.test(
    splitIdentifier(name).join(' '),
  );
