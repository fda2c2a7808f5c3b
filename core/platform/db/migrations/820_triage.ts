import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    alter table workspaces
      add remediation_policy jsonb not null default '{"critical": 7, "high": 30, "medium": 90, "low": 180}';

    alter table issues
      add assignee_id uuid references users on delete set null,
      add due_at timestamptz(3),
      add due_at_overridden boolean not null default false,
      add regressed_at timestamptz(3),
      add detected_severity text,
      add severity_reason text,
      add risk_accepted_until timestamptz(3);

    -- Closed issues get no due date, because no policy applied while they were open.
    update issues set due_at = issues.created_at + (remediation_policy ->> severity)::integer * interval '24 hours'
      from workspaces where workspaces.id = workspace_id and status in ('open', 'in-review');

    create index issues_by_assignee on issues (workspace_id, assignee_id, status, number) where assignee_id is not null;
    create index issues_by_due_date on issues (workspace_id, status, due_at, number);
    create index issues_by_acceptance_expiry on issues (risk_accepted_until) where risk_accepted_until is not null;

    -- A comment outlives its author, so it keeps the author's name and has no foreign key to it.
    create table issue_comments (
      id uuid primary key default gen_random_uuid(),
      position bigint generated always as identity,
      workspace_id uuid not null,
      issue_id uuid not null references issues on delete cascade,
      author_kind text not null,
      author_id uuid,
      author_name text,
      body text not null,
      created_at timestamptz(3) not null default now()
    );
    create index on issue_comments (issue_id, position);
  `);
