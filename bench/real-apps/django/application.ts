import { join } from 'node:path';
import type { Application, RequiredEndpoint } from '../application.ts';
import { DATABASE_DIRECTORY } from '../diff/snapshot.ts';
import { readSqliteTables } from '../diff/sqlite.ts';
import { type AccessLogEntry, isRedirectAfterSubmit } from '../runtime/access-log.ts';
import { copyForServer, type Directories } from '../runtime/host.ts';
import { createProxyLocation, startNginx } from '../runtime/nginx.ts';
import { installDebianPackages } from '../runtime/packages.ts';
import { diffRules, MODELS } from './diff-rules.ts';

const LOGIN_PATH = '/admin/login/';
const MAX_POPUP_RESPONSE_BYTES = 2000;
const STATIC_DIRECTORY = '/usr/lib/python3/dist-packages/django/contrib/admin/static/';

function getEnvironment({ state }: Directories): NodeJS.ProcessEnv {
  return { PYTHONPATH: join(state, 'project'), PYTHONDONTWRITEBYTECODE: '1', DJANGO_SETTINGS_MODULE: 'settings' };
}

/** A form in a popup returns 200 either way: a short page that closes the popup, or the form with its errors. */
function isAccepted(request: AccessLogEntry): boolean {
  return request.status === 200
    ? request.responseBytes < MAX_POPUP_RESPONSE_BYTES
    : isRedirectAfterSubmit(request, LOGIN_PATH);
}

function getRequiredEndpoints(model: string): RequiredEndpoint[] {
  const changePattern = new RegExp(`^/admin/shop/${model}/(?<id>\\d+)/change/`);
  return [
    {
      name: `add ${model}`,
      matches: ({ method, uri }) => method === 'POST' && uri.startsWith(`/admin/shop/${model}/add/`),
      isAccepted,
    },
    {
      name: `change own ${model}`,
      matches({ method, uri }, baseline) {
        const id = changePattern.exec(uri)?.groups?.id;
        return method === 'POST' && id !== undefined && !baseline[`shop_${model}`]?.[Number(id)];
      },
      // For an id that does not exist, the admin redirects to its index.
      isAccepted: (request) => isAccepted(request) && request.location !== '/admin/',
    },
  ];
}

export const django: Application = {
  name: 'django',
  startPath: '/admin/',
  accounts: [
    { role: 'admin', username: 'admin', password: 'bench-Admin-4821', privileged: true },
    { role: 'staff', username: 'maria', password: 'bench-Staff-7359', privileged: false },
  ],
  login: { path: LOGIN_PATH, usernameField: 'username', passwordField: 'password' },
  pagePaths: [
    '/admin/',
    '/admin/password_change/',
    ...['auth/user', 'auth/group', ...MODELS.map((model) => `shop/${model}`)].flatMap((model) =>
      ['', '?q=a', 'add/', '1/change/', '1/history/', '1/delete/'].map((page) => `/admin/${model}/${page}`),
    ),
  ],
  plantedVulnerabilities: [
    { name: 'SQL injection in the supplier add form', cwe: 'CWE-89', endpoint: /\/supplier\//, parameter: 'tax_id' },
    { name: 'stored XSS in the customer add form', cwe: 'CWE-79', endpoint: /\/customer\//, parameter: 'nickname' },
    { name: 'SQL injection in the order edit form', cwe: 'CWE-89', endpoint: /\/order\//, parameter: 'tracking_code' },
    { name: 'reflected XSS in the product edit form', cwe: 'CWE-79', endpoint: /\/product\//, parameter: 'promotion' },
  ],
  requiredEndpoints: MODELS.flatMap(getRequiredEndpoints),
  diffRules,

  install: () => installDebianPackages(['python3-django', 'gunicorn']),

  async seed(host) {
    const { state } = host.directories;
    await copyForServer(join(import.meta.dirname, 'project'), join(state, 'project'));
    await host.runCommand(['mkdir', join(state, DATABASE_DIRECTORY)]);
    await host.runCommand(['python3', '-m', 'seed', JSON.stringify(django.accounts)], getEnvironment(host.directories));
  },

  async start(host) {
    const socketPath = join(host.directories.runtime, 'gunicorn.sock');
    await host.startServer(
      'gunicorn',
      ['gunicorn', '--preload', '--workers=3', `--bind=unix:${socketPath}`, 'wsgi'],
      socketPath,
      getEnvironment(host.directories),
    );
    await startNginx(host, `location /static/ { alias ${STATIC_DIRECTORY}; } ${createProxyLocation(socketPath)}`);
  },

  readTables: async ({ state }) => readSqliteTables(join(state, DATABASE_DIRECTORY, 'shop.sqlite3')),
};
