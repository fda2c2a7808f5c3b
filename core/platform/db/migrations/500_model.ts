import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    create table model_usages (
      pentest_id uuid primary key references pentests on delete cascade,
      model text not null,
      steps integer not null default 0,
      input_tokens bigint not null default 0,
      cached_tokens bigint not null default 0,
      output_tokens bigint not null default 0,
      reserved_tokens bigint not null default 0,
      milliseconds bigint not null default 0,
      estimated boolean not null default false
    );

    create table objectives (
      id uuid primary key default gen_random_uuid(),
      position bigint generated always as identity,
      workspace_id uuid not null,
      pentest_id uuid not null references pentests on delete cascade,
      application_id uuid not null,
      endpoint_id uuid,
      issue_id uuid references issues on delete cascade,
      kind text not null,
      text text not null,
      status text not null default 'queued',
      result text,
      created_at timestamptz(3) not null default now()
    );
    create index on objectives (pentest_id, position);
    create index on objectives (issue_id) where issue_id is not null;

    alter table knowledge add application_id uuid, add endpoint_id uuid;
    create index on knowledge (endpoint_id) where endpoint_id is not null;
    create index on knowledge (application_id) where application_id is not null;

    -- Triggers, so that it holds however the row goes: by its route, with its app, or with its workspace.
    create function mark_knowledge_stale() returns trigger language plpgsql as $$
    begin
      update knowledge set status = 'stale', updated_at = now()
      where status = 'active' and (endpoint_id = old.id or application_id = old.id);
      return null;
    end $$;
    create trigger stale_knowledge after delete on endpoints for each row execute function mark_knowledge_stale();
    create trigger stale_knowledge after delete on apps for each row execute function mark_knowledge_stale();

    alter table domains add login_hint jsonb;
  `);
