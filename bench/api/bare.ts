// The baseline: express and objection on the same tables, with no authentication, validation or response mapping.
import type { AddressInfo } from 'node:net';
import express from 'express';
import knex from 'knex';
import { knexSnakeCaseMappers, Model } from 'objection';
import { SUMMARY_COLUMNS } from '../../core/issues/views.ts';

const [connection, workspaceId] = process.argv.slice(2);
Model.knex(knex({ client: 'pg', connection, pool: { min: 0, max: 20 }, ...knexSnakeCaseMappers() }));

class Issue extends Model {
  static override tableName = 'issues';
}

const server = express()
  .set('etag', false)
  .get(
    '/api/v1/issues/:id',
    async ({ params }, response) => void response.json(await Issue.query().findById(params.id)),
  )
  .get('/api/v1/issues', async ({ query }, response) => {
    const issues = Issue.query().select(SUMMARY_COLUMNS).where({ workspaceId, status: query.status });
    response.json(await issues.orderBy('number', 'desc'));
  })
  .listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${(server.address() as AddressInfo).port}`));
