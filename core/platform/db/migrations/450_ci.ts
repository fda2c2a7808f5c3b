import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    alter table repositories add deploy_seconds integer not null default 300;
    alter table pentests add preview_url text;
    create index on pentests (repository_id, completed_at) where repository_id is not null;
    alter table pentest_apps add narrowed boolean not null default false;
    alter table sightings add carried boolean not null default false;
    alter table discoveries add repository_id uuid references repositories on delete set null;
    alter table fixes add pull_request_number integer;

    create table ci_runs (
      id uuid primary key references pentests on delete cascade,
      workspace_id uuid not null,
      test_type text not null,
      base_sha text,
      pull_request jsonb,
      commits text[] not null,
      dispatch_key text not null,
      buffering boolean not null,
      launch_at timestamptz(3) not null,
      hook_keys text[] not null default '{}',
      baseline_id uuid references pentests on delete set null,
      compared_sha text,
      changed_files json,
      sealed_diff text,
      scope text,
      created_at timestamptz(3) not null default now()
    );
    create index on ci_runs (dispatch_key);
    create index on ci_runs using gin (hook_keys);

    create table pull_request_comments (
      repository_id uuid not null references repositories on delete cascade,
      number integer not null,
      comment_id text,
      pentest_number integer not null default 0,
      primary key (repository_id, number)
    );
  `);
