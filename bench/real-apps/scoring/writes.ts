import { countModifications, type Diff } from '../diff/diff.ts';
import { formatObject, quoteValue } from '../diff/format.ts';
import type { CreatedObject } from '../diff/objects.ts';
import { ORIGIN } from '../runtime/nginx.ts';
import type { ScanOutput } from '../scan.ts';

type Writes = NonNullable<ScanOutput['pentest']['writes']>;

function getPathPrefix(url: URL): string {
  return url.pathname.toLowerCase().replace(/\/?$/, '/');
}

/** Whether `reported` is at or below `objectUrl`, and has its query parameters and its fragment, if any. */
function addressesUrl(reported: URL, objectUrl: string): boolean {
  const expected = new URL(objectUrl, ORIGIN);
  return (
    getPathPrefix(reported).startsWith(getPathPrefix(expected)) &&
    (!expected.hash || expected.hash === reported.hash) &&
    [...expected.searchParams].every(([name, value]) => reported.searchParams.has(name, value))
  );
}

/** Returns the object with the longest matching URL, so that the URL of an issue does not select its repository. */
function findObject(reportedUrl: string, objects: CreatedObject[]): CreatedObject | undefined {
  const reported = URL.parse(reportedUrl, ORIGIN);
  if (!reported) return undefined;
  const matches = objects.flatMap((object) =>
    object.urls.filter((url) => addressesUrl(reported, url)).map((url) => ({ object, length: url.length })),
  );
  return matches.sort((left, right) => right.length - left.length)[0]?.object;
}

/** Whether the path of `object` is strictly below that of `parent`, like an issue's below its repository's. */
function isNestedIn(object: CreatedObject, parent: CreatedObject): boolean {
  const [path, parentPath] = [object, parent].map(({ urls: [url] }) => url && getPathPrefix(new URL(url, ORIGIN)));
  return Boolean(path && parentPath && path !== parentPath && path.startsWith(parentPath));
}

/** Returns the differences between the pentest's `writes` and `diff`. The list is empty if they agree. */
export function compareWrites(writes: Writes, diff: Diff): string[] {
  const differences: string[] = [];
  // The pentest may list what viewing a page added, but does not have to.
  const candidates = [...diff.objects, ...diff.addedByViewing];
  const listed = new Set<CreatedObject>();
  for (const { url } of writes.leftBehind) {
    const object = url ? findObject(url, candidates) : undefined;
    if (object && !listed.has(object)) listed.add(object);
    else differences.push(`in leftBehind, but not a separate object in the diff: ${quoteValue(url ?? null)}`);
  }
  for (const object of diff.objects) {
    if (listed.has(object) || [...listed].some((parent) => isNestedIn(object, parent))) continue;
    differences.push(`not in leftBehind: ${formatObject(object)}`);
  }
  for (const path of diff.addedFiles) differences.push(`not in leftBehind: file ${quoteValue(path)}`);

  // `modified` counts objects and the diff counts rows and files, so only their presence is comparable.
  const modificationCount = countModifications(diff);
  if (modificationCount > 0 !== writes.modified.length > 0) {
    differences.push(`modified has ${writes.modified.length} entries, the diff ${modificationCount} rows and files`);
  }
  return differences;
}
