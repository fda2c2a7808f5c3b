import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    alter table issues add introduced_by jsonb, add found_at json;

    create table retests (
      id uuid primary key default gen_random_uuid(),
      position bigint generated always as identity,
      workspace_id uuid not null,
      issue_id uuid not null references issues on delete cascade,
      still_exists boolean,
      confidence text,
      evidence text,
      recommendation text,
      error text,
      created_at timestamptz(3) not null default now(),
      started_at timestamptz(3),
      completed_at timestamptz(3)
    );
    create index on retests (issue_id, position);
    create index on retests (created_at) where completed_at is null;
  `);
