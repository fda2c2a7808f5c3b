import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    create table applied_configs (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null references workspaces on delete cascade,
      application_id uuid not null unique references apps on delete cascade,
      domain_id uuid references domains on delete set null,
      name text not null,
      sealed_digests text not null,
      schedule_ids json not null,
      created_at timestamptz(3) not null default now()
    );
    create index on applied_configs (workspace_id);
    create index on applied_configs (domain_id);

    alter table apps add schema_digests text[] not null default '{}';
    alter table knowledge add expires_at timestamptz(3);
  `);
