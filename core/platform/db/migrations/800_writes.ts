import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    -- run_id is the id of a pentest, retest, discovery or sign-in test. These rows outlive their app.
    create table created_resources (
      id uuid primary key,
      position bigint generated always as identity,
      workspace_id uuid not null references workspaces on delete cascade,
      application_id uuid not null,
      run_id uuid not null,
      preview_url text,
      status text not null,
      reason text,
      summary jsonb not null,
      sealed_resource text,
      created_at timestamptz(3) not null default now()
    );
    create index on created_resources (run_id, position);
    create index on created_resources (application_id) where status in ('pending', 'created');

    create table modifications (
      id uuid primary key default gen_random_uuid(),
      position bigint generated always as identity,
      workspace_id uuid not null references workspaces on delete cascade,
      run_id uuid not null,
      modification jsonb not null,
      created_at timestamptz(3) not null default now()
    );
    create index on modifications (run_id, position);

    create table accepted_writes (
      run_id uuid primary key,
      workspace_id uuid not null references workspaces on delete cascade,
      count integer not null
    );

    insert into created_resources (id, workspace_id, application_id, run_id, status, reason, summary, created_at)
    select o.id, o.workspace_id, a.application_id, a.pentest_id, 'left-behind',
           'The version of Assay that created it had no clean-up step',
           o.object || '{"url": null, "marker": null}', o.created_at
      from test_objects o join pentest_apps a on a.id = o.part_id
     order by o.position;
    insert into accepted_writes select run_id, workspace_id, count(*) from created_resources group by 1, 2;
    drop table test_objects;

    alter table pentest_apps add column scope_revoked boolean not null default false;
  `);
