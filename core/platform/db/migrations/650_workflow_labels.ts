import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    alter table outbox add label text;

    -- What the reconciler looks through.
    create index on discoveries (created_at) where status in ('queued', 'running');
    create index on retests (created_at) where completed_at is null;
  `);
