import { createTestApp, describeCheck, withTester } from '../../../support/checks.ts';

const ENV = '\uFEFF# settings\r\nSTRIPE_KEY=sk-live-4821\r\n';

describeCheck('exposed-file', {
  // Both the vulnerable and the fixed app return 200 for every path.
  routes(app, safe) {
    if (!safe) app.get('/.env', (_request, response) => response.type('text').send(ENV));
    if (!safe)
      app.get('/.git/config', (_request, response) => response.send('[core]\n\trepositoryformatversion = 0\n'));
    app.get('/dump.sql', (_request, response) => response.send('<html><pre>\nCREATE TABLE lessons (id INT)</pre>'));
    app.use(({ path }, response) => response.type('text').send(`APP_NAME=shop\n`.repeat(Number(safe)) + path));
  },
  setup: { disallowedActions: 'Stay out of /.svn/*' },
  expectedFindings: ['GET /.git/config', 'GET /.env'],
});

test('an exposed secret is in neither the finding nor the log', async () => {
  const app = createTestApp((expressApp) => expressApp.get('/.env', (_request, response) => response.send(ENV)));
  await withTester(app, {}, async ({ scan, exchanges }) => {
    const { findings } = await scan([], ['exposed-file']);
    expect(findings).toHaveLength(1);
    expect(JSON.stringify([findings, exchanges])).not.toContain('sk-live');
  });
}, 60_000);
