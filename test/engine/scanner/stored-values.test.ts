import { execFileSync } from 'node:child_process';
import { renderCurl } from '../../../http/curl.ts';
import { formatFindingLocation, withTester } from '../../support/checks.ts';
import { createStoredValuesApp } from './stored-values-app.ts';

const CHECK_IDS = ['sql-injection', 'template-injection', 'stored-xss'];

describe.each(['staging', 'disposable'])('stored values on %s', (environment) => {
  const { app, state } = createStoredValuesApp(false);
  let result;

  beforeAll(async () => {
    await withTester(app, { environment }, async ({ engine, scan, serve, endpoints, logs }) => {
      await engine.discover({ known: [], schemaUrls: [], budgetMs: 30_000 });
      // On a disposable copy, a delete route would remove the records that the other routes need.
      const testedEndpoints = endpoints.filter(({ path }) => environment === 'staging' || !path.endsWith('/delete'));
      const { findings, gaps, surface } = await scan(testedEndpoints, CHECK_IDS);
      const findEndpoint = ({ endpoint }) =>
        surface.find(({ method, path }) => method === endpoint.method && path === endpoint.path);
      const retestInjections = () =>
        Array.fromAsync(
          findings.filter(({ checkId }) => checkId !== 'stored-xss'),
          async (finding) => (await engine.retest({ finding, endpoint: findEndpoint(finding) })).stillExists,
        );
      result = { findings, gaps, state: structuredClone(state), retests: await retestInjections() };
      serve(createStoredValuesApp(true).app);
      result.fixedRetests = await retestInjections();
      result.errors = logs.filter(({ level }) => level === 'error');
    });
  }, 180_000);

  test('are followed to the pages that use them', () => {
    expect(result.errors).toEqual([]);
    expect(result.findings.map((finding) => `${finding.checkId} ${formatFindingLocation(finding)}`).sort()).toEqual([
      'sql-injection POST /alerts town',
      'sql-injection POST /tags town',
      'stored-xss POST /notes text',
      'stored-xss POST /trips/{id}/comments text',
      'template-injection POST /greetings town',
    ]);
    expect(result.gaps.filter(({ incomplete }) => incomplete)).toEqual([]);
  });

  test('have proofs that name the page, can be pasted, and tell a vulnerability from its fix', () => {
    expect(result.findings.find(({ endpoint }) => endpoint.path === '/alerts').evidence).toContain('GET /forecast');
    for (const { proof } of result.findings) execFileSync('bash', ['-n'], { input: renderCurl(proof) });
    expect(result).toMatchObject({ retests: [true, true, true], fixedRetests: [false, false, false] });
  });

  if (environment === 'staging')
    test('are removed wherever the application can remove them', () => {
      expect({ ...result.state, notes: [] }).toEqual(structuredClone(createStoredValuesApp(false).state));
    });
});
