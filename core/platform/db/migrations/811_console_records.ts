import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    alter table domains add secrets_updated_at timestamptz(3);
    alter table knowledge add matcher jsonb;
    create index on discoveries (repository_id);

    -- The console has no page settings/trackers.
    update notifications set link = regexp_replace(link, '/settings/trackers$', '/settings/integrations')
    where kind = 'tracker.failed';
  `);
