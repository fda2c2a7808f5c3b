import { createTargetTools } from '../../agent/target-tools.ts';
import { boardStep, createDepotApp, createSearchStep, createStep } from '../agent/depot-app.ts';
import {
  BEARER_CREDENTIALS,
  buildEndpoint,
  createTestApp,
  formatFindingLocation,
  getBearerUser,
  withTester,
} from '../support/checks.ts';

test('a proposed proof is reported with the least privileged role that works, and cannot claim advisories', async () => {
  const app = createTestApp((app) =>
    app.get('/search', ({ query }, response) =>
      response.send(query.q === "tea'" ? 'You have an error in your SQL syntax' : 'No results'),
    ),
  );
  await withTester(app, { credentials: BEARER_CREDENTIALS }, async ({ engine, origin, findings }) => {
    await engine.plan({ surface: [{ ...buildEndpoint('GET /search', { query: { q: 'tea' } }), origin }] });
    const buildStep = (name, value) => ({
      name,
      role: 'admin',
      method: 'GET',
      url: `${origin}/search?q=${value}`,
      headers: [],
    });
    await engine.propose({
      targetId: null,
      steps: [buildStep('probe', 'tea%27'), buildStep('control', 'tea%27%27')],
      assertion: { kind: 'syntax-error', language: 'sql', probe: 'probe', control: 'control' },
      input: { position: 'query', name: 'q' },
    });
    const { reasons } = await engine.propose({
      targetId: null,
      steps: [buildStep('probe', 'a'), buildStep('absent', 'b')],
      assertion: { kind: 'library-version' },
    });
    expect(reasons).toEqual(['Only a built-in check may use the assertion "library-version"']);
    expect(findings).toMatchObject([{ cvss: { score: 9.8 }, proof: { steps: [{ role: null }, { role: null }] } }]);
  });
}, 60_000);

const SQL_ERROR = { kind: 'syntax-error', language: 'sql', probe: 'probe', control: 'control' };

const createTools = ({ engine, origin }, testTemplate?) =>
  createTargetTools({ engine, origin, targetId: null, redact: (text) => text, testTemplate });

