import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    -- An entry outlives its author's account, so it does not refer to it by key.
    create table knowledge (
      id uuid primary key default gen_random_uuid(),
      position bigint generated always as identity,
      workspace_id uuid not null references workspaces on delete cascade,
      title text not null,
      content text not null,
      category text not null,
      status text not null default 'active',
      source text not null default 'user',
      tags text[] not null default '{}',
      confidence text,
      created_by uuid,
      created_at timestamptz(3) not null default now(),
      updated_at timestamptz(3) not null default now()
    );
    create index on knowledge (workspace_id, position);

    alter table pentests add knowledge_entry_ids uuid[] not null default '{}';

    create table suppressions (
      pentest_id uuid not null references pentests on delete cascade,
      fingerprint text not null,
      workspace_id uuid not null,
      finding json not null,
      created_at timestamptz(3) not null default now(),
      primary key (pentest_id, fingerprint)
    );
  `);
