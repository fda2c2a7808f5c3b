// Measures the overhead of a session cookie, MCP and a linked ticket, each against the same request with an API key.

import { randomBytes, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { hashPassword } from 'better-auth/crypto';
import { pino } from 'pino';
import { request } from 'undici';
import { hashToken } from '../../core/identity/accounts/mcp-connections.ts';
import { createUser } from '../../core/identity/accounts/users.ts';
import { connectDatabase, type Db } from '../../core/platform/db/connect.ts';
import { getPackageRoot } from '../../lib/paths.ts';
import { seedBenchDatabase } from '../api/seed.ts';
import { startBenchServer } from '../api/server.ts';
import { computeMedian } from '../median.ts';
import { startTempStack } from '../stack.ts';

const LOGIN = { email: 'bench@example.com', password: randomUUID() };
const ACCESS_TOKEN = randomUUID();

/** Inserts a member with an MCP grant, and a ticket for VULN-2 in a tracker that no worker synchronizes. */
async function seedAccount(db: Db, workspaceId: string, origin: string) {
  const { id: userId } = await createUser(
    db,
    { name: 'Bench', email: LOGIN.email },
    await hashPassword(LOGIN.password),
  );
  const [referenceId, trackerId, now] = [randomUUID(), randomUUID(), new Date()];
  await db('memberships').insert({ id: referenceId, workspaceId, userId, role: 'member' });
  const grant = { clientId: 'bench', userId, referenceId, scopes: '["read"]', createdAt: now };
  await db('oauthClient').insert({ clientId: 'bench', redirectUris: '[]' });
  await db('oauthConsent').insert({ ...grant, updatedAt: now });
  const token = {
    token: hashToken(ACCESS_TOKEN),
    resources: `["${origin}/mcp"]`,
    expiresAt: new Date(Date.now() + 3.6e6),
  };
  await db('oauthAccessToken').insert({ ...grant, ...token });
  const tracker = { provider: 'linear', name: 'Bench', baseUrl: 'https://tracker.invalid', project: 'B', sealed: '' };
  await db('trackers').insert({ ...tracker, id: trackerId, workspaceId });
  await db('tickets').insert({ workspaceId, trackerId, issueId: db('issues').where({ number: 2 }).select('id') });
}

export async function runBenchmark(args: string[]): Promise<void> {
  const { quick } = parseArgs({ args, options: { quick: { type: 'boolean' } } }).values;
  const [size, samples] = quick ? [2000, 100] : [20_000, 500];
  await using resources = new AsyncDisposableStack();
  const stack = resources.use(await startTempStack());
  const { databaseUrl, workspaceId, key } = await seedBenchDatabase(stack.databaseUrl, size);
  const { origin, stop } = await startBenchServer([join(getPackageRoot(), 'cli/main.ts'), 'api'], {
    PORT: '0',
    DATABASE_URL: databaseUrl,
    TEMPORAL_ADDRESS: stack.temporalAddress,
    SERVICE_MASTER_KEY: randomBytes(32).toString('base64'),
  });
  resources.defer(stop);
  const db = connectDatabase(databaseUrl, pino({ level: 'silent' }));
  await seedAccount(db, workspaceId, origin).finally(() => db.destroy());

  async function sendRequest(method: string, path: string, extraHeaders: Record<string, string>, json?: object) {
    const headers = {
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
      ...extraHeaders,
    };
    const { statusCode, body } = await request(origin + path, { method, headers, body: JSON.stringify(json) });
    const text = await body.text();
    if (statusCode !== 200 || /"isError":true|"error":\{/.test(text)) throw new Error(`${path}: ${statusCode} ${text}`);
    return text;
  }
  const { token } = JSON.parse(await sendRequest('POST', '/api/v1/account/sign-in', {}, LOGIN));
  const [keyHeaders, cookieHeaders] = [{ 'x-api-key': key }, { cookie: `assay.session_token=${token}` }];
  const createGetRequest = (path: string, headers: Record<string, string>) => () =>
    sendRequest('GET', `/api/v1${path}`, headers);
  const createToolCall = (name: string, input: object) => () => {
    const call = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: input } };
    return sendRequest('POST', '/mcp', { authorization: `Bearer ${ACCESS_TOKEN}` }, call);
  };
  const createStatusToggle = (label: string) => (iteration: number) =>
    sendRequest('PATCH', `/api/v1/issues/${label}`, keyHeaders, { status: iteration % 2 ? 'open' : 'closed' });

  type Variant = (iteration: number) => Promise<unknown>;
  const comparisons: Record<string, [Variant, Variant]> = {
    'One issue, by cookie': [
      createGetRequest('/issues/VULN-7', cookieHeaders),
      createGetRequest('/issues/VULN-7', keyHeaders),
    ],
    'One issue, by MCP': [
      createToolCall('get_issue', { issueId: 'VULN-7' }),
      createGetRequest('/issues/VULN-7', keyHeaders),
    ],
    '25 issues, by MCP': [
      createToolCall('list_issues', {}),
      createGetRequest('/search/issues?limit=25&sort=newest', keyHeaders),
    ],
    'A status change, with a ticket': [createStatusToggle('VULN-2'), createStatusToggle('VULN-3')],
  };
  console.log('| Median milliseconds | This way | By API key alone | Ratio |\n| --- | --- | --- | --- |');
  for (const [name, variants] of Object.entries(comparisons)) {
    const times: [number[], number[]] = [[], []];
    // The variants alternate, so that machine load affects both equally. The first third of the iterations is warm-up.
    for (let iteration = -samples / 2; iteration < samples; iteration++) {
      for (const variantIndex of [0, 1] as const) {
        const start = performance.now();
        await variants[variantIndex](iteration);
        if (iteration >= 0) times[variantIndex].push(performance.now() - start);
      }
    }
    const [measured, baseline] = [computeMedian(times[0]), computeMedian(times[1])];
    console.log(`| ${name} | ${measured.toFixed(1)} | ${baseline.toFixed(1)} | ${(measured / baseline).toFixed(2)} |`);
  }
}
