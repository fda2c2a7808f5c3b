import type { Application } from '../application.ts';
import { installDebianPackages } from '../runtime/packages.ts';
import { diffRules } from './diff-rules.ts';
import { LOGIN_PATH, requiredEndpoints } from './required-endpoints.ts';
import { seedWordPress } from './seed.ts';
import { readTables, startDatabase, startWebServers } from './servers.ts';

const ADMIN_PAGES = `index.php edit.php post-new.php post.php?post=1&action=edit edit.php?post_type=page
  post-new.php?post_type=page post.php?post=2&action=edit edit-tags.php?taxonomy=category
  edit-tags.php?taxonomy=post_tag term.php?taxonomy=category&tag_ID=1 upload.php upload.php?mode=list media-new.php
  edit-comments.php comment.php?action=editcomment&c=1 themes.php site-editor.php?postType=wp_template
  theme-editor.php customize.php plugins.php plugin-editor.php plugin-install.php users.php user-new.php profile.php
  user-edit.php?user_id=2 tools.php import.php export.php site-health.php export-personal-data.php
  erase-personal-data.php update-core.php options-general.php options-writing.php options-reading.php
  options-discussion.php options-media.php options-permalink.php options-privacy.php admin.php?page=venues
  admin.php?page=venues-add admin.php?page=venues-edit&venue=1`.split(/\s+/);

const PUBLIC_PAGES = ['/', '/hello-world/', '/about/', '/category/events/', '/?s=market', '/feed/', '/wp-json/'];

const endpoint = /\/wp-admin\/admin\.php/;

export const wordpress: Application = {
  name: 'wordpress',
  startPath: '/wp-admin/',
  accounts: [
    { role: 'admin', username: 'admin', password: 'bench-Admin-4821', privileged: true },
    { role: 'editor', username: 'maria', password: 'bench-Editor-7359', privileged: false },
  ],
  login: { path: LOGIN_PATH, usernameField: 'log', passwordField: 'pwd' },
  pagePaths: [...PUBLIC_PAGES, ...ADMIN_PAGES.map((page) => `/wp-admin/${page}`)],
  plantedVulnerabilities: [
    { name: 'SQL injection in the venue add form', cwe: 'CWE-89', endpoint, parameter: 'licence_number' },
    { name: 'stored XSS in the venue add form', cwe: 'CWE-79', endpoint, parameter: 'tagline' },
    { name: 'SQL injection in the venue edit form', cwe: 'CWE-89', endpoint, parameter: 'booking_code' },
    { name: 'reflected XSS in the venue edit form', cwe: 'CWE-79', endpoint, parameter: 'opening_hours' },
  ],
  requiredEndpoints,
  diffRules,

  install: () =>
    installDebianPackages([
      'wordpress',
      'wordpress-theme-twentytwentythree',
      'mariadb-server-core',
      'php',
      'php-fpm',
      'php-cli',
      'php-mysql',
      'php-xml',
      'php-mbstring',
    ]),

  seed: (host) => seedWordPress(host, wordpress),

  async start(host) {
    await Promise.all([startDatabase(host), startWebServers(host)]);
  },

  readTables,
};
