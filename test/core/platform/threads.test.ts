import { THREAD_JOBS_FILE } from '../../../core/create-core.ts';
import { createThreadPool } from '../../../core/platform/threads.ts';
import { buildSampleReport } from '../reports/sample.ts';

const threads = createThreadPool(THREAD_JOBS_FILE);
afterAll(threads.close);

const readSchema = (workspace, text) =>
  threads.run(workspace, 'readSchema', { file: Buffer.from(text), origin: 'https://a.example' });

test('a PDF is rendered on a worker thread', async () => {
  const { body } = await threads.run('a', 'renderReport', { report: buildSampleReport(), format: 'pdf' });
  expect(Buffer.from(body).toString('latin1')).toMatch(/^%PDF-.*%%EOF\s*$/s);
});

test("a workspace's backlog is bounded, and blocks no other workspace", async () => {
  const backlog = Promise.allSettled(Array.from({ length: 30 }, () => readSchema('a', '')));
  expect((await readSchema('b', 'https://a.example/orders')).endpoints).toMatchObject([{ path: '/orders' }]);
  const outcomes = (await backlog).map(({ value, reason }) => value?.problem ?? reason.status);
  expect(outcomes).toEqual([...Array(21).fill('The schema is empty.'), ...Array(9).fill(429)]);
  expect(await readSchema('a', '')).toEqual({ problem: 'The schema is empty.' });
});
