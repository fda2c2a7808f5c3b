import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    create table webhook_endpoints (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null references workspaces on delete cascade,
      url text not null,
      events text[] not null,
      enabled boolean not null default true,
      description text,
      sealed_secret text not null,
      sealed_previous_secret text,
      previous_secret_expires_at timestamptz(3),
      last_attempt_at timestamptz(3),
      last_status text,
      last_response_code integer,
      consecutive_failures integer not null default 0,
      created_at timestamptz not null default now(),
      updated_at timestamptz not null default now(),
      unique (workspace_id, url)
    );

    -- The body is kept as text, so that every attempt sends the same bytes.
    create table webhook_deliveries (
      id uuid primary key,
      workspace_id uuid not null,
      endpoint_id uuid not null references webhook_endpoints on delete cascade,
      event text not null,
      body text not null,
      state text not null default 'pending',
      attempts integer not null default 0,
      resent_as uuid,
      created_at timestamptz not null default now()
    );
    create index on webhook_deliveries (endpoint_id, state, created_at);
    create index on webhook_deliveries (endpoint_id, created_at) where attempts = 0;
    create index on webhook_deliveries (created_at);
    create index on webhook_deliveries (created_at) where state = 'pending';

    create table webhook_attempts (
      delivery_id uuid not null references webhook_deliveries on delete cascade,
      attempt integer not null,
      endpoint_id uuid not null,
      status text not null,
      response_code integer,
      response_body text,
      error text,
      duration_ms integer,
      created_at timestamptz not null default now(),
      delivered_at timestamptz,
      primary key (delivery_id, attempt)
    );
    create index on webhook_attempts (endpoint_id, created_at);

    create table notifications (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null references workspaces on delete cascade,
      kind text not null,
      title text not null,
      body text not null,
      link text,
      read_at timestamptz(3),
      created_at timestamptz not null default clock_timestamp()
    );
    create index on notifications (workspace_id, created_at);
  `);
