import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    create table notification_channels (
      id uuid primary key,
      workspace_id uuid not null references workspaces on delete cascade,
      type text not null,
      name text not null,
      events text[] not null,
      min_severity text,
      enabled boolean not null,
      host text not null,
      smtp jsonb,
      sealed_secret text,
      last_attempt_at timestamptz(3),
      last_error text,
      failure_notified boolean not null default false,
      created_at timestamptz(3) not null default now(),
      updated_at timestamptz(3) not null default now()
    );
    create index on notification_channels (workspace_id);

    create table channel_deliveries (
      id uuid primary key,
      workspace_id uuid not null,
      channel_id uuid not null references notification_channels on delete cascade,
      event text not null,
      message json not null,
      state text not null default 'pending',
      attempts integer not null default 0,
      error text,
      created_at timestamptz(3) not null default clock_timestamp(),
      delivered_at timestamptz(3)
    );
    create index on channel_deliveries (channel_id, created_at);
    create index on channel_deliveries (created_at);
    create index on channel_deliveries (created_at) where state = 'pending';
  `);
