import type { Knex } from 'knex';

/**
 * The tables of better-auth's OAuth provider, frozen at the version in package.json. Its `reference_id` is a membership
 * here, so that removing a member removes what they granted.
 */
export const up = (db: Knex) =>
  db.raw(`
    create table oauth_client (
      id uuid primary key default gen_random_uuid(),
      client_id text not null unique,
      user_id uuid references users on delete cascade,
      client_secret text, client_discovery_id text, subject_type text, reference_id text,
      name text, uri text, icon text, tos text, policy text,
      software_id text, software_version text, software_statement text,
      token_endpoint_auth_method text, application_type text, jwks text, jwks_uri text, backchannel_logout_uri text,
      disabled boolean, skip_consent boolean, enable_end_session boolean, require_pkce boolean,
      backchannel_logout_session_required boolean, dpop_bound_access_tokens boolean,
      redirect_uris jsonb not null, post_logout_redirect_uris jsonb, scopes jsonb, client_credentials_scopes jsonb,
      contacts jsonb, grant_types jsonb, response_types jsonb, metadata jsonb,
      created_at timestamptz(3), updated_at timestamptz(3)
    );

    create table oauth_resource (
      id uuid primary key default gen_random_uuid(),
      identifier text not null unique,
      name text not null,
      access_token_ttl integer, refresh_token_ttl integer, policy_version integer,
      signing_algorithm text, signing_key_id text,
      dpop_bound_access_tokens_required boolean, disabled boolean,
      allowed_scopes jsonb, custom_claims jsonb, metadata jsonb,
      created_at timestamptz(3), updated_at timestamptz(3)
    );

    create table oauth_client_resource (
      id uuid primary key default gen_random_uuid(),
      client_id text not null references oauth_client (client_id) on delete cascade,
      resource_id text not null references oauth_resource (identifier) on delete cascade,
      metadata jsonb,
      created_at timestamptz(3),
      unique (client_id, resource_id)
    );

    create table oauth_client_assertion (id text primary key, expires_at timestamptz(3) not null);

    create table oauth_consent (
      id uuid primary key default gen_random_uuid(),
      client_id text not null references oauth_client (client_id) on delete cascade,
      user_id uuid not null references users on delete cascade,
      reference_id uuid not null references memberships on delete cascade,
      scopes jsonb not null, resources jsonb, requested_user_info_claims jsonb,
      created_at timestamptz(3) not null, updated_at timestamptz(3) not null,
      unique (reference_id, client_id)
    );
    create index on oauth_consent (client_id);

    create table oauth_refresh_token (
      id uuid primary key default gen_random_uuid(),
      token text not null unique,
      client_id text not null,
      user_id uuid not null references users on delete cascade,
      reference_id uuid not null,
      session_id uuid,
      authorization_code_id text, rotation_replay_response text,
      scopes jsonb not null, resources jsonb, requested_user_info_claims jsonb, confirmation jsonb,
      revoked timestamptz(3), rotated_at timestamptz(3), rotation_replay_expires_at timestamptz(3),
      auth_time timestamptz(3), expires_at timestamptz(3) not null, created_at timestamptz(3) not null,
      foreign key (reference_id, client_id) references oauth_consent (reference_id, client_id) on delete cascade
    );
    create index on oauth_refresh_token (client_id);
    create index on oauth_refresh_token (authorization_code_id);

    create table oauth_access_token (
      id uuid primary key default gen_random_uuid(),
      token text not null unique,
      client_id text not null,
      user_id uuid not null references users on delete cascade,
      reference_id uuid not null,
      session_id uuid,
      refresh_id uuid references oauth_refresh_token on delete cascade,
      authorization_code_id text,
      scopes jsonb not null, resources jsonb, requested_user_info_claims jsonb, confirmation jsonb,
      revoked timestamptz(3), expires_at timestamptz(3) not null, created_at timestamptz(3) not null,
      foreign key (reference_id, client_id) references oauth_consent (reference_id, client_id) on delete cascade
    );
    create index on oauth_access_token (client_id);
    create index on oauth_access_token (refresh_id);
    create index on oauth_access_token (authorization_code_id);
  `);
