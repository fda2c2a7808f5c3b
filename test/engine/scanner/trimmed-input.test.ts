import { DatabaseSync } from 'node:sqlite';
import { runInNewContext } from 'node:vm';
import { buildEndpoint, createTestApp, escapeHtml, formatFindingLocation, withTester } from '../../support/checks.ts';

test('payloads are padded for an application that trims the last character', async () => {
  const database = new DatabaseSync(':memory:');
  const app = createTestApp((app) => {
    const addRoute = (path, renderPage) =>
      app.get(path, ({ query }, response) => {
        const value = String(query.q).slice(0, -1);
        try {
          response.send(renderPage(value));
        } catch {
          response.send('Nothing');
        }
      });
    addRoute('/template', (value) => escapeHtml(value.replace(/\{(\d+)\*(\d+)\}$/, (_, a, b) => a * b)));
    addRoute('/sql', (value) => database.prepare(`SELECT 'Head baker' job WHERE 'ann' = '${value}'`).get().job);
    addRoute('/code', (value) => `Result ${runInNewContext(value)}`);
    addRoute('/secure', escapeHtml);
  });
  const values = { template: 'ann;', sql: 'ann;', code: '120', secure: 'ann;' };
  const endpoints = Object.entries(values).map(([path, q]) => buildEndpoint(`GET /${path}`, { query: { q } }));
  const checkIds = ['sql-injection', 'template-injection', 'expression-injection'];
  const { findings } = await withTester(app, {}, ({ scan }) => scan(endpoints, checkIds));
  expect(findings.map((finding) => `${finding.checkId} ${formatFindingLocation(finding)}`)).toEqual([
    'template-injection GET /template q',
    'sql-injection GET /sql q',
    'expression-injection GET /code q',
  ]);
}, 60_000);
