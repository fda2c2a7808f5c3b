import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    create table sign_in_tests (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null,
      application_id uuid not null references apps on delete cascade,
      status text not null default 'queued',
      roles json not null default '[]',
      error_message text,
      created_at timestamptz(3) not null default now(),
      completed_at timestamptz(3)
    );
    create index on sign_in_tests (application_id);
  `);
