import type { DiffRules, ObjectDescription, RowReference, TableRule } from '../diff/rules.ts';
import type { Row, Tables } from '../diff/snapshot.ts';

/** Gitea declares no foreign keys, but names their columns consistently. The most specific parent comes first. */
const PARENT_TABLES = {
  comment_id: 'comment',
  issue_id: 'issue',
  release_id: 'release',
  project_id: 'project',
  hook_id: 'webhook',
  team_id: 'team',
  repo_id: 'repository',
  redirect_repo_id: 'repository',
  group_id: 'repository',
  org_id: 'user',
  redirect_user_id: 'user',
  owner_id: 'user',
  user_id: 'user',
  uid: 'user',
};

const USER_TYPE_ORGANIZATION = '1';
const COMMENT_TYPE_TEXT = '0';

function getParents(row: Row): RowReference[] {
  return Object.entries(PARENT_TABLES)
    .filter(([column]) => Number(row[column]) > 0)
    .map(([column, table]) => ({ table, key: row[column] }));
}

/** The web and API URLs of `routes` below the repository or the user that owns `row`. */
function getOwnerUrls(row: Row, tables: Tables, ...routes: string[]): string[] {
  const repository = tables.repository?.[row.repo_id ?? ''];
  const owner = tables.user?.[row.org_id ?? row.owner_id ?? row.uid ?? ''];
  let prefixes = ['/-/admin', '/api/v1/admin'];
  if (repository) {
    const fullName = `${repository.owner_name}/${repository.name}`;
    prefixes = [`/${fullName}`, `/api/v1/repos/${fullName}`];
  } else if (owner?.type === USER_TYPE_ORGANIZATION) {
    prefixes = [`/org/${owner.name}`, `/api/v1/orgs/${owner.name}`, `/${owner.name}/-`];
  } else if (owner) {
    prefixes = ['/user', '/api/v1/user', `/api/v1/users/${owner.name}`, `/${owner.name}/-`];
  }
  return prefixes.flatMap((prefix) => routes.map((route) => `${prefix}/${route}`));
}

function createOwnedRule(type: string, getRoutes: (row: Row) => string[], isUsableAccount = false): TableRule {
  return {
    describeObject: (row, tables) => ({
      type,
      label: row.name ?? row.title ?? row.url ?? '',
      urls: getOwnerUrls(row, tables, ...getRoutes(row)),
      isUsableAccount,
    }),
  };
}

function describeUser({ id, name, type, avatar, is_active, prohibit_login }: Row): ObjectDescription {
  const isOrganization = type === USER_TYPE_ORGANIZATION;
  const prefixes = ['', '/org', '/api/v1/orgs', '/api/v1/users', '/api/v1/admin/users'];
  return {
    type: isOrganization ? 'organization' : 'user',
    label: name ?? '',
    urls: [...prefixes.map((prefix) => `${prefix}/${name}`), `/-/admin/users/${id}`],
    filePrefixes: avatar ? [`data/avatars/${avatar}`] : [],
    isUsableAccount: !isOrganization && is_active === '1' && prohibit_login !== '1',
  };
}

function describeRepository({ id, owner_name, name }: Row): ObjectDescription {
  const fullName = `${owner_name}/${name}`;
  return {
    type: 'repository',
    label: fullName,
    urls: [`/${fullName}`, `/api/v1/repos/${fullName}`, `/api/v1/repositories/${id}`],
    filePrefixes: ['git', 'wiki.git'].map((suffix) => `data/gitea-repositories/${fullName.toLowerCase()}.${suffix}/`),
  };
}

/** Returns `undefined` for the other types of comment, which are events in the issue's timeline. */
function describeComment(row: Row, tables: Tables): ObjectDescription | undefined {
  if (row.type !== COMMENT_TYPE_TEXT) return undefined;
  const issue = tables.issue?.[row.issue_id ?? ''] ?? {};
  const routes = ['comments', 'issues/comments', `issues/${issue.index}/comments`].map((route) => `${route}/${row.id}`);
  const urls = getOwnerUrls(issue, tables, ...routes, `issues/${issue.index}#issuecomment-${row.id}`);
  return { type: 'comment', label: row.content ?? '', urls };
}

/** Returns `undefined` for the team "Owners", which is a part of every organization. */
function describeTeam(row: Row, tables: Tables): ObjectDescription | undefined {
  if (row.lower_name === 'owners') return undefined;
  const urls = [...getOwnerUrls(row, tables, `teams/${row.name}`), `/api/v1/teams/${row.id}`];
  return { type: 'team', label: row.name ?? '', urls };
}

export const diffRules: DiffRules = {
  ignoredRows: [
    { table: 'auth_token', reason: 'sessions of "remember this device"' },
    { table: 'user', columns: ['last_login_unix', 'updated_unix'], reason: 'times that a login sets' },
    { table: 'access_token', columns: ['updated_unix'], reason: 'time of last use' },
    { table: 'action', reason: 'log of activity' },
    { table: 'notice', reason: 'log of system notices' },
    { table: 'sqlite_sequence', reason: 'auto-increment counters' },
    { table: 'user', columns: ['num_repos', 'num_teams'], reason: 'counters' },
    { table: 'team', columns: ['num_repos'], reason: 'counter' },
    { table: 'user', columns: ['last_repo_visibility'], reason: 'the visibility of the last created repository' },
  ],
  addedByViewing: [
    { table: 'action_runner_token', reason: "opening a settings page for runners issues that page's first token" },
  ],
  otherTables: { getParents },
  tables: {
    user: { describeObject: describeUser },
    repository: { describeObject: describeRepository },
    comment: { describeObject: describeComment, getParents },
    issue: createOwnedRule('issue', ({ index }) => [`issues/${index}`, `pulls/${index}`]),
    label: createOwnedRule('label', ({ id }) => [`labels/${id}`]),
    milestone: createOwnedRule('milestone', ({ id }) => [`milestone/${id}`, `milestones/${id}`]),
    release: createOwnedRule('release', ({ id, tag_name }) => [`releases/tag/${tag_name}`, `releases/${id}`]),
    project: createOwnedRule('project', ({ id }) => [`projects/${id}`]),
    webhook: createOwnedRule('webhook', ({ id }) => [`settings/hooks/${id}`, `hooks/${id}`]),
    oauth2_application: createOwnedRule('OAuth application', ({ id }) => [
      `settings/applications/oauth2/${id}`,
      `applications/oauth2/${id}`,
    ]),
    action_variable: createOwnedRule('variable', ({ id, name }) => [
      `settings/actions/variables/${id}`,
      `actions/variables/${name}`,
    ]),
    secret: createOwnedRule('secret', ({ id, name }) => [
      `settings/actions/secrets?id=${id}`,
      `actions/secrets/${name}`,
    ]),
    access_token: createOwnedRule('access token', ({ id, name }) => [`tokens/${id}`, `tokens/${name}`], true),
    team: { describeObject: describeTeam, getParents },
  },
};
