import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    -- The callback addresses that were called in the last hour. Nothing of the call itself is kept.
    create table callbacks (
      token text primary key,
      heard_at timestamptz not null default now()
    );
    create index on callbacks (heard_at);
  `);
