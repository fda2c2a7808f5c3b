import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    create table domains (
      id uuid primary key,
      workspace_id uuid not null references workspaces on delete cascade,
      url text not null,
      token text not null,
      verified_at timestamptz(3),
      environment text,
      requests_per_second double precision,
      pentest_enabled boolean not null default true,
      sealed_secrets text,
      roles jsonb not null default '[]',
      header_names text[] not null default '{}',
      ca_certificate text,
      created_at timestamptz(3) not null default now(),
      unique (workspace_id, url)
    );

    -- Written many times a second and worthless after a crash.
    create unlogged table domain_rates (
      domain_id uuid primary key,
      next_slot_at timestamptz not null
    );

    create table apps (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null references workspaces on delete cascade,
      name text not null,
      description text not null,
      type text not null default 'web-application',
      framework text,
      domain_id uuid references domains on delete set null,
      extra_domain_ids uuid[] not null default '{}',
      support_origins text[] not null default '{}',
      allowed_actions text[] not null default '{}',
      disallowed_actions text,
      start_paths text[] not null default '{}',
      schema_urls text[] not null default '{}',
      created_at timestamptz(3) not null default now(),
      updated_at timestamptz(3) not null default now()
    );
    create index on apps (workspace_id, created_at, id);
    create index on apps (domain_id);

    create table endpoints (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null references workspaces on delete cascade,
      application_id uuid not null references apps on delete cascade,
      origin text not null default '',
      method text not null,
      path text not null,
      shape text not null,
      description text not null,
      type text not null,
      auth_required boolean,
      recipe json not null,
      risk_score double precision not null default 0,
      objectives json not null default '[]',
      location text,
      start_line_number integer,
      end_line_number integer,
      excluded_from_scan boolean not null default false,
      exclusion_reason text,
      position bigint generated always as identity,
      created_at timestamptz(3) not null default now(),
      updated_at timestamptz(3) not null default now(),
      unique (application_id, shape)
    );
    create index on endpoints (application_id, position);
    create index on endpoints (workspace_id, position);

    create table discoveries (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null references workspaces on delete cascade,
      application_id uuid references apps on delete set null,
      status text not null default 'queued',
      endpoints_found integer not null default 0,
      not_tested json not null default '[]',
      error_message text,
      created_at timestamptz(3) not null default now(),
      started_at timestamptz(3),
      completed_at timestamptz(3)
    );
    create index on discoveries (application_id);
  `);
