import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    -- A row outlives its actor and its subject, so it refers to neither by key and keeps their names.
    create table audit_log (
      id uuid primary key default gen_random_uuid(),
      position bigint generated always as identity,
      workspace_id uuid not null references workspaces on delete cascade,
      actor_kind text not null,
      actor_id uuid,
      actor_name text,
      action text not null,
      subject_type text not null,
      subject_id text not null,
      subject_name text,
      details json not null,
      created_at timestamptz(3) not null default now()
    );
    create index on audit_log (workspace_id, position);
    create index on audit_log (workspace_id, subject_id, position);
  `);
