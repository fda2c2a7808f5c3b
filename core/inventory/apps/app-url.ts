// What the URL of `assay scan` or of a config file says about its app.

export const getDefaultAppName = (url: URL) => (url.origin + url.pathname).replace(/\/$/, '').slice(0, 200);

export function getStartPaths(url: URL): string[] {
  const startPath = url.pathname + url.search;
  return startPath === '/' ? [] : [startPath];
}
