import type { Knex } from 'knex';

// Earlier releases counted a rejected baseline as tested, so their runs cannot fill `had_baseline`.
export const up = (db: Knex) =>
  db.raw(`
    alter table endpoints add had_baseline boolean not null default false;
    alter table pentest_apps add diff_endpoint_ids uuid[] not null default '{}';
    alter table apps
      add version_url text,
      add skipped_operations json not null default '[]';
  `);
