import { Connection } from '@temporalio/client';
import pg from 'pg';

test('the run has a PostgreSQL superuser', async () => {
  const client = new pg.Client(process.env.TEST_DATABASE_URL);
  await client.connect();
  const { rows } = await client.query('show is_superuser').finally(() => client.end());
  expect(rows).toEqual([{ is_superuser: 'on' }]);
});

test('the run has a Temporal namespace', async () => {
  const connection = await Connection.connect({ address: process.env.TEST_TEMPORAL_ADDRESS });
  const response = await connection.workflowService.describeNamespace({ namespace: 'default' });
  await connection.close();
  expect(response.namespaceInfo.name).toBe('default');
});
