import type { Knex } from 'knex';

export const up = (db: Knex) =>
  db.raw(`
    -- A key refers to a membership, not only to a user, so that a new invitation does not reactivate it.
    alter table api_keys
      add created_by uuid references users on delete cascade,
      add adopted_by uuid references users on delete cascade,
      add membership_id uuid references memberships on delete set null,
      add last_used_at timestamptz(3);
    create index on api_keys (membership_id);

    -- The audit log names the creator of each existing key. A key that another key created inherits its creator.
    with recursive creations as (
      select subject_id, actor_kind, actor_id, created_at from audit_log where action = 'api-key.created'
    ), creators as (
      select subject_id as key_id, actor_id as user_id, created_at from creations where actor_kind = 'user'
      union all
      select child.subject_id, parent.user_id, parent.created_at
      from creations child join creators parent on child.actor_id::text = parent.key_id
    )
    update api_keys set
      created_by = creators.user_id,
      membership_id = (
        select id from memberships
        where user_id = creators.user_id and workspace_id = api_keys.workspace_id and created_at <= creators.created_at
      )
    from creators join users on users.id = creators.user_id
    where api_keys.id::text = creators.key_id;
  `);
