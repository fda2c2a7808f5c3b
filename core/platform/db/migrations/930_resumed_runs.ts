import type { Knex } from 'knex';

// Earlier releases did not record the end of a discovery, so resuming one of their runs repeats it.
export const up = (db: Knex) =>
  db.raw(`
    alter table pentests add earlier_run_ids uuid[] not null default '{}';
    create index on pentests using gin (earlier_run_ids);
    alter table pentest_apps
      add is_discovered boolean not null default false,
      add requests_per_second real not null default 0;
    alter table targets add original_target_id uuid;
  `);
