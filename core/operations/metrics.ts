import type { RequestListener } from 'node:http';
import { collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import type { Core } from '../platform/core.ts';

const QUERY_TIMEOUT_MS = 2000;

/** Backlog sizes read from the database. Every process reports the same values. */
const BACKLOG_GAUGES = {
  assay_pentests_queued: ['Pentests that have not started', `select count(*) from pentests where status = 'queued'`],
  assay_pentests_running: ['Pentests under way', `select count(*) from pentests where status = 'running'`],
  assay_outbox_rows: ['Workflows that are yet to be started', 'select count(*) from outbox'],
  assay_webhook_deliveries_pending: [
    'Deliveries that have attempts left',
    `select count(*) from webhook_deliveries where state = 'pending'`,
  ],
} as const;

/** Serves `GET /metrics` for Prometheus. No label contains a workspace or a target. */
export function createMetricsHandler({ db, log, observer }: Core): RequestListener {
  const registry = new Registry();
  const registers = [registry];
  collectDefaultMetrics({ register: registry });

  const durations = {
    request: new Histogram<string>({
      name: 'assay_http_request_duration_seconds',
      help: 'Time to answer an API request',
      labelNames: ['method', 'route', 'status'],
      buckets: [0.005, 0.025, 0.1, 0.5, 2.5, 10],
      registers,
    }),
    activity: new Histogram<string>({
      name: 'assay_activity_duration_seconds',
      help: 'Time of one attempt at an activity',
      labelNames: ['activity', 'outcome'],
      buckets: [0.05, 0.5, 5, 30, 300, 1800, 7200],
      registers,
    }),
  };
  observer.addListener(({ kind, labels, seconds }) => durations[kind].observe(labels, seconds));

  for (const [name, [help, query]] of Object.entries(BACKLOG_GAUGES)) {
    new Gauge({
      name,
      help,
      registers,
      // A failed query sets only this gauge to NaN, because the other metrics are needed most when the database is
      // down.
      async collect() {
        const result = await db
          .raw(query)
          .timeout(QUERY_TIMEOUT_MS)
          .catch(() => undefined);
        this.set(result?.rows[0].count ?? Number.NaN);
      },
    });
  }

  return (request, response) => {
    if (request.url?.split('?')[0] !== '/metrics') return void response.writeHead(404).end('Ask for /metrics\n');
    registry.metrics().then(
      (text) => response.writeHead(200, { 'content-type': registry.contentType }).end(text),
      (err) => {
        log.error({ err }, 'Metrics not collected');
        response.writeHead(500).end();
      },
    );
  };
}
