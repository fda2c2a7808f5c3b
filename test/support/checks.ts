import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import http from 'node:http';
import https from 'node:https';
import express from 'express';
import { Finding } from '../../contracts/finding.ts';
import { CHECKS } from '../../engine/checks/index.ts';
import { renderCurl } from '../../http/curl.ts';
import { withEngine } from './engine.ts';

/** Three roles whose bearer token is `token-of-NAME`. */
export const BEARER_CREDENTIALS = ['alice', 'bob', 'admin'].map((role) => ({
  role,
  type: 'bearer',
  token: `token-of-${role}`,
  privileged: role === 'admin',
}));
export const getBearerUser = (request) => /^Bearer token-of-(\w+)$/.exec(request.get('authorization') ?? '')?.[1];

export const escapeHtml = (text) => String(text).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

/**
 * Builds an endpoint without its origin: `buildEndpoint('POST /a/{id}', { path: { id: '1' }, json: { n: 2 } }, {
 * formPage: '/a' })`.
 */
export function buildEndpoint(
  requestLine,
  inputs = {},
  { type = 'web-endpoint', authRequired = null, extraInputs = [], ...recipe } = {},
) {
  const [method, path] = requestLine.split(' ');
  const listedInputs = Object.entries(inputs).flatMap(([position, values]) =>
    Object.entries(values).map(([name, value]) => ({ position, name, value })),
  );
  return {
    method,
    path,
    type,
    description: '',
    authRequired,
    recipe: { inputs: [...listedInputs, ...extraInputs], ...recipe },
  };
}

/** Creates an express app with the usual body parsers, and calls `addRoutes(app)`. */
export function createTestApp(addRoutes) {
  const app = express().set('query parser', 'extended');
  app.use(express.urlencoded({ extended: true }), express.json(), express.text({ type: ['*/xml', 'multipart/*'] }));
  addRoutes(app);
  return app.use((error, _request, response, _next) =>
    response.status(error.status ?? 500).send('Something went wrong'),
  );
}

/**
 * Serves `app` on loopback and calls `callback` with the real engine in its sandbox. `serve(nextApp)` swaps the app,
 * and `scan(endpoints, checkIds?)` plans and tests, and returns the findings, gaps and requests of that scan.
 */
export async function withTester(app, setup, callback) {
  let currentApp = app;
  const handler = (request, response) => currentApp(request, response);
  const server = (setup.tls ? https.createServer(setup.tls, handler) : http.createServer(handler)).listen(
    0,
    '127.0.0.1',
  );
  await once(server, 'listening');
  const origin = `${setup.tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`;
  try {
    return await withEngine(
      { origin, environment: 'disposable', credentials: setup.getCredentials?.(origin), ...setup },
      (run) => {
        async function scan(endpoints, checkIds?) {
          const [findingCount, requestCount] = [run.findings.length, run.requests.length];
          const surface = endpoints.map((endpointSpec) => ({ ...endpointSpec, origin }));
          const plans = await run.engine.plan({ surface });
          const isSelected = ({ checkId }) => !checkIds || checkIds.includes(checkId);
          const repeatsSiteChecks = CHECKS.some(({ id, scope }) => scope === 'site' && checkIds?.includes(id));
          const siteResults = repeatsSiteChecks ? [await run.engine.testSite({ origin })] : [];
          const results = [];
          for (const [index, endpointSpec] of surface.entries()) {
            const objectives = plans[index].objectives.filter(isSelected);
            results.push(
              await run.engine.test({ targetId: String(index), endpoint: endpointSpec, objectives, repeatsSiteChecks }),
            );
          }
          results.push(...siteResults);
          return {
            surface,
            results,
            findings: run.findings.slice(findingCount).filter(isSelected),
            gaps: results.flatMap(({ notTested }) => notTested),
            requests: run.requests.slice(requestCount),
          };
        }
        const serve = (nextApp) => {
          currentApp = nextApp;
        };
        return callback({ ...run, origin, scan, serve, server });
      },
    );
  } finally {
    server.close().closeAllConnections();
  }
}

/** Returns `GET /path input`, with ` (in-review)` where that applies; `site` for a site-wide finding. */
export const formatFindingLocation = ({ endpoint: findingEndpoint, input, status }) =>
  [
    findingEndpoint ? `${findingEndpoint.method} ${findingEndpoint.path}` : 'site',
    input?.name,
    status === 'open' ? '' : `(${status})`,
  ]
    .filter(Boolean)
    .join(' ');

/**
 * Defines the tests that every check must pass. `routes(app, safe)` adds the vulnerable handlers, or the fixed ones if
 * `safe`. `expectedFindings` lists the `formatFindingLocation` of each finding. `extraTests(results)` may add tests on
 * `results.vulnerable` and `results.safe`.
 */
export function describeCheck(
  id,
  { routes, endpoints = [], expectedFindings, setup = {}, extraTests = (_results) => {} },
) {
  describe(id, () => {
    const results = {};

    beforeAll(async () => {
      const createVariant = (safe) => createTestApp((app) => routes(app, safe));
      await withTester(createVariant(false), setup, async ({ engine, scan, serve, logs }) => {
        results.vulnerable = await scan(endpoints, [id]);
        const [finding] = results.vulnerable.findings;
        const isFindingEndpoint = ({ method, path }) =>
          method === finding.endpoint?.method && path === finding.endpoint?.path;
        const retest = () =>
          finding && engine.retest({ finding, endpoint: results.vulnerable.surface.find(isFindingEndpoint) ?? null });
        results.retestVulnerable = await retest();
        serve(createVariant(true));
        results.safe = await scan(endpoints, [id]);
        results.retestFixed = await retest();
        serve(createTestApp((app) => app.use((_request, response) => response.sendStatus(403))));
        results.retestForbidden = await retest();
        results.errors = logs.filter(({ level }) => level === 'error');
      });
    }, 180_000);

    test('reports each vulnerability of the vulnerable handlers once', () => {
      expect(results.errors).toEqual([]);
      expect(results.vulnerable.findings.map(formatFindingLocation).sort()).toEqual(expectedFindings.toSorted());
    });

    test('finds nothing in the safe handlers', () => {
      expect(results.safe.findings.map(formatFindingLocation)).toEqual([]);
    });

    test('stays within its budget and leaves nothing untested', () => {
      expect([...results.vulnerable.gaps, ...results.safe.gaps].filter(({ incomplete }) => incomplete)).toEqual([]);
    });

    test('writes findings that are valid, short and free of session tokens, with a proof that bash can parse', () => {
      for (const finding of results.vulnerable.findings) {
        expect(Finding.parse(finding)).toEqual(finding);
        expect(finding.name).toContain(finding.input?.name ?? '');
        for (const { excerpt } of finding.observations) expect(excerpt.length).toBeLessThan(500);
        expect(JSON.stringify(finding)).not.toContain('token-of-');
        execFileSync('bash', ['-n'], { input: renderCurl(finding.proof) });
      }
    });

    test('a retest distinguishes a remaining vulnerability, a fix and a site-wide 403', () => {
      expect(results.retestVulnerable).toMatchObject({ stillExists: true });
      expect(results.retestFixed).toMatchObject({ stillExists: false, error: null });
      expect(results.retestForbidden).toMatchObject({ stillExists: null, error: expect.any(String) });
    });

    extraTests(results);
  });
}
