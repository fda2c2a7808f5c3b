import { execFile } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import express from 'express';
import { createCiClientRouter } from '../../../api/ci-client.ts';
import { getPackageRoot } from '../../../lib/paths.ts';
import { createTestCa } from '../../support/tls.ts';

export const SHA = 'a'.repeat(40);
export const createIssue = (fields = {}) => ({
  id: '1',
  issueLabel: 'VULN-1',
  name: 'SQL injection in q',
  severity: 'high',
  status: 'open',
  method: 'GET',
  endpoint: '/search',
  url: 'https://assay.example.com/issue',
  isNew: false,
  ...fields,
});
export const createStatus = ({ complete = true, ...fields } = {}) => ({
  label: 'PEN-1',
  status: 'completed',
  issues: [],
  progress: { completedEndpoints: 2, totalEndpoints: 3 },
  coverage: { complete, tested: 2, total: 3, known: 3, notTested: [] },
  url: 'https://assay.example.com/run',
  ...fields,
});

let directory;
beforeAll(async () => {
  directory = await mkdtemp(join(tmpdir(), 'assay-client-'));
  await symlink(join(getPackageRoot(), 'bin/assay.js'), join(directory, 'assay'));
});
afterAll(() => rm(directory, { recursive: true }));

/**
 * Runs a shell `script` against a service that sends `responses` in order: a status object, an HTTP code, or `drop`.
 */
export async function runShellScript(script: string, responses, getEnvironment = () => ({}), { tls = false } = {}) {
  const cwd = await mkdtemp(join(directory, 'job-'));
  const dispatches = [];
  const clientApp = express().use('/api/v1', createCiClientRouter());
  async function handleRequest(request, response) {
    if (request.url.includes('/moved/')) return void response.writeHead(301, { location: '/' }).end();
    if (request.url.endsWith('.mjs')) return void clientApp(request, response);
    if (request.headers.authorization !== 'Bearer key')
      return void response.writeHead(401).end('{"error":"Invalid API key"}');
    if (request.method === 'POST') {
      dispatches.push(await json(request));
      return void response.end(
        JSON.stringify({ scanId: 'scan', label: 'PEN-1', status: 'queued', message: 'Queued.' }),
      );
    }
    const scripted = responses.length > 1 ? responses.shift() : responses[0];
    if (scripted === 'drop') request.socket.destroy();
    else if (typeof scripted === 'number') response.writeHead(scripted).end('<h1>Bad gateway</h1>');
    else response.end(JSON.stringify(scripted));
  }
  const ca = tls ? createTestCa() : undefined;
  const server = ca ? createHttpsServer(ca.issue('localhost'), handleRequest) : createServer(handleRequest);
  if (ca) await writeFile(join(cwd, 'ca.pem'), ca.certificate);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `${tls ? 'https://localhost' : 'http://127.0.0.1'}:${server.address().port}/api/v1`;
  const variables = {
    PATH: `${directory}:${process.env.PATH}`,
    SERVICE_API_URL: url,
    SERVICE_API_KEY: 'key',
    ...(tls && { NODE_EXTRA_CA_CERTS: 'ca.pem' }),
    ...getEnvironment(url),
  };
  const result = await new Promise((resolve) =>
    execFile('bash', ['--norc', '-ec', script], { cwd, env: variables }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    ),
  );
  server.close();
  return { ...result, dispatches, cwd };
}
