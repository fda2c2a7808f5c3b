import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    alter table issues add closed_via text;
    update issues set closed_via = closed_method, closed_method = 'api'
      where closed_method not in ('manual', 'retest', 'mcp', 'api');

    create index issues_by_assignee_and_severity on issues
      (workspace_id, assignee_id, status, array_position('{critical,high,medium,low}'::text[], severity), number desc);
    create index issues_by_assignee_and_due_date on issues (workspace_id, assignee_id, status, due_at, number)
      where assignee_id is not null;
  `);
