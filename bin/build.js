// npm's `prepare` step: builds dist/, because Node does not read TypeScript under node_modules.
// It runs with the npm packages alone, so that installing the CI client fetches no server programs.
import { existsSync, mkdirSync, realpathSync, rmSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import { getPackageRoot } from '../lib/portable/directories.js';
import { runInstaller } from './launcher/install.js';
import { runLauncher } from './launcher/launch.js';
import { ensurePackages } from './launcher/packages.js';

const root = getPackageRoot();
const { npm_command: command, npm_config_local_prefix: project, npm_config_global_prefix: prefix = '' } = process.env;

// To prepare a git URL, npm runs `npm install` in a temporary clone. Under `--global` that command inherits the flag,
// and links the clone where the package is about to be unpacked, so restore the directory. Nothing else has been
// unpacked there yet, because npm unpacks a package that has `bundleDependencies` first.
const target = join(prefix, 'lib/node_modules/assay');
const isMislinked = process.env._PACOTE_NO_PREPARE_ && existsSync(target) && realpathSync(target) === root;
if (isMislinked) {
  unlinkSync(target);
  mkdirSync(target);
}

// npm also prepares a checkout after installing its packages, but a checkout runs from source.
const isCheckoutInstall =
  project && realpathSync(project) === root && !['pack', 'run', 'run-script'].includes(command ?? '');

if (!isCheckoutInstall && !isMislinked) {
  await runLauncher(async () => {
    // The flags of the npm command that is running are passed on in the environment.
    await ensurePackages(root, { ...process.env, npm_config_global: 'false', npm_config_dry_run: 'false' });
    rmSync(join(root, 'dist'), { recursive: true, force: true });
    const tscArguments = ['node_modules/typescript/bin/tsc', '--project', 'tsconfig.build.json'];
    await runInstaller(process.execPath, tscArguments, { env: process.env, cwd: root });

    const { buildConsole } = await import('../api/console-build.ts');
    await buildConsole(join(root, 'dist', 'console'));
  });
}
