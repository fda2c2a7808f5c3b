import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    -- Workflows that hold or await one of their workspace's turns. A pentest's own status says the same of it.
    create table turns (
      id text primary key,
      workspace_id uuid not null references workspaces on delete cascade,
      is_long boolean not null,
      taken boolean not null,
      created_at timestamptz not null default clock_timestamp()
    );
    create index on turns (workspace_id, taken, created_at);
  `);
