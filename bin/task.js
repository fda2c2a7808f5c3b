// Runs `npm test`, `npm run bench` and `npm run lint` on the same programs as the service.
import { runAndExit, runLauncher, setUpEnvironment } from './launcher/launch.js';

const [task = '', ...args] = process.argv.slice(2);

await runLauncher(async () => {
  const env = await setUpEnvironment({ browser: task !== 'lint' });
  switch (task) {
    case 'test': {
      const flags = ['--experimental-vm-modules', '--disable-warning=ExperimentalWarning'];
      return runAndExit(env, 'node', [...flags, 'node_modules/jest/bin/jest.js', ...args]);
    }
    case 'bench':
      return runAndExit(env, 'node', ['bench/main.ts', ...args]);
    case 'lint':
      return runAndExit(env, '/bin/sh', ['-c', 'biome check . && tsc && tsc -p console && depcruise .']);
    default:
      throw new Error(`There is no task "${task}". Use \`npm test\`, \`npm run bench\` or \`npm run lint\`.`);
  }
});
