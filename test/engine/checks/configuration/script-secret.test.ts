import { buildEndpoint, describeCheck } from '../../../support/checks.ts';

const RANDOM_TEXT = 'a1B2c3D4e5f6G7h8J9k0';
const LIVE_KEY = ['sk', 'live', RANDOM_TEXT].join('_');

function addRoutes(app, safe) {
  const serveScript = (path, code) => app.get(path, (_request, response) => response.type('js').send(code));
  app.get('/', (_request, response) =>
    response.send(`<script src="/assets/main-Bx7_k2Qa.js"></script><script src="/settings.js"></script>
      <script>window.csrfSecret = "${RANDOM_TEXT}"</script>`),
  );
  app.get('/about', (_request, response) =>
    response.send(`<script>connect("${safe ? '/db' : 'https://shop:k8sT3wq9zz@db.shop.invalid/'}")</script>`),
  );
  serveScript('/assets/main-Bx7_k2Qa.js', `const apiKey = "pk_live_${RANDOM_TEXT}"; import("./pay-3f9c01ab.js")`);
  serveScript('/assets/pay-3f9c01ab.js', safe ? 'charge()' : `charge("${LIVE_KEY}")`);
  serveScript('/settings.js', `const settings = { clientSecret: "${safe ? '' : `z9${RANDOM_TEXT}`}" }`);
}

describeCheck('script-secret', {
  routes: addRoutes,
  endpoints: [buildEndpoint('GET /about')],
  expectedFindings: ['GET /assets/pay-{version}.js', 'GET /about', 'GET /settings.js (in-review)'],
  extraTests: (results) =>
    test('stores no value', () => {
      expect(JSON.stringify(results.vulnerable.findings)).not.toMatch(new RegExp(`${RANDOM_TEXT}|k8sT3wq9zz`));
    }),
});
