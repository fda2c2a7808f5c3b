import { join } from 'node:path';
import type { Application } from '../application.ts';
import { browsePages } from '../browse.ts';
import { copyForServer, type Host } from '../runtime/host.ts';
import { ORIGIN } from '../runtime/nginx.ts';
import { getDatabaseOptions, getDatabaseSocket, getSiteDirectory, startDatabase, startWebServers } from './servers.ts';

export async function seedWordPress(host: Host, application: Application): Promise<void> {
  const { directories } = host;
  const site = getSiteDirectory(directories);
  const files = join(directories.runtime, 'files');
  await copyForServer('/usr/share/wordpress', site);
  await copyForServer(join(import.meta.dirname, 'files'), files);
  await host.runCommand(['cp', join(files, 'wp-config.php'), site]);
  await host.runCommand([
    'install',
    '-D',
    '-m644',
    '-t',
    join(site, 'wp-content/mu-plugins'),
    join(files, 'offline.php'),
  ]);
  await host.runCommand([
    'install',
    '-D',
    '-m644',
    '-t',
    join(site, 'wp-content/plugins/venues'),
    join(files, 'venues.php'),
  ]);

  const installOptions = ['--auth-root-authentication-method=normal', '--skip-test-db', '--skip-name-resolve'];
  await host.runCommand(['mariadb-install-db', ...getDatabaseOptions(directories), ...installOptions]);
  await startDatabase(host);

  async function runSql(sql: string) {
    await host.runCommand(['mariadb', '--no-defaults', '-uroot', '-S', getDatabaseSocket(directories), '-e', sql]);
  }

  await runSql("CREATE DATABASE wordpress; GRANT ALL ON wordpress.* TO wordpress@localhost IDENTIFIED BY 'wordpress'");
  for (const script of ['install.php', 'seed.php']) {
    await host.runCommand(['php', join(files, script), site, ORIGIN, JSON.stringify(application.accounts)]);
  }

  // WordPress writes many default options at the first view of a page. A site in use already has them.
  await startWebServers(host);
  await browsePages(application, directories);
  await runSql(`USE wordpress;
    DELETE FROM wp_posts WHERE post_status = 'auto-draft';
    DELETE FROM wp_postmeta WHERE meta_key = '_edit_lock' OR post_id NOT IN (SELECT ID FROM wp_posts);
    DELETE FROM wp_usermeta WHERE meta_key IN ('session_tokens', 'wp_dashboard_quick_press_last_post_id')`);
}
