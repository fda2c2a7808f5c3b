import { execFileSync } from 'node:child_process';
import { renderCurl } from '../../../http/curl.ts';
import { buildEndpoint, formatFindingLocation, withTester } from '../../support/checks.ts';
import { createTripsApp } from './trips-app.ts';

const buildMutation = (name, variables) => {
  const names = Object.keys(variables);
  const graphql = `mutation(${names.map((key) => `$${key}: String`)}) { ${name}(${names.map((key) => `${key}: $${key}`)}) }`;
  return buildEndpoint(`POST /graphql#mutation.${name}`, { graphql: variables }, { graphql });
};

const API_ENDPOINTS = [
  buildEndpoint('POST /branches', { json: { name: 'topic' } }),
  buildEndpoint('GET /branches/{branch}', { path: { branch: 'main' } }),
  buildEndpoint('PATCH /branches/{branch}', { path: { branch: 'main' }, json: { name: 'main', note: 'a' } }),
  buildEndpoint('DELETE /branches/{branch}', { path: { branch: 'main' } }),
  buildMutation('createNote', { text: 'a' }),
  buildMutation('editNote', { id: '1', note: 'a' }),
  buildMutation('deleteNote', { id: '1' }),
];

const { app, state } = createTripsApp();
let result;

beforeAll(async () => {
  await withTester(app, { environment: 'staging' }, async ({ engine, scan, endpoints, resources, modifications }) => {
    await engine.discover({ known: [], schemaUrls: [], budgetMs: 30_000 });
    const { findings, gaps, surface } = await scan([...endpoints, ...API_ENDPOINTS], ['sql-injection', 'stored-xss']);
    const finding = findings.find(({ endpoint }) => endpoint.path === '/trips/{id}/edit');
    const endpoint = surface.find(({ path }) => path === finding?.endpoint.path);
    const retest = finding && (await engine.retest({ finding, endpoint }));
    await engine.cleanUp({ resources: [...resources.values()].filter(({ status }) => status === 'created') });
    result = { findings, gaps, retest, modifications, endpoints, resources: [...resources.values()] };
  });
}, 120_000);

test('edit forms, actions, slugs and mutations are tested on records that the run created', () => {
  expect(result.findings.map(formatFindingLocation).sort()).toEqual([
    'PATCH /branches/{branch} note',
    'POST /graphql#mutation.editNote note',
    'POST /guestbook message',
    'POST /parcels/{id}/release note',
    'POST /trips/{id}/edit note',
  ]);
  expect(result.gaps.filter(({ incomplete }) => incomplete)).toEqual([]);
});

test('existing records are unchanged, and every removable record is gone', () => {
  expect({ ...state, guestbook: [] }).toEqual(createTripsApp().state);
  expect(result.resources.filter(({ status }) => status === 'removed').length).toBeGreaterThan(10);
});

test('the records that cannot be removed are few, and each is reported', () => {
  const leftBehind = result.resources.filter(({ status }) => status !== 'removed');
  expect(leftBehind.map(({ request }) => new URL(request.split(' ')[1]).pathname)).toEqual(
    state.guestbook.map(() => '/guestbook'),
  );
  expect(state.guestbook.length).toBeLessThanOrEqual(25);
});

test('a blank form that overwrites a setting is restored, reported and remembered as an update', () => {
  expect(result.modifications).toMatchObject([{ request: expect.stringMatching(/^POST .*\/haslo$/), restored: true }]);
  expect(result.endpoints.find(({ method, path }) => method === 'POST' && path === '/haslo').recipe.overwrites).toBe(
    true,
  );
});

test('a proof creates its own record, so it can be retested and pasted', () => {
  const { proof } = result.findings.find(({ endpoint }) => endpoint.path === '/trips/{id}/edit');
  expect(proof.steps.filter(({ method }) => method === 'POST').map(({ url }) => new URL(url).pathname)).toEqual([
    '/trips',
    '/trips/__assay_own1__/edit',
    '/trips/__assay_own1__/edit',
  ]);
  execFileSync('bash', ['-n'], { input: renderCurl(proof) });
  expect(result.retest).toMatchObject({ stillExists: true });
});
