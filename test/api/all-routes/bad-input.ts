import * as fc from 'fast-check';
import { createSeededTenant } from './fixtures.ts';
import { ALL_ROUTES, buildValidRequest, getSchemaFieldNames, sendRouteRequest, setRequestField } from './requests.ts';

const EDGE_CASE_STRINGS = [
  '',
  'a\0b',
  '\ud800',
  `'"\\%_?:x{},`,
  '😀'.repeat(99),
  'x'.repeat(3000),
  '9'.repeat(30),
  '999999999',
];
const EDGE_CASE_VALUES = [
  ...EDGE_CASE_STRINGS,
  ...EDGE_CASE_STRINGS.map((text) => [text]),
  -1,
  0.5,
  2 ** 31,
  2 ** 53 - 1,
  1e308,
  null,
  true,
  {},
  [[]],
];
const MALFORMED_BODIES = ['{"a":', 'null', '[]', '{"a":1e999}', '{"__proto__":{"a":1}}', Buffer.from([0xff, 0, 0xfe])];

const arbitraryValue = fc.oneof(
  fc.jsonValue({ maxDepth: 3 }),
  fc.string({ unit: 'binary' }),
  fc.constantFrom(...EDGE_CASE_VALUES),
);

export function defineBadInputTests(fixture) {
  let tenant;
  beforeAll(async () => {
    tenant = await createSeededTenant(fixture, 'own');
  });

  test.each(ALL_ROUTES)('$title never returns 500 for any input', async (route) => {
    const validRequest = buildValidRequest(route, tenant);
    const requests = route.body || route.upload ? MALFORMED_BODIES.map((body) => ({ ...validRequest, body })) : [];
    for (const part of ['params', 'query', 'body']) {
      for (const field of getSchemaFieldNames(route[part])) {
        // Values that the schema rejects never reach a handler, so a random sample of them is enough.
        const passesSchema = (value) => route[part].safeParse({ ...validRequest[part], [field]: value }).success;
        const values = [
          ...EDGE_CASE_VALUES.filter(passesSchema),
          ...(await fc.sample(arbitraryValue, { seed: requests.length, numRuns: 3 })),
        ];
        // An empty or dotted segment would make it a request for another route.
        const usableValues = values.filter((value) => part !== 'params' || !['', '.', '..'].includes(value));
        requests.push(...usableValues.map((value) => setRequestField(validRequest, part, field, value)));
      }
    }
    const api = tenant.getClientForRoute(route);
    const responses = await Promise.all(
      [...requests, validRequest].map((request) => sendRouteRequest(api, route, request)),
    );
    const failedRequests = [...requests, validRequest].filter((_, index) => responses[index].status === 500);
    expect(failedRequests.map((request) => JSON.stringify(request).slice(0, 500))).toEqual([]);
  });
}
