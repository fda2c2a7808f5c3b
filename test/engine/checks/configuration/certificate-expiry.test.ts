import { createTestApp, withTester } from '../../../support/checks.ts';
import { createTestCa } from '../../../support/tls.ts';

test('a certificate on its last day is found, and a retest sees its renewal', async () => {
  const [expiringCa, renewedCa] = [createTestCa({ days: 1 }), createTestCa()];
  const app = createTestApp((expressApp) =>
    expressApp.use((_request, response) => response.set('connection', 'close').send('Shop')),
  );
  const setup = {
    remote: true,
    tls: expiringCa.issue('127.0.0.1'),
    caCertificate: expiringCa.certificate + renewedCa.certificate,
  };
  await withTester(app, setup, async ({ scan, engine, server }) => {
    const { findings } = await scan([], ['certificate-expiry']);
    expect(findings).toMatchObject([{ cwe: 'CWE-324', endpoint: null }]);
    const retest = () => engine.retest({ finding: findings[0], endpoint: null });
    expect(await retest()).toMatchObject({ stillExists: true });
    server.setSecureContext(renewedCa.issue('127.0.0.1'));
    expect(await retest()).toMatchObject({ stillExists: false });
  });
}, 60_000);
