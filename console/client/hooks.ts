import { notifications } from '@mantine/notifications';
import {
  keepPreviousData,
  QueryCache,
  QueryClient,
  useMutation,
  useQuery,
  useQueryClient,
} from '@tanstack/react-query';
import { createContext, use, useEffect, useRef } from 'react';
import type { Account, WorkspaceMembership } from '../../contracts/rest/account.ts';
import type { RouteDefinition } from '../../contracts/rest/route.ts';
import { ApiError, callApi, type RouteInput, type RouteOutput } from './api-client.ts';
import { getSignInPath } from './navigation.ts';

const POLL_INTERVAL_MS = 1000;

export const getErrorStatus = (error: unknown) => (error instanceof ApiError ? error.status : 0);

export const createQueryClient = () =>
  new QueryClient({
    queryCache: new QueryCache({
      onError: (error) => getErrorStatus(error) === 401 && location.replace(getSignInPath()),
    }),
    defaultOptions: {
      // The service may run on localhost, so the browser's offline state is irrelevant.
      queries: {
        networkMode: 'always',
        staleTime: 1000,
        retry: (failureCount, error) => failureCount < 2 && [0, 502, 503].includes(getErrorStatus(error)),
      },
      mutations: { networkMode: 'always' },
    },
  });

export interface ConsoleSession {
  account: Account;
  user: NonNullable<Account['user']>;
  workspace: WorkspaceMembership;
}

export const SessionContext = createContext<ConsoleSession | null>(null);
export const useSession = () => use(SessionContext) as ConsoleSession;

/** Returns a function that calls a route in the current workspace. */
export function useApi() {
  const workspaceId = use(SessionContext)?.workspace.id;
  return <R extends RouteDefinition>(route: R, input: RouteInput<R>, signal?: AbortSignal) =>
    callApi(route, input, workspaceId, signal);
}

/** Returns a predicate for whether the user's role may call a route, based on the route's `scope` and `needs`. */
export function usePermissionCheck() {
  const role = use(SessionContext)?.workspace.role;
  return ({ scope, needs }: RouteDefinition) =>
    needs === 'owner' ? role === 'owner' : role !== 'viewer' || scope !== 'write';
}

interface ApiQueryOptions<Data> {
  /** Polls while this returns true. When it turns false, all other queries are invalidated too. */
  pollWhile?: (data: Data) => boolean;
  refetchIntervalMs?: number;
  /** Keeps the last result on screen while another filter or page loads. */
  keepPrevious?: boolean;
}

/** Fetches a route. The query is disabled while `input` is null. */
export function useApiQuery<R extends RouteDefinition>(
  route: R,
  input: RouteInput<R> | null,
  { pollWhile, refetchIntervalMs, keepPrevious }: ApiQueryOptions<RouteOutput<R>> = {},
) {
  const api = useApi();
  const client = useQueryClient();
  const query = useQuery({
    queryKey: [route.path, input],
    queryFn: () => api(route, input as RouteInput<R>),
    enabled: input !== null,
    placeholderData: keepPrevious ? keepPreviousData : undefined,
    refetchInterval: ({ state }) =>
      state.data && pollWhile?.(state.data) ? POLL_INTERVAL_MS : (refetchIntervalMs ?? false),
  });
  const isPolling = Boolean(query.data && pollWhile?.(query.data));
  const wasPolling = useRef(false);
  useEffect(() => {
    if (wasPolling.current && !isPolling) void client.invalidateQueries();
    wasPolling.current = isPolling;
  }, [isPolling, client]);
  return query;
}

export const showNotification = (message: string) =>
  notifications.show({ message, role: 'status', closeButtonProps: { 'aria-label': 'Dismiss' } });

export const showErrorNotification = ({ message }: Error) =>
  notifications.show({
    title: 'The request failed',
    message,
    color: 'red',
    autoClose: 12_000,
    closeButtonProps: { 'aria-label': 'Dismiss' },
  });

/** Runs a mutation, then invalidates all queries, because a mutation can affect any displayed data. */
export function useApiMutation<Argument = void>(
  mutationFn: (argument: Argument) => Promise<unknown>,
  onError?: (error: Error) => void,
) {
  const client = useQueryClient();
  return useMutation({ mutationFn, onError, onSettled: () => void client.invalidateQueries() });
}
