import { useQuery } from '@tanstack/react-query';
import { type AppView, appRoutes } from '../../contracts/rest/apps.ts';
import { useApi } from './hooks.ts';

/** Fetches all apps of the workspace, following pagination. */
export function useApps() {
  const api = useApi();
  return useQuery({
    queryKey: ['every app'],
    async queryFn() {
      const allApps: AppView[] = [];
      for (;;) {
        const { apps, hasMore } = await api(appRoutes.list, { query: { limit: 200, offset: allApps.length } });
        allApps.push(...apps);
        if (!hasMore) return allApps;
      }
    },
  });
}

/** Returns the apps as select options, preceded by an empty option labelled `emptyLabel`. */
export const useAppOptions = (emptyLabel: string) => [
  { value: '', label: emptyLabel },
  ...(useApps().data ?? []).map(({ id, name }) => ({ value: id, label: name })),
];