test('proofs vary an encoded value, an earlier write or a path segment, and rejections name their cause', async () => {
  await withTester(createDepotApp(false), {}, async (run) => {
    await run.engine.plan({ surface: [] });
    const tools = createTools(run);
    const propose = (buildSteps) =>
      tools.propose_proof.run({
        steps: [buildSteps('control', "north''"), buildSteps('probe', "north'")].flat(),
        assertion: SQL_ERROR,
      });
    const send = (...steps) => tools.send_requests.run({ steps });
    const register = (...steps) => tools.register_request.run({ steps, description: '' });

    await propose(createSearchStep);
    await propose((name, lane) => createStep(name, `GET /lanes/${lane}`));
    await propose((name, lane) => [
      createStep(name, 'POST /watches', { body: JSON.stringify({ lane }) }),
      createStep(`read ${name}`, 'GET /digest', { observesPrevious: true }),
    ]);
    expect(run.findings.map(formatFindingLocation)).toEqual([
      'GET /search filter.lane',
      'GET /lanes/{id} id',
      'POST /watches lane',
    ]);
    expect(await propose((name, lane) => createStep(name, `GET /search?filter=${lane}`))).toMatch(
      /^Dropped: .*status 400.*filter must be base64/s,
    );

    const sessionStep = createStep('session', 'GET /session', {
      captures: [{ name: 'guard', from: 'cookie', key: 'depot_guard' }],
    });
    expect(await send(sessionStep)).toContain('Cookies: {"depot_guard":"[masked]"}');
    expect(await send(sessionStep, createStep('leak', 'POST /watches', { body: 'lane=__assay_guard__' }))).toMatch(
      /^Refused: Step "leak" may send the cookie depot_guard only/,
    );
    const missingBoard = { ...boardStep, url: '/nothing' };
    expect(await send(missingBoard, createStep('page', 'GET /boards/__assay_board__'))).toMatch(
      /^Refused: .*needs the value "board".*## board: 404.*matched nothing: board/s,
    );
    expect(await register(missingBoard, createStep('page', 'GET /boards/__assay_board__'))).toContain(
      'is not in the response to step',
    );
    expect(await register(createStep('search', 'GET /search?filter=a'))).toMatch(
      /^Refused: The baseline request returned status 400.*filter must be base64/s,
    );

    const sendXml = (body) => send(createStep('xml', 'POST /watches', { body }));
    expect(await sendXml('<a xmlns="http://example.org/a" xmlns:b="https://example.org/b"/>')).toMatch(/^## xml: 422/);
    expect(await sendXml('<a href="http://example.org/a"/>')).toContain('names the host example.org');
    const encodedScript = encodeURIComponent(btoa('{"lane":"<script>alert(1)</script>"}'));
    expect(await send(createStep('script', `GET /search?filter=${encodedScript}`))).toContain('sends "alert("');

    expect(await tools.use_browser.run({ url: '/console' })).toMatch(/filter=none\n-> 400\n.*filter must be base64/);
  });
}, 120_000);

test('on staging, a template writes below the parent that its prerequisite creates, which is then removed', async () => {
  const boards = new Map([['7', ['Existing']]]);
  await withTester(createDepotApp(false, boards), { environment: 'staging' }, async (run) => {
    const { engine, origin } = run;
    const surface = ['GET /boards/{id}/edit', 'DELETE /boards/{id}'].map((line) => ({
      ...buildEndpoint(line, { path: { id: '7' } }),
      origin,
    }));
    await engine.plan({ surface });
    const tools = createTools(run, (endpoint) =>
      engine.runChecks({ targetId: 'cards', endpoint, objectives: [{ checkId: 'stored-xss', text: '' }] }),
    );
    const register = (...steps) => tools.register_request.run({ steps, description: '' });
    const createCardStep = (id) => createStep('card', `POST /boards/${id}/cards`, { body: '{"text":"Fragile"}' });

    expect(await tools.send_requests.run({ steps: [createStep('edit', 'GET /boards/7/edit')] })).toContain('Existing');
    expect(await register(boardStep, createCardStep(7))).toMatch(/^Refused/);
    expect(await register(boardStep, createCardStep('__assay_board__'))).toContain('Stored cross-site scripting');
    await engine.cleanUp({ resources: [...run.resources.values()].filter(({ status }) => status === 'created') });
    expect([...boards]).toEqual([['7', ['Existing']]]);
  });
}, 120_000);

test('other roles address the object that a prerequisite creates as the template’s role', async () => {
  const owners = new Map();
  let checksOwner = true;
  const app = createTestApp((app) => {
    app.use((request, response, next) => (getBearerUser(request) ? next() : response.sendStatus(401)));
    app.post('/drafts', (request, response) => {
      const id = String(100 + owners.size);
      owners.set(id, { user: getBearerUser(request), text: 'A private draft of the quarterly report' });
      response.status(201).json({ id });
    });
    app.all('/drafts/:id', (request, response) => {
      const draft = owners.get(request.params.id);
      if (!draft || (checksOwner && draft.user !== getBearerUser(request)))
        return response.sendStatus(draft ? 403 : 404);
      if (request.method === 'PUT') draft.text = String(request.body?.text);
      response.json({ id: request.params.id, owner: draft.user, text: draft.text });
    });
  });
  await withTester(app, { credentials: BEARER_CREDENTIALS }, async (run) => {
    await run.engine.plan({ surface: [] });
    const surface = [];
    const tools = createTools(run, async (endpoint) => {
      surface.push(endpoint);
      return { refused: 'It is tested below' };
    });
    const captures = [{ name: 'draft', from: 'json', key: 'id' }];
    const draftStep = createStep('draft', 'POST /drafts', { role: 'alice', body: '{}', captures });
    for (const overrides of [{}, { method: 'PUT', body: '{"text":"Draft"}' }]) {
      const step = createStep('use', 'GET /drafts/__assay_draft__', { role: 'alice', ...overrides });
      expect(await tools.register_request.run({ steps: [draftStep, step], description: '' })).toContain('tested below');
    }
    const { findings, results } = await run.scan(surface);
    expect(findings.map(({ name }) => name)).toEqual([]);
    expect(results).toMatchObject([
      { tested: true, notTested: [] },
      { tested: true, notTested: [] },
    ]);
    checksOwner = false;
    const vulnerableScan = await run.scan(surface.slice(0, 1), ['object-level-authorization']);
    expect(vulnerableScan.findings).toMatchObject([{ cwe: 'CWE-639', input: { name: 'id' } }]);
  });
}, 120_000);
