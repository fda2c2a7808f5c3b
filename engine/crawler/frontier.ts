import { hash } from 'node:crypto';
import type { FrontierLink } from '../../contracts/discovery-state.ts';
import { MAX_CONCURRENT_PAGES } from '../client/browser/index.ts';

export interface CrawlJob {
  /**
   * The name reported in a coverage gap if the job never finishes. Empty for a speculative job, which creates no gap.
   */
  item: string;
  /** Browser views take seconds each, so they have a separate queue and do not delay plain requests. */
  queue?: QueueName;
  /** A digest by which the next discovery recognises the job. */
  id?: string;
  /** The URL from which the next discovery can repeat the job. */
  link?: FrontierLink;
  run(): Promise<void>;
}

export const computeDigest = (text: string) => hash('sha1', text, 'base64url').slice(0, 12);

const CONCURRENCY = { requests: 12, views: MAX_CONCURRENT_PAGES };
type QueueName = keyof typeof CONCURRENCY;
const QUEUE_NAMES = Object.keys(CONCURRENCY) as QueueName[];

export type Frontier = ReturnType<typeof createFrontier>;

function createQueue(concurrency: number) {
  const waiting = new Set<CrawlJob>();
  // One iterator is reused for every dequeue, because a new one has to skip all entries deleted so far.
  return { concurrency, waiting, running: new Set<CrawlJob>(), iterator: waiting.values() };
}

/**
 * Runs jobs concurrently in FIFO order until the queues are empty or `timeoutMs` has elapsed. Jobs whose id is in
 * `previouslyFinishedIds` wait for `releasePostponed`.
 */
export function createFrontier(
  timeoutMs: number,
  previouslyFinishedIds: string[],
  onError: (job: CrawlJob, error: Error) => void,
) {
  const queues = { requests: createQueue(CONCURRENCY.requests), views: createQueue(CONCURRENCY.views) };
  type JobQueue = (typeof queues)[QueueName];
  const postponedIds = new Set<string | undefined>(previouslyFinishedIds);
  const postponedJobs: CrawlJob[] = [];
  const finishedIds = new Set<string | undefined>();
  let notifyIdle = () => {};
  let expired = false;
  const timer = setTimeout(
    () => {
      expired = true;
      notifyIdle();
    },
    Math.min(timeoutMs, 2 ** 31 - 1),
  );

  function startWaitingJobs(queue: JobQueue) {
    while (!expired && queue.running.size < queue.concurrency && queue.waiting.size > 0) {
      const job = queue.iterator.next().value;
      if (!job) {
        queue.iterator = queue.waiting.values();
        continue;
      }
      queue.waiting.delete(job);
      queue.running.add(job);
      void runJob(queue, job);
    }
    if (queue.running.size === 0) notifyIdle();
  }

  async function runJob(queue: JobQueue, job: CrawlJob) {
    // Jobs that need no request would otherwise keep the timer from ever firing.
    await new Promise(setImmediate);
    await job.run().catch((error) => expired || onError(job, error));
    if (!expired) {
      queue.running.delete(job);
      finishedIds.add(job.id);
    }
    startWaitingJobs(queue);
  }

  const isBusy = (name: QueueName) => queues[name].running.size > 0;

  function add(job: CrawlJob) {
    if (postponedIds.has(job.id)) return void postponedJobs.push(job);
    const queue = queues[job.queue ?? 'requests'];
    queue.waiting.add(job);
    startWaitingJobs(queue);
  }

  return {
    add,
    isPostponed: (id: string | undefined) => postponedIds.has(id),
    releasePostponed() {
      postponedIds.clear();
      for (const job of postponedJobs.splice(0)) add(job);
    },
    markFinished: (id: string | undefined) => void finishedIds.add(id),
    /** Includes the jobs of earlier discoveries, until their postponement ends. */
    listFinishedIds: () => [...postponedIds.union(finishedIds)].filter((id) => id !== undefined),
    isBusy,
    /** Waits until the queues in `names` are empty. Returns false if the timeout expired first. */
    async drain(names = QUEUE_NAMES) {
      while (!expired && names.some(isBusy)) {
        await new Promise<void>((resolve) => {
          notifyIdle = resolve;
        });
      }
      return !expired;
    },
    isExpired: () => expired,
    /** Stops permanently and returns the unfinished jobs. */
    close() {
      clearTimeout(timer);
      expired = true;
      return [...Object.values(queues).flatMap(({ running, waiting }) => [...running, ...waiting]), ...postponedJobs];
    },
  };
}
