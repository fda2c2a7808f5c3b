import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    create table discovery_states (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null references workspaces on delete cascade,
      application_id uuid not null unique references apps on delete cascade,
      state json not null,
      created_at timestamptz(3) not null default now()
    );
    create index on discovery_states (workspace_id);
  `);
