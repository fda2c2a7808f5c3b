import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    alter table apps
      add disabled_checks text[] not null default '{}',
      add max_duration_seconds integer;
  `);
