import { execFile } from 'node:child_process';
import { createHmac } from 'node:crypto';
import { promisify } from 'node:util';
import { renderCurl } from '../../../../http/curl.ts';
import { buildEndpoint, createTestApp, describeCheck, withTester } from '../../../support/checks.ts';

const encodeJwtPart = (json) => Buffer.from(JSON.stringify(json)).toString('base64url');
const signJwt = (text) => createHmac('sha256', 'key').update(text).digest('base64url');
const signingInput = `${encodeJwtPart({ alg: 'HS256' })}.${encodeJwtPart({ sub: 'alice' })}`;
const token = `${signingInput}.${signJwt(signingInput)}`;
const setup = { credentials: [{ role: 'alice', type: 'bearer', token }] };
const endpoints = ['/public', '/me'].map((path) => buildEndpoint(`GET ${path}`, {}, { authRequired: true }));

function addRoutes(app, acceptsUnsigned) {
  app.get('/public', (_request, response) => response.json({ news: 'none today' }));
  app.get('/me', (request, response) => {
    const [header, claims, signature] = (request.get('authorization') ?? '').slice(7).split('.');
    const [headerJson, body] = [header, claims].map((part = '') => Buffer.from(part, 'base64url').toString());
    if (!body.includes('alice')) return response.sendStatus(401);
    const isSigned = signature === signJwt(`${header}.${claims}`);
    return isSigned || acceptsUnsigned(headerJson)
      ? response.json({ name: 'Alice Example' })
      : response.sendStatus(401);
  });
}

describeCheck('unverified-token', {
  routes: (app, safe) => addRoutes(app, () => !safe),
  setup,
  endpoints,
  expectedFindings: ['site'],
  extraTests: (results) =>
    test('the finding contains no part of the token', () => {
      for (const part of token.split('.')) expect(JSON.stringify(results.vulnerable.findings)).not.toContain(part);
    }),
});

test('a server that accepts only the algorithm "none" is found, and the proof works in a shell', async () => {
  const app = createTestApp((expressApp) => addRoutes(expressApp, (headerJson) => headerJson.includes('"none"')));
  await withTester(app, setup, async ({ scan }) => {
    const { findings } = await scan(endpoints, ['unverified-token']);
    expect(findings.map(({ evidence }) => evidence)).toEqual([expect.stringContaining('"none"')]);
    const env = { PATH: process.env.PATH, ALICE_AUTHORIZATION: `Bearer ${token}` };
    const { stdout } = await promisify(execFile)('bash', ['-c', renderCurl(findings[0].proof)], { env });
    expect(stdout.match(/(?<=HTTP\/1.1 )\d+/g)).toEqual(['200', '200', '401']);
  });
}, 60_000);
