import type { Knex } from 'knex';

/** users, sessions, logins and verifications are better-auth's tables, frozen at the version in package.json. */
export const up = (db: Knex) =>
  db.raw(`
    create table users (
      id uuid primary key default gen_random_uuid(),
      name text not null,
      email text not null unique,
      email_verified boolean not null default false,
      image text,
      created_at timestamptz(3) not null default now(),
      updated_at timestamptz(3) not null default now()
    );

    create table sessions (
      id uuid primary key default gen_random_uuid(),
      user_id uuid not null references users on delete cascade,
      token text not null unique,
      ip_address text,
      user_agent text,
      expires_at timestamptz(3) not null,
      created_at timestamptz(3) not null default now(),
      updated_at timestamptz(3) not null default now()
    );
    create index on sessions (user_id);

    create table logins (
      id uuid primary key default gen_random_uuid(),
      user_id uuid not null references users on delete cascade,
      provider_id text not null,
      account_id text not null,
      password text,
      access_token text,
      refresh_token text,
      id_token text,
      access_token_expires_at timestamptz(3),
      refresh_token_expires_at timestamptz(3),
      scope text,
      created_at timestamptz(3) not null default now(),
      updated_at timestamptz(3) not null default now(),
      unique (provider_id, account_id)
    );
    create index on logins (user_id);

    create table verifications (
      id uuid primary key default gen_random_uuid(),
      identifier text not null,
      value text not null,
      expires_at timestamptz(3) not null,
      created_at timestamptz(3) not null default now(),
      updated_at timestamptz(3) not null default now()
    );
    create index on verifications (identifier);

    create table auth_attempts (key varchar(255) primary key, points integer not null default 0, expire bigint);

    create table memberships (
      id uuid primary key default gen_random_uuid(),
      workspace_id uuid not null references workspaces on delete cascade,
      user_id uuid not null references users on delete cascade,
      role text not null check (role in ('owner', 'member', 'viewer')),
      created_at timestamptz(3) not null default now(),
      unique (user_id, workspace_id)
    );
    create index on memberships (workspace_id);

    create table access_links (
      id uuid primary key default gen_random_uuid(),
      kind text not null check (kind in ('setup', 'invitation', 'reset')),
      hash text not null unique,
      workspace_id uuid references workspaces on delete cascade,
      email text,
      role text,
      created_by uuid references users on delete cascade,
      used_by uuid references users on delete cascade,
      expires_at timestamptz(3) not null,
      created_at timestamptz(3) not null default now()
    );
    create index on access_links (workspace_id);
  `);
