import { pino } from 'pino';
import { KeyScope } from '../../contracts/rest/route.ts';
import { createApiKey } from '../../core/identity/api-keys/api-keys.ts';
import { createWorkspace } from '../../core/identity/workspaces/workspaces.ts';
import { connectDatabase } from '../../core/platform/db/connect.ts';
import { migrateDatabase } from '../../core/platform/db/migrate.ts';

const LINES_PER_TARGET = 1000;

const WORD = `(array['orders','users','invoices','reports','carts','teams','files'])[n % 7 + 1]`;

// Ids are hashes of a row's kind and number, so that the statements can refer to each other's rows.
const STATEMENTS = [
  `insert into apps (id, workspace_id, name, description)
   select md5('app' || n)::uuid, :workspaceId, 'App ' || n, 'Serves ' || ${WORD} from generate_series(0, :size / 1000) n`,
  `insert into endpoints (id, workspace_id, application_id, method, path, shape, description, type, recipe)
   select md5('endpoint' || n)::uuid, :workspaceId, md5('app' || n / 1000)::uuid, 'GET',
     '/api/' || ${WORD} || '/' || left(md5(n::text), 10), n, 'Lists ' || ${WORD}, 'api-endpoint', '{"inputs":[]}'
   from generate_series(1, :size) n`,
  `insert into pentests (id, workspace_id, number, status, scan_level, fixed_scope, launch_key, charged, max_duration_seconds)
   select md5('run' || n)::uuid, :workspaceId, n + 1, 'completed', 'full', true, n, false, 60
   from generate_series(0, :targets / 50) n`,
  `insert into targets (id, workspace_id, pentest_id, application_id, endpoint_id, method, path)
   select md5('target' || n)::uuid, :workspaceId, md5('run' || n / 50)::uuid, md5('app0')::uuid,
     md5('endpoint' || n)::uuid, 'GET', '/' from generate_series(0, :targets - 1) n`,
  `insert into logs (workspace_id, run_id, subject_id, level, role, message)
   select :workspaceId, md5('run' || n / ${LINES_PER_TARGET} / 50)::uuid, md5('target' || n / ${LINES_PER_TARGET})::uuid,
     case when n % 50 = 0 then 'warn' else 'info' end, 'tool-call',
     'GET /api/' || ${WORD} || '/' || md5(n::text) || case when n % 50 = 0 then ' answered 500' else ' answered 200' end
   from generate_series(0, :targets * ${LINES_PER_TARGET} - 1) n`,
  `insert into users (id, name, email)
   select md5('user' || n)::uuid, 'User ' || n, 'user' || n || '@example.com' from generate_series(0, 19) n`,
  `insert into issues (id, workspace_id, number, fingerprint, application_id, endpoint_id, log_subject_id, check_id,
     flaw_class, name, title, description, remediation, severity, cwe, status, method, path, evidence, poc,
     assignee_id, due_at)
   select md5('issue' || n)::uuid, :workspaceId, n, n, md5('app' || n / 1000)::uuid, md5('endpoint' || n)::uuid,
     md5('target' || n % :targets)::uuid, 'sql-injection', 'sql-injection', name, name, repeat('What is wrong. ', 15),
     repeat('What to do. ', 15), (array['critical','high','medium','low'])[n % 4 + 1], 'CWE-89',
     case when n % (:size / 1000) = 0 then 'in-review' when n % 3 = 0 then 'closed' else 'open' end,
     'GET', path, repeat('What was seen. ', 10), 'curl https://app.example.com' || path,
     case when n % 23 < 20 then md5('user' || n % 23)::uuid end, now() + (n * 10.0 / :size - 1) * interval '30 days'
   from generate_series(1, :size) n, concat('/api/', ${WORD}, '/', left(md5(n::text), 10)) path,
     concat('SQL injection at ', path) name`,
  `insert into pentest_apps (workspace_id, pentest_id, application_id, name)
   select :workspaceId, md5('run' || n)::uuid, md5('app0')::uuid, 'App 0' from generate_series(0, 1) n`,
  // The first two runs have 200 occurrences each and share half. Each other issue occurs in the third.
  `insert into sightings (pentest_id, issue_id)
   select md5('run' || run)::uuid, md5('issue' || n)::uuid
   from (values (0, 1, 200), (1, 101, 300), (2, 301, cast(:size as integer))) runs (run, first, last),
     generate_series(first, last) n`,
];

/**
 * A new database with one workspace: `size` issues, of which 1,000 are in review and a tenth are past due, `size` endpoints, and ten log lines
 * for each issue.
 */
export async function seedBenchDatabase(serverUrl: string, size: number) {
  const log = pino({ level: 'silent' });
  const admin = connectDatabase(serverUrl, log);
  await admin.raw('create database ??', [`bench_${size}`]).finally(() => admin.destroy());
  const databaseUrl = Object.assign(new URL(serverUrl), { pathname: `bench_${size}` }).href;
  await migrateDatabase(databaseUrl);
  const db = connectDatabase(databaseUrl, log);
  try {
    const { id: workspaceId } = await createWorkspace(db, 'Bench');
    const targets = (size * 10) / LINES_PER_TARGET;
    for (const sql of STATEMENTS) await db.raw(sql, { workspaceId, size, targets });
    await db.raw('vacuum analyze');
    const { value: key } = await createApiKey(db, workspaceId, 'Bench', KeyScope.options);
    return { databaseUrl, workspaceId, key };
  } finally {
    await db.destroy();
  }
}
