import type { Knex } from 'knex';

/** Returns a select list of the columns of `issues`, with the names and the timestamp format of the `Issue` model. */
async function buildIssueSelectList(db: Knex): Promise<string> {
  const { rows } = await db.raw<{ rows: { name: string; type: string }[] }>(
    `select column_name as name, udt_name as type from information_schema.columns
     where table_schema = current_schema() and table_name = 'issues'`,
  );
  const selections = rows.map(({ name, type }) => {
    const value =
      type === 'timestamptz' ? `to_char(i.${name} at time zone 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')` : `i.${name}`;
    return `${value} as "${name.replace(/_(\w)/g, (_, letter) => letter.toUpperCase())}"`;
  });
  return selections.join(', ');
}

export async function up(db: Knex) {
  await db.raw(`
    alter table targets add check_ids text[];
    alter table pentest_apps add site_check_ids text[];

    -- A snapshot outlives its issue, so it has no foreign key to it. json, unlike jsonb, can hold an escaped NUL.
    create table issue_snapshots (
      workspace_id uuid not null,
      pentest_id uuid not null references pentests on delete cascade,
      issue_id uuid not null,
      evidence_source text not null,
      closed_after_run boolean not null default false,
      issue json not null,
      primary key (pentest_id, issue_id)
    );

    -- Earlier releases kept only an issue's latest evidence and status. The snapshot says where these are not the run's.
    insert into issue_snapshots (workspace_id, pentest_id, issue_id, evidence_source, closed_after_run, issue)
    select i.workspace_id, s.pentest_id, i.id,
      case when s.carried then 'baseline' when s.created_at < s.last_sighted_at then 'later-run' else 'run' end,
      coalesce(i.closed_at > p.completed_at, false),
      (select row_to_json(model) from (select ${await buildIssueSelectList(db)}) model)
    from (
      select *, max(created_at) filter (where not carried) over (partition by issue_id) as last_sighted_at from sightings
    ) s
    join issues i on i.id = s.issue_id
    join pentests p on p.id = s.pentest_id
    where p.status not in ('queued', 'running');
  `);
}
