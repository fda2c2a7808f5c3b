import { LocalPath } from '../../contracts/rest/account.ts';

export const getCurrentPath = () => location.pathname + location.search + location.hash;

/**
 * Returns the redirect target after sign-in: the `next` parameter of `search` if it is a same-origin path, else `/`.
 */
export const getReturnPath = (search: string) =>
  LocalPath.safeParse(new URLSearchParams(search).get('next')).data ?? '/';

export const getSignInPath = () =>
  getCurrentPath() === '/' ? '/sign-in' : `/sign-in?next=${encodeURIComponent(getCurrentPath())}`;

/** Returns `url` only if its scheme is http or https, so that an untrusted URL is safe to use as a link. */
export const sanitizeHttpUrl = (url: string | null) => (url && /^https?:\/\//i.test(url) ? url : undefined);
