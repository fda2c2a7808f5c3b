import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    create table source_analyses (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null,
      application_id uuid not null references apps on delete cascade,
      run_id uuid not null,
      repository_id uuid not null,
      commit_sha text,
      branch text,
      result json not null,
      sealed_secrets text not null,
      created_at timestamptz(3) not null default now(),
      unique (application_id, run_id)
    );

    alter table pentest_apps add column source_gaps json not null default '[]';

    alter table discoveries add column source_gaps jsonb not null default '[]';

    alter table issues add column source_fingerprint text, add column source_ref json;
    create index on issues (workspace_id, source_fingerprint) where source_fingerprint is not null;

    create table fixes (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null,
      issue_id uuid not null references issues on delete cascade,
      repository_id uuid,
      commit_sha text,
      origin text not null,
      title text not null,
      file_path text not null,
      diff text not null,
      explanation text not null,
      pull_request_url text,
      created_at timestamptz(3) not null default now()
    );
    create index on fixes (issue_id);
  `);
