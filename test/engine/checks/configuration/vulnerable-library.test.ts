import * as fc from 'fast-check';
import { findLibrariesInScript, findLibrariesInUrl, formatLibrary } from '../../../../engine/analysis/libraries.ts';
import { describeCheck } from '../../../support/checks.ts';

function addRoutes(app, safe) {
  const [jqueryVersion, padderVersion] = safe ? ['3.7.1', '1.2.0'] : ['3.4.1', '1.1.0'];
  app.get('/', (_request, response) =>
    response.send(`<h1>Shop</h1><script src="/js/jquery-${jqueryVersion}.min.js"></script><script src="/js/shop.js"></script>
      <script src="https://unpkg.com/padder@${padderVersion}/index.js"></script>`),
  );
  app.get(`/js/jquery-${jqueryVersion}.min.js`, (_request, response) =>
    response.type('js').send(`/*! jQuery v${jqueryVersion} */`),
  );
  app.get('/js/shop.js', (_request, response) => response.type('js').send('/*! Shop v1.0.0 */'));
}

describeCheck('vulnerable-library', {
  routes: addRoutes,
  setup: { advisories: { 'jquery@3.4.1': ['TEST-1'], 'padder@1.1.0': ['TEST-2'], 'shop@1.0.0': ['TEST-3'] } },
  expectedFindings: ['GET /js/jquery-{version}.min.js (in-review)', 'GET / (in-review)'],
  extraTests: (results) =>
    test('lists the advisories, and requests nothing from a CDN', () => {
      expect(results.vulnerable.findings[0].evidence).toMatch(/jquery 3\.4\.1.*TEST-1/s);
      expect(results.vulnerable.requests.filter(({ url }) => url.includes('unpkg'))).toEqual([]);
    }),
});

test.each([
  ['/*!\n * jQuery JavaScript Library v1.12.4\n */', ['jquery 1.12.4']],
  [
    '/*! jQuery UI - v1.12.1 - 2016-09-14 */a();/*!\n  * Bootstrap v4.0.0-beta.2 (https://…)*/',
    ['jquery-ui 1.12.1', 'bootstrap 4.0.0-beta.2'],
  ],
  ['/*\n AngularJS v1.5.8\n*/', ['angular 1.5.8']],
  ['a();/** @license React v16.13.1\n*/', ['react 16.13.1']],
  ['//! moment.js\n//! version : 2.18.1\n', ['moment 2.18.1']],
  ['//     Underscore.js 1.8.3\n', ['underscore 1.8.3']],
  ['/*! Carousel v2.0.0, requires jQuery 1.7.0 */ start(); // jQuery 1.9.1 lacks this', []],
])('the comments of %j name %j', (code, expected) => {
  expect(findLibrariesInScript(code).map(formatLibrary)).toEqual(expected);
});

test('a version in a URL is read back unchanged', async () => {
  const urls = [
    (version) => `https://cdn.test/ajax/libs/jquery/${version}/jquery.min.js`,
    (version) => `https://cdn.test/jquery-${version}.slim.js?v=9.9.9`,
    (version) => `https://cdn.jsdelivr.net/npm/jquery@${version}`,
  ];
  await fc.assert(
    fc.property(
      fc.array(fc.nat(999), { minLength: 3, maxLength: 3 }),
      fc.constantFrom(...urls),
      (numbers, buildUrl) => {
        const version = numbers.join('.');
        expect(findLibrariesInUrl(buildUrl(version))).toEqual([{ name: 'jquery', version }]);
      },
    ),
    { seed: 1 },
  );
});
