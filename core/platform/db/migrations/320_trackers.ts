import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    create table trackers (
      id uuid primary key,
      workspace_id uuid not null references workspaces on delete cascade,
      provider text not null,
      name text not null,
      base_url text not null,
      project text not null,
      email text,
      issue_type text,
      ca_certificate text,
      sealed text not null,
      min_severity text,
      error text,
      failures integer not null default 0,
      held_by text,
      busy_until timestamptz(3),
      paused_until timestamptz(3),
      polled_at timestamptz(3) not null default now(),
      woken_at timestamptz(3) not null default now(),
      last_hook_at timestamptz(3),
      created_at timestamptz(3) not null default now()
    );
    create unique index on trackers (workspace_id, provider, base_url, lower(project));

    create table tickets (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null,
      tracker_id uuid not null references trackers on delete cascade,
      issue_id uuid not null references issues on delete cascade,
      external_id text,
      key text,
      url text,
      standing text not null default 'open',
      closed boolean not null default false,
      writing boolean not null default false,
      sync text not null default 'pending',
      revision integer not null default 0,
      error text,
      attempted_at timestamptz(3),
      create_sent_at timestamptz(3),
      created_at timestamptz(3) not null default now(),
      unique (issue_id, tracker_id),
      unique (tracker_id, external_id)
    );
    create index on tickets (tracker_id, attempted_at nulls first, created_at) where sync = 'pending';
  `);
