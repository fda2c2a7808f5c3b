import * as fc from 'fast-check';
import { findStackFrame } from '../../../../engine/analysis/stack-traces.ts';
import { buildEndpoint, createTestApp, describeCheck, withTester } from '../../../support/checks.ts';

const TRACE = 'Error: no\n    at find (/srv/shop/items.js:12:7)';

describeCheck('error-disclosure', {
  routes(app, safe) {
    app.get('/', (_request, response) => response.send(`<h1>How to read a trace</h1><pre>${TRACE}</pre>`));
    app.post('/items', (_request, response) => response.json({}));
    app.use((_error, _request, response, _next) =>
      response.status(400).send(safe ? 'Bad request' : `${TRACE}`.replace('12', '13')),
    );
  },
  endpoints: [buildEndpoint('POST /items', { json: { name: 'a' } })],
  expectedFindings: ['site'],
});

test('stack traces that other checks trigger become one finding for the site', async () => {
  const app = createTestApp((expressApp) =>
    expressApp.get(['/a', '/b'], ({ query }, response) =>
      query.q === '1' ? response.send('fine') : response.status(500).send(TRACE),
    ),
  );
  await withTester(app, {}, async ({ scan }) => {
    const endpoints = ['/a', '/b'].map((path) => buildEndpoint(`GET ${path}`, { query: { q: '1' } }));
    const { findings } = await scan(endpoints, ['sql-injection', 'error-disclosure']);
    expect(findings).toMatchObject([{ checkId: 'error-disclosure', endpoint: null }]);
  });
}, 60_000);

test.each([
  TRACE,
  'File "/srv/shop/views.py", line 31, in find',
  'at shop.Items.find(Items.java:31)',
  'at Shop.Items.Find() in C:\\shop\\Items.cs:line 31',
  '#0 /srv/shop/items.php(31): find()',
  '/srv/shop/items.rb:31:in `find`',
])('%s is a frame, whatever surrounds it', async (frame) => {
  const isFrameFound = (before, after) =>
    findStackFrame({ status: 500, text: `${before}\n${frame}\n${after}` }) !== undefined;
  await fc.assert(fc.property(fc.string(), fc.string(), isFrameFound), { seed: 5 });
});
