import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    create table schedules (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null references workspaces on delete cascade,
      name text not null,
      frequency text not null,
      time text not null,
      time_zone text not null,
      day_of_week integer not null default 1,
      day_of_month integer not null default 1,
      application_id uuid references apps on delete cascade,
      scan_level text not null default 'full',
      enabled boolean not null default true,
      next_run_at timestamptz(3),
      last_occasion text,
      last_run_at timestamptz(3),
      last_pentest_id uuid references pentests on delete set null,
      created_at timestamptz(3) not null default now(),
      updated_at timestamptz(3) not null default now()
    );
    create index on schedules (workspace_id);
    alter table pentests add schedule_id uuid references schedules on delete set null;
  `);
