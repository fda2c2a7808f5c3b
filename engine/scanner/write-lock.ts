import pLimit from 'p-limit';

/** Lets one endpoint's test pause the writes of all others, so that a change in a page can be attributed to it. */
export function createWriteLock() {
  const limit = pLimit(1);
  let holder: { owner: object; released: Promise<void> } | undefined;
  return {
    runExclusively: (owner: object, operation: () => Promise<void>) =>
      limit(async () => {
        const { promise: released, resolve } = Promise.withResolvers<void>();
        holder = { owner, released };
        try {
          await operation();
        } finally {
          holder = undefined;
          resolve();
        }
      }),

    async waitForAccess(owner: object) {
      while (holder && holder.owner !== owner) await holder.released;
    },
  };
}
