import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Account, Application, TargetConfig } from '../application.ts';
import { browsePages } from '../browse.ts';
import type { Directories, Host } from '../runtime/host.ts';
import { createHttpClient } from '../runtime/http-client.ts';
import { ORIGIN } from '../runtime/nginx.ts';
import { createDatabase, startServers, writeConfig } from './server.ts';

/** Gitea processes pushes and notifications in queues, which are in memory and would be lost at shutdown. */
const QUEUE_DRAIN_MS = 3000;

function getApiConfigPath({ state }: Directories): string {
  return join(state, 'api-config.json');
}

export async function readApiConfig(directories: Directories): Promise<TargetConfig> {
  return JSON.parse(await readFile(getApiConfigPath(directories), 'utf8'));
}

export function createApiClient(directories: Directories, { username, password }: Account) {
  const client = createHttpClient(directories);
  const headers = { authorization: `Basic ${btoa(`${username}:${password}`)}`, 'content-type': 'application/json' };
  return async function callApi(path: string, json?: object, method = 'POST'): Promise<Record<string, unknown>> {
    const { status, body } = await client.sendRequest(`/api/v1${path}`, {
      method,
      headers,
      body: JSON.stringify(json),
    });
    if (status >= 300) throw new Error(`${method} /api/v1${path} returned ${status}: ${body}`);
    return JSON.parse(body || '{}');
  };
}

async function seedRepository(callApi: ReturnType<typeof createApiClient>, fullName: string): Promise<void> {
  const path = `/repos/${fullName}`;
  for (const file of ['docs/install.md', 'src/main.c']) {
    await callApi(`${path}/contents/${file}`, { content: btoa(`// ${file}\n`), message: `Add ${file}` });
  }
  await callApi(`${path}/branches`, { new_branch_name: 'develop' });
  const label = await callApi(`${path}/labels`, { name: 'bug', color: '#ee0701' });
  const milestone = await callApi(`${path}/milestones`, { title: 'Version 1.0' });
  for (const title of ['The build fails on ARM', 'Document the configuration']) {
    await callApi(`${path}/issues`, { title, body: 'Seen on main.', labels: [label.id], milestone: milestone.id });
  }
  await callApi(`${path}/issues/1/comments`, { body: 'Confirmed with the latest commit.' });
}

export async function seedGitea(host: Host, application: Application): Promise<void> {
  const { directories } = host;
  const [admin, user] = application.accounts;
  if (!admin || !user) throw new Error('application.accounts must hold an administrator and an ordinary user');
  await writeConfig(host);
  await createDatabase(host, application.accounts);
  await startServers(host);

  const callAsAdmin = createApiClient(directories, admin);
  const callAsUser = createApiClient(directories, user);
  await callAsAdmin('/orgs', { username: 'acme', full_name: 'Acme Engineering' });
  const teamFields = { name: 'developers', permission: 'write', includes_all_repositories: true };
  const team = await callAsAdmin('/orgs/acme/teams', { ...teamFields, units: ['repo.code', 'repo.issues'] });
  await callAsAdmin(`/teams/${team.id}/members/${user.username}`, {}, 'PUT');
  await callAsAdmin('/orgs/acme/repos', { name: 'platform', private: true, auto_init: true, readme: 'Default' });
  await seedRepository(callAsAdmin, 'acme/platform');
  await callAsUser('/user/repos', { name: 'notes', auto_init: true, readme: 'Default' });
  await seedRepository(callAsUser, `${user.username}/notes`);

  // The API does not accept the session cookie, so each account gets a second role with a token.
  const apiConfig: TargetConfig = { credentials: [], schemas: [`${ORIGIN}/swagger.v1.json`] };
  for (const account of application.accounts) {
    const callApi = createApiClient(directories, account);
    const { sha1 } = await callApi(`/users/${account.username}/tokens`, { name: 'ci', scopes: ['all'] });
    const { role, privileged } = account;
    apiConfig.credentials.push({ type: 'bearer', role: `${role}-api`, token: String(sha1), privileged });
  }
  await writeFile(getApiConfigPath(directories), JSON.stringify(apiConfig));

  // Gitea writes defaults, such as a user's language, at the first login or view. A site in use already has them.
  await sleep(QUEUE_DRAIN_MS);
  await browsePages(application, directories);
  await sleep(QUEUE_DRAIN_MS);
}
