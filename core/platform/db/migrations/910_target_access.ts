import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    alter table domains add sealed_client_certificate text, add client_certificate_summary json;

    create table domain_tokens (
      domain_id uuid not null references domains on delete cascade,
      refresh_token_digest text not null,
      sealed_tokens text,
      primary key (domain_id, refresh_token_digest)
    );
  `);
