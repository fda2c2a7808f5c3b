import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    -- A row each: adding to one array rewrites all of it, and a large run creates thousands.
    create table test_objects (
      id uuid primary key default gen_random_uuid(),
      position bigint generated always as identity,
      workspace_id uuid not null,
      part_id uuid not null references pentest_apps on delete cascade,
      object jsonb not null,
      created_at timestamptz(3) not null default now()
    );
    create index on test_objects (part_id, md5(object::text));
    alter table pentest_apps drop column created_objects;
  `);
