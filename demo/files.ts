import { posix } from 'node:path';

export const GUIDES_DIRECTORY = '/srv/shop/guides';
export const GUIDES = ['pour-over.txt', 'french-press.txt'];

/** The shop's in-memory file system, so that a path traversal reads no file of the host. */
const FILES: ReadonlyMap<string, string> = new Map([
  [
    `${GUIDES_DIRECTORY}/pour-over.txt`,
    'Pour-over\n\n15 g of coffee, 250 g of water at 94 C. Pour slowly for 3 minutes.\n',
  ],
  [
    `${GUIDES_DIRECTORY}/french-press.txt`,
    'French press\n\n30 g of coarse coffee, 500 g of water. Steep for 4 minutes.\n',
  ],
  [
    '/etc/passwd',
    'root:x:0:0:root:/root:/bin/bash\ndaemon:x:1:1:daemon:/usr/sbin:/usr/sbin/nologin\nshop:x:1000:1000:Sample shop:/srv/shop:/bin/sh\n',
  ],
]);

export const readVirtualFile = (path: string): string | undefined => FILES.get(posix.resolve('/', path));
