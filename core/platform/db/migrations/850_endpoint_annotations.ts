import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    alter table endpoints
      add custom_objectives json not null default '[]',
      add has_manual_location boolean not null default false,
      add auth_details text,
      add business_logic text,
      add threat_model text;
  `);
