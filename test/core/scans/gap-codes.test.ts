import { readFileSync } from 'node:fs';
import { formatCoverageGaps } from '../../../cli/scan/summary.ts';
import { createGap, GAP_CODES } from '../../../contracts/gap-codes.ts';
import { markRequiredBaseline } from '../../../core/scans/pentests/required-baselines.ts';

test('docs/coverage.md lists every code with its effect on `complete`', () => {
  const rows = readFileSync('docs/coverage.md', 'utf8').matchAll(/^\| `([a-z-]+)` *\| (true|false|if required) *\|/gm);
  const effects = { true: 'false', false: 'true', 'if-required': 'if required' };
  expect(Object.fromEntries([...rows].map(([, code, effect]) => [code, effect]))).toEqual(
    Object.fromEntries(Object.entries(GAP_CODES).map(([code, { incomplete }]) => [code, effects[incomplete]])),
  );
});

test.each([
  ['never had a baseline', 'route-not-found', {}, false],
  ['had one before', 'request-rejected', { hadBaseline: true }, true],
  ['was selected by id', 'forbidden', { fixedScope: true }, true],
  ['is in a CI diff', 'resource-not-found', { diffEndpointIds: ['a'] }, true],
  ['is outside a CI diff', 'route-not-found', { diffEndpointIds: ['b'], trigger: 'commit', location: 'a.js' }, false],
  ['is a missing route of a commit without a diff', 'route-not-found', { trigger: 'commit', location: 'a.js' }, true],
  ['was selected, and is an unsafe action', 'unsafe-action', { fixedScope: true }, false],
])('for an endpoint that %s, a gap %s', (_name, code, overrides, incomplete) => {
  const fields = { id: 'a', trigger: 'manual', diffEndpointIds: [], ...overrides };
  const context = { pentest: fields, pentestApp: fields, endpoint: fields };
  const result = markRequiredBaseline(context, { tested: false, notTested: [createGap('GET /a', code, 'Cause')] });
  expect(result.notTested).toMatchObject([{ code, incomplete }]);
});

test('the terminal summary groups gaps by code, with the incomplete ones first and one next step each', () => {
  const notTested = [
    ...['GET /a', 'GET /b'].map((item) => createGap(item, 'forbidden', 'Status 403')),
    createGap('GET /c', 'rate-limited', 'Status 429'),
  ];
  expect(formatCoverageGaps({ notTested })).toEqual([
    '  Rate limited (1, incomplete) [rate-limited]',
    '    not tested: GET /c: Status 429',
    `    Next step: ${GAP_CODES['rate-limited'].nextStep}`,
    '  No role is authorized (2, left out) [forbidden]',
    '    not tested: GET /a and 1 more: Status 403',
    `    Next step: ${GAP_CODES.forbidden.nextStep}`,
  ]);
});
