import type { CrawlRoleName } from './endpoint-registry.ts';

export interface CrawlCandidate {
  url: string;
  roleName: CrawlRoleName;
  /** The names of its inputs. */
  inputNames: string[];
  /** The number of visits that its bucket gets without bonus visits. */
  visitLimit: number;
  /** Queues it again. */
  retry(): void;
}

interface Bucket {
  /** Visits made, minus bonus visits granted. */
  visitCount: number;
  inputNames: Set<string>;
  deferred: CrawlCandidate[];
}

const MAX_INPUT_NAMES = 50;
const BONUS_VISITS = 2;

/**
 * Limits the crawl of similar pages. Each bucket (a role and a page template) gets a few visits, and bonus visits for
 * as long as its pages reveal new endpoints.
 */
export function createCrawlSampler() {
  const buckets = new Map<string, Bucket>();
  const admittedUrls = new Set<string>();

  return {
    /** Returns whether to visit `candidate` now. If not, it is deferred until its bucket gets bonus visits. */
    admit(bucketKey: string, candidate: CrawlCandidate) {
      const { url, roleName, inputNames, visitLimit } = candidate;
      const bucket = buckets.getOrInsertComputed(`${roleName} ${bucketKey}`, () => ({
        visitCount: 0,
        inputNames: new Set(),
        deferred: [],
      }));
      const hasNewInput =
        bucket.inputNames.size < MAX_INPUT_NAMES && inputNames.some((name) => !bucket.inputNames.has(name));
      // A URL admitted for one role is admitted for every role that finds it; otherwise its links would appear
      // exclusive to that role.
      if (bucket.visitCount >= visitLimit && !hasNewInput && !admittedUrls.has(url)) {
        bucket.deferred.push(candidate);
        return false;
      }
      bucket.visitCount = Math.min(bucket.visitCount + 1, Math.max(bucket.visitCount, visitLimit));
      for (const name of inputNames) bucket.inputNames.add(name);
      admittedUrls.add(url);
      return true;
    },

    grantBonusVisits(bucketKey: string, roleName: CrawlRoleName) {
      const bucket = buckets.get(`${roleName} ${bucketKey}`);
      if (!bucket) return;
      bucket.visitCount -= BONUS_VISITS;
      for (const candidate of bucket.deferred.splice(0, BONUS_VISITS)) candidate.retry();
    },

    /** Requeues the candidates that were deferred for one role and have since been admitted for another. */
    retryDeferred() {
      for (const bucket of buckets.values()) {
        for (const candidate of bucket.deferred) if (admittedUrls.has(candidate.url)) candidate.retry();
        bucket.deferred = bucket.deferred.filter(({ url }) => !admittedUrls.has(url));
      }
    },
  };
}
