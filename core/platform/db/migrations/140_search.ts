import type { Knex } from 'knex';

// Each indexed expression is repeated, to the letter, in the query that relies on it.
export const up = (db: Knex) =>
  db.raw(`
    create extension if not exists pg_trgm;

    create index apps_text on apps
      using gin ((name || ' ' || description || ' ' || coalesce(framework, '')) gin_trgm_ops);
    create index endpoints_text on endpoints
      using gin ((method || ' ' || path || ' ' || description) gin_trgm_ops);
    create index issues_text on issues using gin (
      (name || ' ' || title || ' ' || coalesce(path, '') || ' ' || coalesce(location, '') || ' ' || coalesce(cwe, ''))
      gin_trgm_ops
    );

    create index issues_by_severity on issues
      (workspace_id, array_position('{critical,high,medium,low}'::text[], severity), number desc);
    create index issues_by_status_and_severity on issues
      (workspace_id, status, array_position('{critical,high,medium,low}'::text[], severity), number desc);
    create index issues_by_status on issues (workspace_id, status, number);
    create index on pentest_apps (application_id, created_at);
  `);
