import { randomUUID } from 'node:crypto';
import { DatabaseSync } from 'node:sqlite';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { createProbeBatcher } from '../../../engine/scanner/probe-batcher.ts';
import { buildEndpoint, createTestApp, escapeHtml, formatFindingLocation, withTester } from '../../support/checks.ts';

test('each probe gets a result with the effect that it has alone, and tasks never overlap', async () => {
  const probeEffects = fc.array(fc.array(fc.boolean(), { maxLength: 4 }), { maxLength: 12 });
  const property = fc.asyncProperty(probeEffects, async (effectsByInput) => {
    const target = {
      buildStep: (_name, overrides) => ({ url: '', headers: [], overrides }),
      send: async ({ overrides }) => ({ response: { hasEffect: overrides.some(({ value }) => value) } }),
      isSamePage: async (a, b) => a.response.hasEffect === b.response.hasEffect,
    };
    const group = { reference: { response: { hasEffect: false } }, referenceOverrides: [] };
    const inputs = effectsByInput.map((_, index) => ({ name: `input${index}` }));
    const batcher = createProbeBatcher(target, new Map(inputs.map((input) => [input, group])));
    const observedEffects = inputs.map(() => []);
    let runningCount = 0;
    const createTask = (input, index) => async () => {
      for (const value of effectsByInput[index]) {
        expect(++runningCount).toBe(1);
        await Promise.resolve();
        runningCount--;
        const { response } = await batcher.sendProbe({ input, override: { input, value } });
        observedEffects[index].push(response.hasEffect);
      }
    };
    await batcher.runInLockstep(inputs.map(createTask));
    expect(observedEffects).toEqual(effectsByInput);
  });
  await fc.assert(property, { seed: 17 });
});

const buildFields = (count, prefix, value) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`${prefix}${index}`, value]));

function addRoutes(app) {
  const db = new DatabaseSync(':memory:');
  const runQuery = (value) => db.prepare(`SELECT 1 WHERE 'tea' = '${value}'`).all();
  app.post('/inert', (_request, response) => response.send('<p>Thank you</p>'));
  app.post('/blind', async (request, response) => {
    if (request.body.action === 'store')
      await sleep(1000 * Number(/SELECT SLEEP\(([\d.]+)\)/.exec(request.body.text13)?.[1] ?? 0));
    response.send('<p>Thank you</p>');
  });
  app.post('/validated', ({ body }, response) => {
    const isInvalid = (name) =>
      name.startsWith('count') ? !/^\d+$/.test(body[name]) : name === 'text0' && body[name].length > 8;
    const renderError = (name) =>
      `<div><p class="error">Invalid ${name}</p><input name="${name}" value="${escapeHtml(body[name])}"></div>`;
    const invalidNames = Object.keys(body).filter(isInvalid);
    if (invalidNames.length > 0) return response.send(`<form>${invalidNames.map(renderError).join('')}</form>`);
    try {
      runQuery(body.text5);
      response.send('<p>Thank you</p>');
    } catch (error) {
      response.status(500).send(escapeHtml(error.message));
    }
  });
}

test('inputs that do not react share their probes, and hide no vulnerable input', async () => {
  await withTester(createTestApp(addRoutes), {}, async ({ scan }) => {
    const countRequests = async (inputCount) =>
      (await scan([buildEndpoint('POST /inert', { form: buildFields(inputCount, 'text', 'tea') })])).requests.length;
    expect(await countRequests(50)).toBeLessThanOrEqual(1.5 * (await countRequests(5)));

    const texts = buildFields(20, 'text', 'tea');
    const endpoints = [
      buildEndpoint('POST /blind', { form: { action: 'store', ...texts } }),
      buildEndpoint('POST /validated', { form: { ...buildFields(8, 'count', '1'), ...texts } }),
    ];
    const { findings, gaps } = await scan(endpoints, ['sql-injection']);
    expect(findings.map(formatFindingLocation)).toEqual(['POST /blind text13', 'POST /validated text5']);
    expect(gaps).toEqual([]);
  });
});

test('a form on every page is tested on two of them, and on a page where it behaves differently', async () => {
  const app = createTestApp((app) =>
    app.all('/page:index', ({ params, body }, response) => {
      const isBroken = params.index === '31' && body?.topic.split("'").length % 2 === 0;
      response.status(isBroken ? 500 : 200).send(isBroken ? 'unrecognized token: x' : `<p>${params.index}`);
    }),
  );
  const form = { state: 'blank', references: [] };
  const endpoints = Array.from({ length: 40 }, (_, index) => [
    buildEndpoint(`GET /page${index}`),
    buildEndpoint(`POST /page${index}`, { form: { topic: 'tea' } }, { form }),
  ]).flat();
  await withTester(app, {}, async ({ scan }) => {
    const { findings, gaps, requests } = await scan(endpoints, ['sql-injection']);
    expect(findings.map(formatFindingLocation)).toEqual(['POST /page31 topic']);
    expect(gaps.map(({ code }) => code)).toEqual(Array(37).fill('same-handler'));
    expect(gaps[0].cause).toContain('POST /page0 and POST /page1');
    expect(requests.filter(({ method, url }) => method === 'POST' && url.endsWith('/page20'))).toHaveLength(2);
  });
});

test.each([
  ['can be reused', true, 5],
  ['is valid once', false, Number.POSITIVE_INFINITY],
])('a CSRF token that %s is fetched only as often as needed', async (_name, isReusable, maxFetchCount) => {
  const tokens = new Set();
  const app = createTestApp((app) => {
    app.get('/form', (_request, response) => {
      const token = randomUUID();
      tokens.add(token);
      response.send(`<form method="post"><input type="hidden" name="csrf" value="${token}"></form>`);
    });
    app.post('/form', ({ body }, response) => {
      if (!(isReusable ? tokens.has(body.csrf) : tokens.delete(body.csrf))) return response.sendStatus(403);
      response.send(body.file.includes('../etc/passwd') ? 'root:x:0:0:root:/root:/bin/sh\n' : 'No such report');
    });
  });
  const extraInputs = [{ position: 'form', name: 'csrf', value: '', kind: 'anti-forgery' }];
  const endpoint = buildEndpoint('POST /form', { form: { file: 'a' } }, { formPage: '/form', extraInputs });
  await withTester(app, {}, async ({ scan }) => {
    const { requests } = await scan([endpoint], ['sql-injection', 'command-injection']);
    const fetches = requests.filter(
      ({ method, url, targetId }) => method === 'GET' && targetId && url.endsWith('/form'),
    );
    expect(fetches.length).toBeLessThanOrEqual(maxFetchCount);
    expect(requests.filter(({ response }) => response.status === 403).length).toBeLessThanOrEqual(2);
    expect((await scan([endpoint], ['path-traversal'])).findings).toHaveLength(1);
  });
});
