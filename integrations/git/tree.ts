import type { Readable } from 'node:stream';
import type { Blame, FileTree } from '../../contracts/repository.ts';
import { ignoreGitError, runGit, startGit } from './run.ts';

/** Returns a function that reads exactly `length` bytes from `stream`, copying each byte once. */
function createByteReader(stream: Readable) {
  const chunks: AsyncIterator<Buffer> = stream[Symbol.asyncIterator]();
  let remainder: Buffer = Buffer.alloc(0);
  return async (length: number) => {
    const parts = [remainder];
    for (let size = remainder.length; size < length;) {
      const { value, done } = await chunks.next();
      if (done) throw new Error('git cat-file ended early');
      parts.push(value);
      size += value.length;
    }
    const combined = parts.length > 1 ? Buffer.concat(parts) : remainder;
    remainder = combined.subarray(length);
    return combined.subarray(0, length);
  };
}

async function readTree(directory: string, commit: string) {
  const listing = await runGit(directory, ['ls-tree', '-r', '-l', '-z', commit]);
  const files = new Map<string, { id: string; size: number }>();
  for (const entry of listing.split('\0')) {
    const [, id, size, path] = /^100\d{3} blob (\w+) +(\d+)\t(.+)$/s.exec(entry) ?? [];
    if (id && path) files.set(path, { id, size: Number(size) });
  }
  return files;
}

function parseBlame(porcelain: string): Blame[] {
  return porcelain
    .split(/\n\t[^\n]*\n/)
    .filter(Boolean)
    .map((block) => {
      const [commit = '', , line] = block.split(/\s/, 3);
      const getHeader = (name: string) => new RegExp(`\n${name} ([^\n]*)`).exec(block)?.[1] ?? '';
      return {
        line: Number(line),
        commit,
        author: getHeader('author'),
        email: getHeader('author-mail').slice(1, -1),
        at: new Date(Math.min(Number(getHeader('author-time')), 253_402_300_799) * 1000).toISOString(),
      };
    });
}

/** The files of one commit in a bare clone. Nothing is ever checked out. */
export function openCommitFiles(directory: string, commit: string): FileTree {
  let tree: ReturnType<typeof readTree> | undefined;
  const getEntries = () => (tree ??= readTree(directory, commit));
  return {
    list: async () => Array.from(await getEntries(), ([path, { size }]) => ({ path, size })),

    async *readMany(paths) {
      const treeEntries = await getEntries();
      const requested = paths.flatMap((path) => {
        const entry = treeEntries.get(path);
        return entry ? { path, ...entry } : [];
      });
      if (!requested.length) return;
      const input = requested.map(({ id }) => `${id}\n`).join('');
      const { output, stop } = startGit(directory, ['cat-file', '--batch'], { input });
      const readBytes = createByteReader(output);
      try {
        for (const { path, id, size } of requested) {
          const headerLength = `${id} blob ${size}\n`.length;
          yield { path, bytes: (await readBytes(headerLength + size + 1)).subarray(headerLength, -1) };
        }
      } finally {
        stop();
      }
    },

    async blame(path, startLine, endLine) {
      const args = [
        'blame',
        '--line-porcelain',
        '--no-textconv',
        '-w',
        `-L${startLine},${endLine}`,
        commit,
        '--',
        path,
      ];
      return parseBlame((await ignoreGitError(runGit(directory, args, { timeoutMs: 60_000 }))) ?? '');
    },
  };
}
