import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { DATABASE_DIRECTORY, indexRows, type Row, type Tables } from '../diff/snapshot.ts';
import { runCommand } from '../runtime/command.ts';
import type { Directories, Host } from '../runtime/host.ts';
import { startNginx } from '../runtime/nginx.ts';

export function getSiteDirectory({ state }: Directories): string {
  return join(state, 'site');
}

/** `files/wp-config.php` derives the same path from its own location. */
export function getDatabaseSocket({ runtime }: Directories): string {
  return join(runtime, 'mariadb.sock');
}

export function getDatabaseOptions({ state, runtime }: Directories): string[] {
  return [
    '--no-defaults',
    `--datadir=${join(state, DATABASE_DIRECTORY)}`,
    `--tmpdir=${runtime}`,
    '--innodb-log-file-size=8M',
    '--innodb-buffer-pool-size=64M',
    '--innodb-flush-log-at-trx-commit=0',
    '--innodb-doublewrite=0',
    '--debug-no-sync',
  ];
}

export async function startDatabase(host: Host): Promise<void> {
  const socketPath = getDatabaseSocket(host.directories);
  const options = [...getDatabaseOptions(host.directories), '--skip-networking', `--socket=${socketPath}`];
  await host.startServer('mariadb', ['mariadbd', ...options], socketPath);
}

export async function startWebServers(host: Host): Promise<void> {
  const { runtime } = host.directories;
  const socketPath = join(runtime, 'php-fpm.sock');
  const configPath = join(runtime, 'php-fpm.conf');
  const config = [
    '[global]',
    `error_log = ${join(runtime, 'php-fpm-error.log')}`,
    '[site]',
    `listen = ${socketPath}`,
    'pm = static',
    'pm.max_children = 6',
    'catch_workers_output = yes',
    `env[TMPDIR] = ${runtime}`,
  ];
  await writeFile(configPath, config.join('\n'));
  const phpVersion = await runCommand(['php', '-r', 'echo PHP_MAJOR_VERSION, ".", PHP_MINOR_VERSION;']);
  const options = [
    '--nodaemonize',
    '--fpm-config',
    configPath,
    '-d',
    'opcache.enable=1',
    '-d',
    'opcache.revalidate_freq=60',
  ];
  await host.startServer('php-fpm', [`php-fpm${phpVersion}`, ...options], socketPath);
  await startNginx(
    host,
    `root ${getSiteDirectory(host.directories)};
    index index.php;
    location / { try_files $uri $uri/ /index.php$is_args$args; }
    location ~ \\.php$ {
      try_files $uri =404;
      include /etc/nginx/fastcgi.conf;
      fastcgi_param HTTP_HOST $http_host;
      fastcgi_pass unix:${socketPath};
    }`,
  );
}

export async function readTables(directories: Directories): Promise<Tables> {
  const script = join(import.meta.dirname, 'files/dump-tables.php');
  const json = await runCommand(['php', '-d', 'memory_limit=-1', script, getDatabaseSocket(directories)]);
  const dump: { name: string; keyColumns: string[]; rows: Row[] }[] = JSON.parse(json);
  return Object.fromEntries(dump.map(({ name, keyColumns, rows }) => [name, indexRows(rows, keyColumns)]));
}
