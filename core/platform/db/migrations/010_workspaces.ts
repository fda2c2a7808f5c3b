import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    create table workspaces (
      id uuid primary key default gen_random_uuid(),
      name text not null,
      slug text not null unique,
      credits integer check (credits >= 0),
      allowed_cidrs text[] not null default '{}',
      last_pentest_number integer not null default 0,
      last_issue_number integer not null default 0,
      created_at timestamptz(3) not null default now()
    );

    create table api_keys (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null references workspaces on delete cascade,
      name text not null,
      hash text not null unique,
      prefix text not null,
      scopes text[] not null,
      created_at timestamptz(3) not null default now(),
      revoked_at timestamptz(3)
    );
    create index on api_keys (workspace_id);

    create table outbox (
      id bigint generated always as identity primary key,
      workflow_type text not null,
      workflow_id text not null,
      task_queue text not null,
      input jsonb not null,
      created_at timestamptz(3) not null default now()
    );
  `);
