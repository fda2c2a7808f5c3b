import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    -- Which key the secrets are sealed with. It has one row, and the key cannot be worked out from it.
    create table master_key (
      only_row boolean primary key default true check (only_row),
      fingerprint text not null
    );

    create index on logs (created_at);
    create index on issues (log_subject_id);
  `);
