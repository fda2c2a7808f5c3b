// Opens the stack in the given directory and prints it. On Ctrl-C it queries both servers once more, then closes.
import { execFileSync } from 'node:child_process';
import { openEmbeddedStack } from '../../../cli/embedded/stack.ts';

const stack = await openEmbeddedStack({ dataDir: process.argv[2] });
const env = { PATH: process.env.PATH, HOME: process.argv[2] };
process.once('SIGINT', async () => {
  const addressFlags = ['--address', stack.temporalAddress];
  const health = execFileSync('temporal', ['operator', 'cluster', 'health', ...addressFlags], {
    env,
    encoding: 'utf8',
  });
  const queryResult = execFileSync('psql', ['-XAtc', 'select 6 * 7', stack.databaseUrl], {
    cwd: '/',
    encoding: 'utf8',
  });
  await stack.close();
  console.log(`drained ${health.trim()} ${queryResult}`);
  process.stdin.destroy();
});
process.stdin.resume();
console.log(JSON.stringify(stack));
