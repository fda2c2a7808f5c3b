import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    create table repositories (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null references workspaces on delete cascade,
      source text not null,
      repo_id text,
      owner text,
      name text not null,
      url text,
      default_branch text,
      target_branch text,
      sealed_secrets text,
      ca_certificate text,
      archive_id uuid,
      folder text,
      commit_scans boolean not null default false,
      commit_buffer_seconds integer not null default 0,
      pull_request_scans text not null default 'off',
      preview_url text,
      preview_application_id uuid references apps on delete set null,
      scan_forks boolean not null default false,
      fail_on text not null default 'low',
      created_at timestamptz(3) not null default now(),
      updated_at timestamptz(3) not null default now()
    );
    create index on repositories (workspace_id);
    create index on repositories (repo_id);
    create unique index on repositories (workspace_id, lower(url));
    create unique index on repositories (workspace_id, name) where url is null and folder is null;

    create table archives (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null,
      repository_id uuid not null references repositories on delete cascade,
      bytes bytea not null,
      created_at timestamptz(3) not null default now()
    );
    alter table archives alter bytes set storage external;
    create index on archives (repository_id);

    alter table apps
      add repository_id uuid references repositories on delete set null,
      add source_paths text[] not null default '{}';
    alter table pentests
      add repository_id uuid references repositories on delete set null,
      add commit_sha text;
    alter table pentest_apps add revision text;
    alter table issues add repository_id uuid references repositories on delete set null;
  `);
