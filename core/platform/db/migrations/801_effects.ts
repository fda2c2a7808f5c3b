import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    alter table endpoints
      add column owner_effect text,
      add column effect_from_config boolean not null default false;
    alter table discoveries add column read_only boolean not null default false;
  `);
