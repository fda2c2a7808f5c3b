import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    alter table logs add run_id uuid;
    create index on logs (run_id, position);
  `);
