// A real Gitea, in a network namespace that has only loopback. It needs root.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { request as sendHttpRequest } from 'node:http';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { dirname, join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { pipeline } from 'node:stream';
import { promisify } from 'node:util';
import { createApiClient } from '../../bench/real-apps/gitea/seed.ts';
import {
  createDatabase,
  getDatabasePath,
  getSocketPath,
  startGiteaServer,
  writeConfig,
} from '../../bench/real-apps/gitea/server.ts';
import { createHost } from '../../bench/real-apps/runtime/host.ts';
import { installCondaPackage } from '../../bench/real-apps/runtime/packages.ts';
import { createTestCa } from './tls.ts';

const HOSTNAME = 'gitea.example.com';
const PATH_PREFIX = '/git';
const OWNER = { username: 'maria', password: 'test-Owner-7359', privileged: false };
const BOT = { username: 'assay', password: 'test-Bot-4821', privileged: false };
/** The small page size makes every listing span several pages. */
const EXTRA_SECTIONS = '[webhook]\nALLOWED_HOST_LIST = loopback\n[api]\nMAX_RESPONSE_ITEMS = 2';

/** Terminates TLS and removes `PATH_PREFIX`, as the reverse proxy of an installation under a sub-path does. */
async function startReverseProxy(certificate, socketPath: string) {
  const proxy = createServer(certificate, (request, response) => {
    const { url, method, headers } = request;
    if (!url.startsWith(`${PATH_PREFIX}/`)) return void response.writeHead(404).end();
    const upstream = sendHttpRequest({ socketPath, path: url.slice(PATH_PREFIX.length), method, headers }, (result) =>
      result.on('error', () => response.destroy()).pipe(response.writeHead(result.statusCode, result.headers)),
    );
    request.pipe(upstream.on('error', () => response.destroy()));
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  return proxy;
}

/** Makes `port` of this namespace's loopback reachable in Gitea's. A child opens the listener there and passes it back. */
async function forwardPortIntoNamespace({ enterCommand: [program, ...args] }, port: number) {
  const script = `const server = net.createServer().listen(${port}, '127.0.0.1', () => process.send('', server, () => server.close()))`;
  const child = spawn(program, [...args, process.execPath, '--eval', script], {
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const [[, listener]] = await Promise.all([once(child, 'message'), once(child, 'exit')]);
  return listener.on('connection', (socket) => pipeline(socket, connect(port, '127.0.0.1'), socket, () => {}));
}

export async function startGitea(service) {
  await installCondaPackage('gitea');
  const host = await createHost();
  const { directories } = host;
  const ca = createTestCa();
  const proxy = await startReverseProxy(ca.issue(HOSTNAME, '127.0.0.1'), getSocketPath(directories));
  const webhookListener = await forwardPortIntoNamespace(host, Number(new URL(service.origin).port));
  async function close() {
    proxy.close().closeAllConnections();
    webhookListener.close();
    await host.destroy();
  }

  const { port } = proxy.address();
  const url = `https://${HOSTNAME}:${port}${PATH_PREFIX}`;
  const caPath = join(directories.root, 'ca.pem');
  service.dns.a.set(HOSTNAME, ['127.0.0.1']);
  try {
    await writeFile(caPath, ca.certificate);
    await writeConfig(host, { url, extraSections: EXTRA_SECTIONS });
    await createDatabase(host, [OWNER, BOT]);
    await startGiteaServer(host);
  } catch (error) {
    await close();
    throw error;
  }
  const createClient = (account) =>
    createApiClient({ ...directories, controlSocket: getSocketPath(directories) }, account);
  const callAsOwner = createClient(OWNER);

  let tokenCount = 0;
  async function createToken(scopes: string[]) {
    const fields = { name: `token-${++tokenCount}`, scopes };
    return (await createClient(BOT)(`/users/${BOT.username}/tokens`, fields)).sha1;
  }

  /** A private repository to which the bot may write, and its owner's work tree. */
  async function createRepository(name: string, settings = {}) {
    const project = `${OWNER.username}/${name}`;
    const callApi = (method: string, path: string, body?) => callAsOwner(`/repos/${project}${path}`, body, method);
    const { id } = await callAsOwner('/user/repos', { name, private: true, default_branch: 'main', ...settings });
    await callApi('PUT', `/collaborators/${BOT.username}`, { permission: 'write' });

    const directory = join(directories.root, name);
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1', GIT_SSL_CAINFO: caPath };
    const identity = ['-c', 'user.name=Maria', '-c', 'user.email=maria@example.com'];
    const runGit = async (...args: string[]) =>
      (await promisify(execFile)('git', [...identity, ...args], { cwd: directory, env })).stdout.trim();
    await mkdir(directory);
    await runGit('init', '--initial-branch=main', '--template=');
    const remoteUrl = `https://${OWNER.username}:${OWNER.password}@127.0.0.1:${port}${PATH_PREFIX}/${project}.git`;
    await runGit('remote', 'add', 'origin', remoteUrl);

    return {
      project,
      url: `${url}/${project}`,
      directory,
      callApi,
      runGit,
      async commitFiles(files: Record<string, string>) {
        for (const [path, text] of Object.entries(files)) {
          await mkdir(dirname(join(directory, path)), { recursive: true });
          await writeFile(join(directory, path), text);
        }
        await runGit('add', '--all');
        await runGit('commit', '--message', 'Change');
        return runGit('rev-parse', 'HEAD');
      },
      addWebhook: ({ hookUrl, hookSecret }, events: string[]) =>
        callApi('POST', '/hooks', {
          type: 'gitea',
          active: true,
          events,
          config: { url: hookUrl, content_type: 'json', secret: hookSecret },
        }),
      /** The "Public Access" setting, which has no API. */
      allowAnonymousRead() {
        using database = new DatabaseSync(getDatabasePath(directories), { timeout: 30_000 });
        database.prepare('update repo_unit set anonymous_access_mode = 1 where repo_id = ?').run(id);
      },
    };
  }

  /** Returns the response bodies that Gitea has recorded for the deliveries of the webhook `hookId`. */
  function listWebhookResponses(hookId: number) {
    using database = new DatabaseSync(getDatabasePath(directories), { timeout: 30_000 });
    const rows = database.prepare(
      "select response_content from hook_task where hook_id = ? and response_content <> ''",
    );
    return rows.all(hookId).map((row) => JSON.parse(row.response_content).body);
  }

  return { url, caCertificate: ca.certificate, createToken, createRepository, listWebhookResponses, close };
}
