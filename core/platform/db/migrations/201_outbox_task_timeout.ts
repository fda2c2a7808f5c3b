import type { Knex } from 'knex';

export const up = (db: Knex) => db.raw('alter table outbox add column workflow_task_timeout integer');
