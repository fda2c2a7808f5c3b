import * as fc from 'fast-check';
import { buildQueryString } from '../../console/client/api-client.ts';
import { getReturnPath, sanitizeHttpUrl } from '../../console/client/navigation.ts';
import { parseIssueFilters } from '../../console/issues/filters.ts';
import { parseHeaderLines } from '../../console/ui/format.ts';

const propertyOptions = { seed: 8, numRuns: 300 };
const joinRandomFragments = (...fragments) =>
  fc.array(fc.constantFrom(...fragments), { maxLength: 6 }).map((list) => list.join(''));

test('the redirect after sign-in is always same-origin', async () => {
  const next = joinRandomFragments(
    '/',
    '\\',
    '\t',
    '\n',
    ' ',
    '.',
    '@',
    'evil.example',
    'https:',
    'javascript:',
    '%2f',
    'w',
  );
  const isSameOrigin = (text) =>
    new URL(getReturnPath(buildQueryString({ next: text })), 'https://assay.example').host === 'assay.example';
  await fc.assert(fc.property(next, isSameOrigin), propertyOptions);
  expect(getReturnPath('?next=%2Fw%2Facme%2Fissues%3Fq%3D1')).toBe('/w/acme/issues?q=1');
});

test('only an http or https URL becomes a link', () => {
  expect(['javascript:alert(1)//https://', 'data:text/html,x', 'HTTPS://a.example'].map(sanitizeHttpUrl)).toEqual([
    undefined,
    undefined,
    'HTTPS://a.example',
  ]);
});

test('filters round-trip through the URL, and invalid values are dropped', async () => {
  const filters = fc.record(
    {
      q: fc.string({ minLength: 1, unit: 'grapheme' }),
      status: fc.constantFrom('closed', 'all'),
      severity: fc.subarray(['critical', 'high', 'medium', 'low'], { minLength: 1 }),
      offset: fc.integer({ min: 1, max: 100_000 }),
    },
    { requiredKeys: [], noNullPrototype: true },
  );
  const parseQuery = (text) => parseIssueFilters(Object.fromEntries(new URLSearchParams(text)));
  await fc.assert(
    fc.property(filters, (expected) => void expect(parseQuery(buildQueryString(expected))).toEqual(expected)),
    propertyOptions,
  );
  expect(parseQuery('?offset=-1&scanId=7&severity=&status=Closed&other=1')).toEqual({ status: 'closed' });
});

test('pasted headers may have CRLF and blank lines, and an invalid one is reported without its value', () => {
  expect(parseHeaderLines('\ufeffX-A: 1:2 \r\n\r\n X-B:b\r\n')).toEqual({ 'X-A': '1:2', 'X-B': 'b' });
  expect(() => parseHeaderLines('X-A: 1\nsecret')).toThrow('Header 2 must be written as "Name: value"');
  expect(() => parseHeaderLines('X-A: 1\nx-a: 2')).toThrow('only once');
});
