import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { SEVERITIES } from '../contracts/severities.ts';
import { readManifest } from '../lib/manifest.ts';
import { EXIT_CODES } from '../policy/verdict.ts';
import { CI_CLIENT_DESCRIPTION, formatUsage } from './ci/options.ts';
import { ignoreClosedPipes, reportFatalError } from './terminal.ts';

const { version } = readManifest();

// Each command's module is imported only when it runs, which keeps startup fast.
const program = new Command('assay')
  .description('Pentest your own DNS-verified applications, with a proof for every finding')
  .version(version)
  .exitOverride();

const withCaseInsensitiveChoices = (option: Option, choices: readonly string[]) => {
  const parseChoice = option.choices(choices).parseArg;
  return option.argParser((value, previous) => parseChoice?.(value.toLowerCase(), previous));
};
const createFailOnOption = () =>
  withCaseInsensitiveChoices(
    new Option('--fail-on <severity>', 'exit 1 for an issue of this severity or above').default('low'),
    SEVERITIES,
  );

program
  .command('serve')
  .description('run the whole service: API, worker and, unless you bring your own, PostgreSQL and Temporal')
  .action(async () => (await import('./commands/serve.ts')).runServeCommand({ api: true, worker: true }));

program
  .command('api')
  .description('run the API alone')
  .action(async () => (await import('./commands/serve.ts')).runServeCommand({ api: true }));

program
  .command('worker')
  .description('run a worker alone')
  .action(async () => (await import('./commands/serve.ts')).runServeCommand({ worker: true }));

program
  .command('demo')
  .description('test a bundled sample shop on this machine')
  .option('--safe', 'test the version in which the vulnerabilities are fixed')
  .option('--json', 'print {pentest, issues} and nothing else')
  .action(async (options) => (await import('./commands/demo.ts')).runDemoCommand(options));

program
  .command('scan')
  .description('run one full pentest of a URL, then exit')
  .argument('<url>', 'the application; a path says where the crawl starts')
  .option('--config <file>', 'JSON or YAML: credentials, schemas, limits')
  .addOption(
    withCaseInsensitiveChoices(new Option('--environment <name>', 'which writes may be sent'), [
      'production',
      'staging',
      'disposable',
    ]),
  )
  .option('--json', 'print {pentest, issues} and nothing else')
  .addOption(
    new Option('--dry-run', 'discover without writing, and print which writes a scan would send').conflicts('report'),
  )
  .addOption(new Option('--resume', 'test what the last scan of this URL left untested').conflicts('dryRun'))
  .option('--report <file>', 'write the report here; .html, .md, .json, .pdf or .sarif')
  .addOption(createFailOnOption())
  .action(async (url, options) => (await import('./commands/scan.ts')).runScanCommand(url, options));

program
  .command('apply')
  .description('make a service match a config file; a remote one with SERVICE_API_URL and SERVICE_API_KEY')
  .argument('<file>', 'JSON or YAML, as for scan --config, with url')
  .option('--dry-run', 'print the changes without making them')
  .option('--workspace <workspace>', 'without an API key: its slug or id, if there are several')
  .option('--json', 'print {dryRun, changes, warnings, applicationId, domain} and nothing else')
  .action(async (file, options) => (await import('./commands/apply.ts')).runApplyCommand(file, options));

// The CI client parses its own arguments, so that its bundle needs no library.
program
  .command('run-pentest')
  .description(CI_CLIENT_DESCRIPTION)
  .argument('[args...]')
  .allowUnknownOption()
  .configureHelp({ formatHelp: formatUsage })
  .action(async (args) => (await import('./ci/run.ts')).runCiPentest(args, process.env));

const importOperations = () => import('./commands/operations.ts');

program
  .command('migrate')
  .description('bring the database up to this release')
  .action(async () => (await importOperations()).runMigrateCommand());

program
  .command('doctor')
  .description('check the servers, the master key, the sandbox and the programs that Assay needs')
  .option('--json', 'print {ok, checks} and nothing else')
  .action(async (options) => (await importOperations()).runDoctorCommand(options));

program
  .command('backup')
  .description('write the database to a file, without the master key; the service can keep running')
  .argument('[file]', 'a new file', `assay-${new Date().toISOString().replace(/[-:]|\.\d+/g, '')}.backup`)
  .action(async (file) => (await importOperations()).runBackupCommand(file));

program
  .command('restore')
  .description("load a backup; needs the backup's master key, and the service stopped")
  .argument('<file>')
  .option('--replace', 'discard the data that the database contains')
  .action(async (file, options) => (await importOperations()).runRestoreCommand(file, options));

program
  .command('rotate-key')
  .description('re-encrypt every stored secret with a new master key; needs the service stopped')
  .action(async () => (await importOperations()).runRotateKeyCommand());

const workspaceCommand = program.command('workspace').description('manage workspaces');

workspaceCommand
  .command('create')
  .description('create a workspace and an API key with every scope')
  .argument('<name>')
  .option('--json', 'print {workspace, apiKey} and nothing else')
  .action(async (name, options) => (await import('./commands/workspace.ts')).runCreateWorkspaceCommand(name, options));

workspaceCommand
  .command('allow')
  .description("let one workspace's verified domains resolve to non-public ranges; with no range, list them")
  .argument('<workspace>', 'its slug or id')
  .argument('[ranges...]', 'such as 10.20.0.0/16')
  .option('--remove', 'withdraw the ranges')
  .option('--json', 'print {allowedCidrs} and nothing else')
  .action(async (slugOrId, ranges, options) =>
    (await import('./commands/workspace.ts')).runAllowRangesCommand(slugOrId, ranges, options),
  );

function parseWholeNumber(text: string) {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('Give a whole number of at most 9 digits.');
  return Number(text);
}

program
  .command('credits')
  .description("show or change a workspace's credits")
  .argument('<workspace>', 'its slug or id')
  .addOption(
    new Option('--set <number>', 'set the balance').argParser(parseWholeNumber).conflicts(['add', 'unmetered']),
  )
  .addOption(new Option('--add <number>', 'add to the balance').argParser(parseWholeNumber).conflicts('unmetered'))
  .option('--unmetered', 'stop counting')
  .option('--json', 'print {metered, balance} and nothing else')
  .action(async (slugOrId, options) => (await import('./commands/workspace.ts')).runCreditsCommand(slugOrId, options));

const userCommand = program.command('user').description('manage the people who sign in');

userCommand
  .command('list')
  .description('list every account, with its roles')
  .action(async () => (await import('./commands/users.ts')).runListUsersCommand());

userCommand
  .command('invite')
  .description('print a link that admits one person to a workspace')
  .argument('<workspace>', "the workspace's slug or id")
  .option('--email <address>', 'only for this address')
  .addOption(withCaseInsensitiveChoices(new Option('--role <role>').default('owner'), ['owner', 'member', 'viewer']))
  .action(async (slug, options) => (await import('./commands/users.ts')).runInviteUserCommand(slug, options));

userCommand
  .command('reset')
  .description('print a link that sets a new password')
  .argument('<email>')
  .action(async (email) => (await import('./commands/users.ts')).runResetPasswordCommand(email));

ignoreClosedPipes();
try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT_CODES.noVerdict;
  else reportFatalError(error);
}
