import helmet from 'helmet';
import { describeCheck } from '../../../support/checks.ts';
import { createTestCa } from '../../../support/tls.ts';

const authority = createTestCa();

describeCheck('security-headers', {
  routes(app, safe) {
    app.use(helmet({ contentSecurityPolicy: safe, strictTransportSecurity: safe }));
    app.get('/', (_request, response) => response.redirect('/shop'));
    app.get('/shop', (_request, response) => response.send('<h1>Shop</h1>'));
  },
  setup: { remote: true, tls: authority.issue('127.0.0.1'), caCertificate: authority.certificate },
  expectedFindings: ['site'],
  extraTests: (results) =>
    test('names just the headers that are missing', () => {
      expect(results.vulnerable.findings[0].evidence).toMatch(
        /lacks: Content-Security-Policy; Strict-Transport-Security\.$/,
      );
    }),
});
