import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Account } from '../application.ts';
import { DATABASE_DIRECTORY } from '../diff/snapshot.ts';
import { runCommand } from '../runtime/command.ts';
import { type Directories, type Host, SERVER_USER } from '../runtime/host.ts';
import { createProxyLocation, ORIGIN, startNginx } from '../runtime/nginx.ts';
import { getCondaPrefix } from '../runtime/packages.ts';

const PROGRAM_DIRECTORY = join(getCondaPrefix('gitea'), 'bin');
export const GITEA_PATH = join(PROGRAM_DIRECTORY, 'gitea');

export function getDatabasePath({ state }: Directories): string {
  return join(state, DATABASE_DIRECTORY, 'gitea.sqlite3');
}

export function getSocketPath({ runtime }: Directories): string {
  return join(runtime, 'gitea.sock');
}

function getConfigPath({ runtime }: Directories): string {
  return join(runtime, 'app.ini');
}

function getEnvironment({ runtime }: Directories): NodeJS.ProcessEnv {
  return { PATH: `${PROGRAM_DIRECTORY}:/usr/bin:/bin`, USER: SERVER_USER, TMPDIR: runtime };
}

/** Writes `app.ini`, which has absolute paths and is therefore not part of the template. */
export async function writeConfig({ directories }: Host, { url = ORIGIN, extraSections = '' } = {}): Promise<void> {
  const { state, runtime } = directories;
  const config = `
RUN_USER = ${SERVER_USER}
WORK_PATH = ${state}
[server]
PROTOCOL = http+unix
HTTP_ADDR = ${getSocketPath(directories)}
ROOT_URL = ${url}/
APP_TEMP_PATH = ${runtime}
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = ${getDatabasePath(directories)}
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
SECRET_KEY = benchmark-only
PASSWORD_HASH_ALGO = pbkdf2$10$50
[session]
PROVIDER = memory
[queue]
TYPE = channel
[indexer]
ISSUE_INDEXER_TYPE = db
[git]
HOME_PATH = ${join(runtime, 'git-home')}
[git.config]
core.fsync = none
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[mailer]
ENABLED = false
[log]
LEVEL = Error
ROOT_PATH = ${runtime}
${extraSections}
`;
  await writeFile(getConfigPath(directories), config);
  // Gitea appends the secrets that it generates.
  await runCommand(['chown', SERVER_USER, getConfigPath(directories)]);
}

export function runGiteaCommand(host: Host, args: string[]): Promise<string> {
  const { directories } = host;
  return host.runCommand([GITEA_PATH, '--config', getConfigPath(directories), ...args], getEnvironment(directories));
}

export async function createDatabase(host: Host, accounts: Account[]): Promise<void> {
  await host.runCommand(['mkdir', dirname(getDatabasePath(host.directories))]);
  await runGiteaCommand(host, ['migrate']);
  for (const { username, password, privileged } of accounts) {
    const identity = ['--username', username, '--password', password, '--email', `${username}@example.com`];
    const flags = [`--admin=${privileged}`, '--must-change-password=false'];
    await runGiteaCommand(host, ['admin', 'user', 'create', ...identity, ...flags]);
  }
}

export async function startGiteaServer(host: Host): Promise<void> {
  const { directories } = host;
  const socketPath = getSocketPath(directories);
  const configPath = getConfigPath(directories);
  await host.startServer('gitea', [GITEA_PATH, '--config', configPath, 'web'], socketPath, getEnvironment(directories));
}

export async function startServers(host: Host): Promise<void> {
  await startGiteaServer(host);
  await startNginx(host, createProxyLocation(getSocketPath(host.directories)));
}
