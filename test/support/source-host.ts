// A source host on loopback: real git behind real TLS, and a fake of each host's API, written from its reference.
import { execFile, spawn } from 'node:child_process';
import { createHmac, randomBytes, randomInt, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:https';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { FAKE_SOURCE_HOSTS } from './source-host-apis.ts';
import { createTestCa } from './tls.ts';

const HOST = 'code.example.com';
const GIT_ENV = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_CONFIG_GLOBAL: '/dev/null' };

/** Serves the request with `git http-backend`, git's CGI program. */
async function serveGit(repository, path: string, request, body: Buffer, response) {
  const env = {
    ...GIT_ENV,
    GIT_PROJECT_ROOT: repository.directory,
    GIT_HTTP_EXPORT_ALL: '1',
    REMOTE_USER: 'test',
    REQUEST_METHOD: request.method,
    PATH_INFO: `/.git${path}`,
    QUERY_STRING: request.url.split('?')[1] ?? '',
    CONTENT_TYPE: request.headers['content-type'] ?? '',
    HTTP_CONTENT_ENCODING: request.headers['content-encoding'] ?? '',
    GIT_PROTOCOL: request.headers['git-protocol'] ?? '',
  };
  const backend = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
  backend.stdin.on('error', () => undefined).end(body);
  const output = await buffer(backend.stdout);
  const headerEnd = output.indexOf('\r\n\r\n');
  const head = output.subarray(0, headerEnd).toString();
  const { Status = '200', ...headers } = Object.fromEntries(head.split('\r\n').map((line) => line.split(': ')));
  response.writeHead(Number.parseInt(Status, 10), headers).end(output.subarray(headerEnd + 4));
}

export async function startSourceHost(dns) {
  const root = await mkdtemp(join(tmpdir(), 'assay-host-'));
  const ca = createTestCa();
  const repositories = [];
  for (const name of [HOST, `api.${HOST}`]) dns.a.set(name, ['127.0.0.1']);

  const server = createServer(ca.issue(HOST, `api.${HOST}`), async (request, response) => {
    const body = await buffer(request);
    const [path] = request.url.split('?');
    const sendJson = (status: number, value = {}, headers = {}) =>
      void response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(value));
    const repository = repositories.find(({ name }) => path.includes(name));
    if (!repository) return sendJson(404);
    const { source, name, token, requests } = repository;
    const host = FAKE_SOURCE_HOSTS[source];
    const isGit = path.startsWith(`${host.gitPath(name)}/`);
    requests.push({ isGit, method: request.method, path });
    const override = repository.intercept?.({ isGit, path });
    if (override) return sendJson(...(override as [number]));

    const { authorization = '' } = request.headers;
    const basicCredentials = Buffer.from(authorization.replace(/^Basic /, ''), 'base64').toString();
    if (isGit) {
      if (!host.gitLogin(token).test(basicCredentials)) return sendJson(401, {}, { 'www-authenticate': 'Basic' });
      return serveGit(repository, path.slice(host.gitPath(name).length), request, body, response);
    }
    const requestUrl = request.headers.host.split(':')[0] + request.url;
    const base = host.api(HOST, name);
    if (!requestUrl.startsWith(base)) return sendJson(404);
    if (!host.isAuthorised(authorization, basicCredentials, token)) return sendJson(401);
    const requestLine = `${request.method} ${requestUrl.slice(base.length)}`;
    for (const [pattern, handle] of host.routes(repository)) {
      const match = pattern.exec(requestLine);
      if (!match) continue;
      const value = await handle(body.length ? JSON.parse(body.toString()) : undefined, ...match.slice(1));
      if (!value) return sendJson(404);
      return sendJson(value.errorStatus ?? (request.method === 'POST' ? 201 : 200), value);
    }
    sendJson(404);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `https://${HOST}:${server.address().port}`;

  /** A repository with one commit on `main`. The host serves its work tree's own `.git`. */
  async function createRepository(files = { 'README.md': 'Hello\n' }, source = 'GitHub') {
    const name = `shop-${randomBytes(6).toString('hex')}`;
    const directory = join(root, name);
    const host = FAKE_SOURCE_HOSTS[source];
    const identity = ['-c', 'user.name=Test Author', '-c', 'user.email=author@example.com'];
    const git = async (...args: string[]) =>
      (await promisify(execFile)('git', [...identity, ...args], { cwd: directory, env: GIT_ENV })).stdout.trim();

    /** Writes the files in `changes`, deletes those that are null, and returns the commit hash. */
    async function commit(changes: Record<string, string | null>, message = 'Change') {
      for (const [path, text] of Object.entries(changes)) {
        await mkdir(dirname(join(directory, path)), { recursive: true });
        await (text === null ? rm(join(directory, path)) : writeFile(join(directory, path), text));
      }
      await git('add', '--all');
      await git('commit', '--quiet', '--allow-empty', '--message', message);
      return git('rev-parse', 'HEAD');
    }

    await mkdir(directory);
    await git('init', '--quiet', '--initial-branch=main', '--template=');
    await git('config', 'uploadpack.allowFilter', 'true');
    const token = `token-${randomBytes(12).toString('hex')}`;
    const url = origin + host.webPath(name);
    const repository = {
      source,
      name,
      directory,
      url,
      token,
      repoId: host.numeric ? randomInt(1, 2 ** 31) : randomUUID(),
      first: await commit(files, 'Start'),
      isPublic: false,
      requests: [],
      statuses: [],
      comments: [],
      pulls: [],
      pipelines: [],
      /** The branches to which the token may not push. */
      protectedBranches: [],
      hasForkPullRequest: false,
      /** Set to answer a request with `[status, body, headers]`. */
      intercept: undefined,
      git,
      commit,
      /** What `POST /repositories` takes. */
      connection: { source, url, token, caCertificate: ca.certificate },

      /** Sends a `push` or `pull` event as the host would. */
      async hook({ hookUrl, hookSecret }, kind: string, event) {
        const [headers, payload] = host[kind]({ repoId: repository.repoId, targetBranch: 'main', ...event });
        const json = JSON.stringify(payload);
        const body = event.isFormEncoded ? String(new URLSearchParams({ payload: json })) : json;
        const signature = `sha256=${createHmac('sha256', hookSecret).update(body).digest('hex')}`;
        const contentType = event.isFormEncoded ? 'application/x-www-form-urlencoded' : 'application/json';
        const requestHeaders = { 'content-type': contentType, ...headers, ...host.proof(hookSecret, signature) };
        const response = await fetch(hookUrl, { method: 'POST', headers: requestHeaders, body });
        return { status: response.status, body: await response.json() };
      },
    };
    repositories.push(repository);
    return repository;
  }

  return {
    origin,
    createRepository,
    async close() {
      server.close().closeAllConnections();
      await rm(root, { recursive: true, force: true });
    },
  };
}
