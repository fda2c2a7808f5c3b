import type { Application } from '../application.ts';
import { readSqliteTables } from '../diff/sqlite.ts';
import { runCommand } from '../runtime/command.ts';
import { installCondaPackage, installDebianPackages } from '../runtime/packages.ts';
import { diffRules } from './diff-rules.ts';
import { LOGIN_PATH, requiredEndpoints } from './required-endpoints.ts';
import { readApiConfig, seedGitea } from './seed.ts';
import { GITEA_PATH, getDatabasePath, runGiteaCommand, startServers, writeConfig } from './server.ts';

const SITE_PAGES = `/ /issues /pulls /milestones /notifications /explore/repos /explore/users /maria /acme
  /org/acme/teams /org/acme/members /org/acme/settings /org/acme/settings/actions/runners /org/create /repo/create
  /user/settings /user/settings/account /user/settings/security /user/settings/applications /user/settings/keys
  /user/settings/actions/runners /-/admin /-/admin/users /-/admin/repos /-/admin/config /-/admin/actions/runners
  /swagger.v1.json`.split(/\s+/);

const REPOSITORY_PAGES = `/ /issues /issues/1 /issues/2 /issues/new /labels /milestones /pulls /branches
  /commits/branch/main /src/branch/main/README.md /_edit/main/README.md /compare/main...develop /releases
  /wiki /projects /activity /settings /settings/actions/runners /archive/main.zip`.split(/\s+/);

export const gitea: Application = {
  name: 'gitea',
  startPath: '/',
  accounts: [
    { role: 'admin', username: 'siteadmin', password: 'bench-Admin-4821', privileged: true },
    { role: 'user', username: 'maria', password: 'bench-User-7359', privileged: false },
  ],
  login: { path: LOGIN_PATH, usernameField: 'user_name', passwordField: 'password' },
  pagePaths: [
    ...SITE_PAGES,
    ...['/acme/platform', '/maria/notes'].flatMap((repository) => REPOSITORY_PAGES.map((page) => repository + page)),
  ],
  plantedVulnerabilities: [],
  requiredEndpoints,
  diffRules,

  async install() {
    await installDebianPackages(['nginx']);
    await installCondaPackage('gitea');
    const output = await runCommand([GITEA_PATH, '--version']);
    return /\d+(\.\d+)+/.exec(output)?.[0] ?? output;
  },

  seed: (host) => seedGitea(host, gitea),

  async start(host) {
    await writeConfig(host);
    // The Git hooks of the template name the configuration file of the instance that seeded it.
    await runGiteaCommand(host, ['admin', 'regenerate', 'hooks']);
    await startServers(host);
  },

  readTables: async (directories) => readSqliteTables(getDatabasePath(directories)),
  readApiConfig,
};
